#include "core/service/caller.hpp"

#include <algorithm>

#include "settings/values.hpp"

namespace clkiln::service {
namespace {

bool asks_for_all(const Message& message) {
  const auto* finish = std::get_if<Finish>(&message.request);
  return finish != nullptr && !finish->run;
}

}  // namespace

Caller::Caller(const Message& message, os::Environment for_workers,
               IsFrontVariable is_front_variable)
    : variables_(message.variables),
      folder_(message.folder),
      for_workers_(std::move(for_workers)),
      is_front_variable_(is_front_variable),
      is_flush_(asks_for_all(message)),
      cores_(os::core_count(variables_[os::kJobCoresVariable])),
      store_(settings::with_variables({}, variables_), 0,
             store::Run{variables_[store::kRunVariable],
                        message.variables.contains(store::kRunJournalVariable)
                            ? variables_[store::kRunJournalVariable]
                            : ""}),
      addresses_(remote::parse_addresses(store_.settings.remote, variables_).usable) {}

Worker::Plan Caller::plan_worker(const store::Setup& setup, Priority priority,
                                 base::Duration timeout) const {
  os::Environment variables = for_workers_;
  variables[kHelperVariable] = priority == Priority::kAwaited ? "1" : kInBackground;
  variables["CLKILN_HELPER_TIMEOUT"] = settings::duration_to_text(timeout);
  variables.insert(setup.variables.begin(), setup.variables.end());
  for (const auto& [name, value] : variables_) {
    if (!is_in_every_setup(name) && !is_front_variable_(setup.front, name))
      variables.emplace(name, value);
  }
  // Background work may outlast its caller, whose folder may then have to be unmounted.
  return {setup.front, std::move(variables), priority == Priority::kBackground ? "/" : folder_,
          timeout};
}

std::shared_ptr<remote::Remote> Caller::remote(const remote::Address& address) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(remotes_, address, &remote::Remote::address);
  if (known != remotes_.end()) return *known;
  return remotes_.emplace_back(is_flush_
                                   ? std::make_shared<remote::Remote>(
                                         address, store_.folder, remote::Remote::Backoff::kIgnore)
                                   : remote::shared_remote(address, store_.folder));
}

const remote::Address* Caller::own_address(const remote::Address& other) const {
  const auto own = std::ranges::find_if(addresses_, [&](const remote::Address& each) {
    return each.location_id() == other.location_id() && !each.read_only && !each.lacks_secrets();
  });
  return own == addresses_.end() ? nullptr : &*own;
}

CallerPtr Callers::of(const Message& message) {
  std::erase_if(known_, [](const auto& each) { return each.second.expired(); });
  if (const auto id = message.variables.find(kCallerVariable); id != message.variables.end()) {
    CallerPtr caller = known_[id->second].lock();
    if (!caller) throw base::Error("a worker's caller has gone");
    return caller;
  }
  const std::string id =
      asks_for_all(message)
          ? os::unique_id()
          : base::to_hex(base::digest_of(encode(Message{{}, message.variables, message.folder})));
  CallerPtr caller = known_[id].lock();
  if (!caller) {
    const os::Environment for_workers{{kServiceVariable, service_name_}, {kCallerVariable, id}};
    known_[id] = caller = std::make_shared<Caller>(message, for_workers, is_front_variable_);
  }
  return caller;
}

}  // namespace clkiln::service
