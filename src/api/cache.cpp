#include "api/cache.hpp"

#include <map>

#include "api/batch.hpp"
#include "api/refusal.hpp"
#include "api/request.hpp"
#include "base/backtrace.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace clkiln::api {
namespace {

constexpr std::size_t kDefaultMaxPrograms = 1024;

/// A mistake in the environment or a file only goes to the log; one in the code is refused.
base::LoadedSettings settings_of(const clkiln_config& config) {
  require(config.settings != nullptr || config.setting_count == 0, CL_INVALID_VALUE,
          "the configuration counts settings, but their array is null");
  std::map<std::string, std::string> given;
  for (const auto& [name, value] : std::span(config.settings, config.setting_count)) {
    const base::Setting* setting = base::find_setting(view(name));
    if (setting == nullptr) {
      throw Refusal(CLKILN_INVALID_SETTING, base::unknown_setting_message(view(name)));
    }
    try {
      base::Settings trial;
      setting->parse(trial, view(value), base::working_folder());
    } catch (const std::invalid_argument& error) {
      throw Refusal(CLKILN_INVALID_SETTING, base::concat(setting->name, ": ", error.what()));
    }
    given[std::string(setting->name)] = view(value);
  }
  return base::load_settings(given);
}

bool lacks_precision(const Outcome& outcome) {
  return outcome.status == CLKILN_HALF_UNSUPPORTED || outcome.status == CLKILN_DOUBLE_UNSUPPORTED;
}

}  // namespace

Cache::Cache(const clkiln_config& config)
    : cl_(cl::open_loader()),
      backtraces_(config.backtraces != CL_FALSE),
      engine_(cl_, settings_of(config),
              config.max_binary_bytes != 0 ? config.max_binary_bytes
                                           : engine::Engine::kDefaultMemorySize),
      defaults_(cl_),
      programs_(config.max_programs != 0 ? config.max_programs : kDefaultMaxPrograms) {}

ResultPtr Cache::build(Targets targets, const clkiln_request* request) {
  if (targets.size() == 1) {
    const Place place(cl_, targets.front());
    const Query query{place.context(), place.devices(), defaults_.stamp(place), &readable(request)};
    if (ResultPtr hit = programs_.find(query)) return hit;
  }
  return finish(start(targets, {&request, 1}), Unsupported::kFails);
}

ResultPtr Cache::build_privately(const clkiln_target& target, const clkiln_request& request) {
  const Place place = checked_place(target);
  validate(request);
  Body body(request);
  const Plan plan = make_plan(cl_, place, body, defaults_.snapshot(place).preambles);
  return ResultPtr(plan.outcomes(place.devices(), engine_));
}

Pending Cache::start(Targets targets, Requests requests) {
  require(!targets.empty(), CL_INVALID_VALUE, "there is no target; give a context or a queue");
  std::vector<Place> places;
  for (const clkiln_target& target : targets) places.push_back(checked_place(target));
  for (const clkiln_request* request : requests) validate(readable(request));

  Pending pending{.backtrace = backtraces_ ? base::backtrace() : ""};
  for (const clkiln_request* request : requests) {
    Body body(*request);
    for (const Place& place : places) pending.flights.push_back(board(place, body));
  }
  return pending;
}

FlightPtr Cache::board(const Place& place, Body& body) {
  const Defaults::Snapshot defaults = defaults_.snapshot(place);
  const auto query = std::make_shared<const KeptQuery>(
      cl_, Query{place.context(), place.devices(), defaults.stamp, &body.request()});
  const auto plan = [&] { return make_plan(cl_, place, body, defaults.preambles); };
  if (body.request().write_source != nullptr) return programs_.join(query, plan);

  // A source that is found by its content is only as fresh as its headers, and those are the
  // engine's to check, every time.
  Plan planned = plan();
  if (!is_self_contained(planned, engine_)) {
    return std::make_shared<Flight>(query, std::move(planned));
  }
  return programs_.join(query, [&] { return std::move(planned); });
}

ResultPtr Cache::finish(const Pending& pending, Unsupported unsupported) {
  std::vector<Task*> tasks;
  for (const FlightPtr& flight : pending.flights) {
    for (const auto& task : flight->plan().tasks) tasks.push_back(task.get());
  }
  run_batch(engine_, tasks);

  std::vector<Outcome> outcomes;
  bool failed = false;
  for (const FlightPtr& flight : pending.flights) {
    const ResultPtr landed = programs_.land(*flight, engine_);
    for (const Outcome& outcome : landed->outcomes) {
      if (unsupported == Unsupported::kPassedOver && lacks_precision(outcome)) continue;
      failed = failed || outcome.status != CL_SUCCESS;
      outcomes.push_back(outcome);
    }
  }
  return ResultPtr(std::move(outcomes), failed ? pending.backtrace : "");
}

void Cache::set_defaults(const clkiln_target& target, const Preamble& preamble) {
  defaults_.set(checked_place(target), preamble);
}

void Cache::forget(cl_context context) {
  if (context == nullptr) return;
  programs_.drop(context);
  defaults_.forget(context);
}

void Cache::clear() {
  programs_.drop(nullptr);
  engine_.tiers().clear_memory();
}

Place Cache::checked_place(const clkiln_target& target) const {
  Place place(cl_, target);
  place.validate(cl_);
  return place;
}

}  // namespace clkiln::api
