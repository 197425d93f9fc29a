#include "opencl/api/programs.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/bytes.hpp"
#include "opencl/api/request.hpp"

namespace clkiln::api {
namespace {

bool same_text(const clkiln_text& a, const clkiln_text& b) {
  return present(a) ? present(b) && view(a) == view(b) : !present(b);
}

bool same_define(const clkiln_define& a, const clkiln_define& b) {
  return a.number == b.number && a.vendor == b.vendor && same_text(a.name, b.name) &&
         same_text(a.text, b.text);
}

bool same_header(const clkiln_header& a, const clkiln_header& b) {
  return same_text(a.name, b.name) && same_text(a.text, b.text);
}

bool same_constant(const clkiln_constant& a, const clkiln_constant& b) {
  return a.id == b.id && view(a) == view(b);
}

}  // namespace

// Covers what many programs of one application differ in; equality settles the rest.
[[gnu::flatten]] std::size_t Query::hash() const {
  std::size_t sum = 0;
  const auto add = [&](std::size_t value) {
    constexpr std::size_t kOddMultiplier = 0x9E3779B1;
    sum = (sum + value) * kOddMultiplier;
  };
  const auto add_text = [&](const clkiln_text& text) {
    if (!view(text).empty()) add(base::checksum(view(text)));
  };
  add(std::hash<cl_context>{}(context));
  add(std::hash<cl_device_id>{}(devices.front()));
  add(defaults[0]);
  add(request->precision);
  add_text(request->name);
  add_text(request->source);
  add_text(request->options);
  add_text(request->il);
  for (const clkiln_constant& constant : constants_of(*request))
    add(base::checksum(view(constant)));
  for (const clkiln_define& define : defines_of(*request)) {
    add(static_cast<std::size_t>(define.number));
    add_text(define.text);
  }
  return sum;
}

[[gnu::flatten]] bool Query::operator==(const Query& other) const {
  const clkiln_request& a = *request;
  const clkiln_request& b = *other.request;
  return context == other.context && a.precision == b.precision && same_text(a.name, b.name) &&
         defaults[0] == other.defaults[0] && defaults[1] == other.defaults[1] &&
         std::ranges::equal(devices, other.devices, std::equal_to()) &&
         same_text(a.routine, b.routine) && same_text(a.options, b.options) &&
         same_text(a.device_type_prefix, b.device_type_prefix) &&
         std::ranges::equal(defines_of(a), defines_of(b), same_define) &&
         (a.write_source == nullptr) == (b.write_source == nullptr) &&
         same_text(a.source, b.source) && same_text(a.il, b.il) &&
         a.compile_only == b.compile_only && a.input_count == b.input_count &&
         std::ranges::equal(constants_of(a), constants_of(b), same_constant) &&
         std::ranges::equal(headers_of(a), headers_of(b), same_header);
}

KeptQuery::KeptQuery(const cl::Dispatch& cl, const Query& query)
    : query_(query),
      request_(*query.request),
      devices_(query.devices.begin(), query.devices.end()),
      defines_(request_.defines, request_.defines + request_.define_count),
      constants_(request_.constants, request_.constants + request_.constant_count),
      headers_(request_.headers, request_.headers + request_.header_count),
      context_(hold(cl, query.context)) {
  for (cl_device_id device : query.devices) held_devices_.push_back(hold(cl, device));
  query_.request = &request_;
  query_.devices = devices_;
  for (clkiln_text* text : {&request_.name, &request_.routine, &request_.options,
                            &request_.device_type_prefix, &request_.source, &request_.il}) {
    keep(*text);
  }
  request_.defines = defines_.data();
  for (clkiln_define& define : defines_) {
    keep(define.name);
    keep(define.text);
  }
  request_.constants = constants_.data();
  for (clkiln_constant& constant : constants_)
    constant.value = texts_.emplace_back(view(constant)).data();
  request_.headers = headers_.data();
  for (clkiln_header& header : headers_) {
    keep(header.name);
    keep(header.text);
  }
  request_.inputs = nullptr;  // No link is kept, so their count is all that a lookup reads.
}

void KeptQuery::keep(clkiln_text& text) {
  if (present(text)) text.data = texts_.emplace_back(view(text)).data();
}

PendingBuildPtr Programs::join(const QueryPtr& query, const std::function<Plan()>& plan) {
  while (true) {
    auto own = std::make_shared<PendingBuild>(query, Plan());
    std::unique_lock planning(own->planning_);
    if (PendingBuildPtr other = add_pending(own); other != own) {
      planning.unlock();
      const std::lock_guard wait(other->planning_);
      if (other->planned_) return other;
      continue;
    }
    const auto delist = [this](const PendingBuild* build) {
      if (!build->planned_ || build->result_) remove_pending(*build);
    };
    const std::unique_ptr<PendingBuild, decltype(delist)> at_end(own.get(), delist);
    // A pending build may have finished since the caller looked.
    own->result_ = find(query->query());
    if (!own->result_) own->plan_ = plan();
    own->planned_ = true;
    return own;
  }
}

ResultPtr Programs::finish(PendingBuild& build, const BuilderPtr& builder) {
  const std::lock_guard lock(build.finishing_);
  if (build.result_) return build.result_;
  const Query& query = build.query_->query();
  build.result_ = ResultPtr(build.plan_.outcomes(query.devices, builder));

  // Kept before it is delisted, so that a newcomer always finds the one or the other; and taken
  // back if `drop` came in between.
  const bool keep = build.result_->status == CL_SUCCESS && is_pending(build);
  if (keep) kept_.insert(build.query_, build.result_);
  if (!remove_pending(build) && keep) kept_.erase(query);
  return build.result_;
}

void Programs::drop(cl_context context) {
  const auto matches = [&](const QueryPtr& kept) {
    return context == nullptr || kept->query().context == context;
  };
  decltype(pending_) dropped;
  {
    const std::lock_guard lock(mutex_);
    for (auto next = pending_.begin(); next != pending_.end();) {
      const auto build = next++;
      if (matches(build->first)) dropped.insert(pending_.extract(build));
    }
  }
  kept_.erase_if([&](const QueryPtr& kept, const ResultPtr&) { return matches(kept); });
}

PendingBuildPtr Programs::add_pending(const PendingBuildPtr& build) {
  PendingBuildPtr inherited;  // Dies outside the lock.
  const std::lock_guard lock(mutex_);
  PendingBuildPtr& listed = pending_.try_emplace(build->query_, build).first->second;
  if (listed->process_ != build->process_) inherited = std::exchange(listed, build);
  return listed;
}

bool Programs::is_pending(const PendingBuild& build) {
  const std::lock_guard lock(mutex_);
  const auto found = pending_.find(build.query_);
  return found != pending_.end() && found->second.get() == &build;
}

bool Programs::remove_pending(const PendingBuild& build) {
  decltype(pending_)::node_type delisted;  // Dies outside the lock.
  const std::lock_guard lock(mutex_);
  const auto found = pending_.find(build.query_);
  if (found == pending_.end() || found->second.get() != &build) return false;
  delisted = pending_.extract(found);
  return true;
}

}  // namespace clkiln::api
