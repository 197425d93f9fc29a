#include "cli/explain/trace.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"

namespace clkiln::cli {
namespace {

struct Slice {
  std::string name;
  std::string category;
  base::Time start;
  base::Time end;
  Json details = Json::object();
  std::vector<store::Span> steps;
};

/// By a process's name.
using Slices = std::map<std::string, std::vector<Slice>>;

constexpr const char* kServiceName = "clkiln's helper";

void add_builds(const RunEvents& run, Builds& builds, Slices& slices) {
  for (const store::Event* event : run) {
    const std::string process = event->application == "clkiln"
                                    ? kServiceName
                                    : base::concat(event->application, " (", event->host, ", ",
                                                   std::to_string(event->process), ")");
    const std::string outcome(name_of(event->outcome));
    const std::string subject =
        event->outcome == store::Outcome::kError ? event->detail : explain::program_of(*event);
    // The event was dated a moment after its build had been timed.
    base::Time start = event->time - event->elapsed;
    for (const store::Span& step : event->steps) start = std::min(start, step.start);
    slices[process].push_back({base::concat(outcome, ": ", shortened(subject, 80)), outcome, start,
                               event->time, builds.json_of(*event), event->steps});
  }
}

void add_work(const std::set<std::string>& runs, const store::Records& records, Slices& slices) {
  for (const store::Remark& remark : records.remarks) {
    if (remark.work.empty() || !runs.contains(remark.run)) continue;
    slices[kServiceName].push_back({remark.work,
                                    "helper",
                                    remark.time - remark.took,
                                    remark.time,
                                    {{"key", base::to_hex(remark.key)}}});
  }
}

}  // namespace

Json trace_of(const std::vector<RunEvents>& runs, Builds& builds) {
  Slices slices;
  std::set<std::string> ids;
  for (const RunEvents& run : runs) {
    add_builds(run, builds, slices);
    ids.insert(run.front()->run);
  }
  add_work(ids, builds.history().records(), slices);
  base::Time first = base::Time::max();
  for (auto& [process, own] : slices) {
    std::ranges::sort(own, {}, &Slice::start);
    first = std::min(first, own.front().start);
  }

  Json events = Json::array();
  const auto microseconds = [&](base::Time time) {
    return (time - first) / std::chrono::microseconds(1);
  };
  std::size_t pid = 0;
  std::size_t first_lane = slices.size() + 1;  // Perfetto wants no id for two things.
  for (const auto& [process, own] : slices) {
    events.push_back(
        {{"ph", "M"}, {"name", "process_name"}, {"pid", ++pid}, {"args", {{"name", process}}}});
    // Slices of one lane may not overlap, so each goes to the first that is free.
    std::vector<base::Time> lanes;
    for (const Slice& slice : own) {
      const std::size_t lane =
          std::ranges::find_if(lanes, [&](base::Time end) { return end <= slice.start; }) -
          lanes.begin();
      const std::size_t tid = first_lane + lane;
      if (lane == lanes.size()) {
        lanes.emplace_back();
        events.push_back({{"ph", "M"},
                          {"name", "thread_name"},
                          {"pid", pid},
                          {"tid", tid},
                          {"args", {{"name", process == kServiceName ? "work" : "builds"}}}});
      }
      lanes[lane] = slice.end;
      const auto add = [&](const std::string& name, base::Time start, base::Time end) {
        events.push_back({{"ph", "X"},
                          {"name", name},
                          {"cat", slice.category},
                          {"pid", pid},
                          {"tid", tid},
                          {"ts", microseconds(start)},
                          {"dur", microseconds(end) - microseconds(start)}});
      };
      add(slice.name, slice.start, slice.end);
      events.back()["args"] = slice.details;
      for (const store::Span& step : slice.steps)
        add(step.name, std::min(step.start, slice.end),
            std::min(step.start + step.took, slice.end));
    }
    first_lane += lanes.size();
  }
  return {{"traceEvents", std::move(events)}, {"displayTimeUnit", "ms"}};
}

}  // namespace clkiln::cli
