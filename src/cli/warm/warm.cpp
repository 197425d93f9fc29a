#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <mutex>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/pending_work.hpp"
#include "cli/share/outgoing.hpp"
#include "cli/warm/progress.hpp"
#include "cli/warm/warm_plan.hpp"
#include "core/service/client/batch.hpp"
#include "core/store/event_log.hpp"
#include "opencl/build/recording.hpp"
#include "os/process.hpp"
#include "settings/values.hpp"

namespace clkiln::cli {
namespace {

constexpr unsigned kMostJobs = 512;

std::string_view word_for(Status status) {
  constexpr std::array<std::string_view, 6> kWords = {"compiled", "cached",  "skipped",
                                                      "failed",   "crashed", "timed-out"};
  if (status > Status::kTimedOut) return status == Status::kKilled ? "crashed" : "failed";
  return kWords.at(static_cast<std::size_t>(status));
}

bool is_problem(const WarmItem& item) {
  return item.reply.status >= Status::kSkipped;
}

std::string line_for(const WarmItem& item) {
  return base::concat(word_for(item.reply.status), ": ", item.name,
                      item.device_name.empty() ? "" : " on ", item.device_name,
                      item.reply.reason.empty() ? "" : ": ", item.reply.reason);
}

void tell_problem(const WarmItem& item) {
  say(line_for(item));
  for (const std::string_view line : base::split(item.reply.log, "\r\n")) {
    say(base::concat("  ", line));
  }
}

std::vector<std::string> values_of(const Invocation& invocation, std::string_view option) {
  const auto found = invocation.options.find(option);
  return found == invocation.options.end() ? std::vector<std::string>() : found->second;
}

std::optional<unsigned> jobs_of(const Invocation& invocation) {
  if (!invocation.has("--jobs")) return std::nullopt;
  const std::string text = invocation.value("--jobs");
  unsigned jobs = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), jobs).ptr;
  if (*end == '\0' && jobs >= 1 && jobs <= kMostJobs) return jobs;
  throw UsageError(base::concat("--jobs: \"", text, "\" is not a number of workers"),
                   "write 1 to " + std::to_string(kMostJobs));
}

WarmItems plan_warming(const Invocation& invocation, store::Store& store, bool& has_fault) {
  const std::vector<std::string> given = values_of(invocation, "--options");
  if (invocation.operands.empty() && !given.empty())
    throw UsageError("--options needs a FILE: a recording has its own options");
  if (!invocation.operands.empty() && (invocation.has("--arch") || invocation.has("--since")))
    throw UsageError("--arch and --since are for recordings, and take no FILE");
  const base::Time since = earliest_use(invocation);
  const Compilers compilers = choose_compilers(store.settings, values_of(invocation, "--device"),
                                               values_of(invocation, "--arch"));
  if (invocation.operands.empty()) return plan_recordings(store, compilers, since, has_fault);
  std::vector<std::optional<std::string>> options(given.begin(), given.end());
  if (options.empty()) options.emplace_back();
  return plan_files(store, compilers, invocation.operands, options);
}

/// Longest first, so that no worker is left with a long one at the end. Links come after their
/// inputs.
void put_in_order(WarmItems& items) {
  std::ranges::stable_sort(items, std::greater(), [](const WarmItem& item) {
    return std::tuple(!item.is_link, item.recorded_time, item.size);
  });
}

/// For items with one setup. Each thread waits on one worker.
void work_through(const std::vector<WarmItem*>& items, const settings::Settings& settings,
                  std::optional<unsigned> chosen_jobs, Progress& progress) {
  unsigned suitable = std::min(os::core_count(), kMostJobs);
  for (const WarmItem* item : items) suitable = std::min(suitable, item->most_workers);
  const unsigned jobs = chosen_jobs.value_or(service::worker_limit(settings, suitable));
  service::Batch workers(os::program_path(), settings, items.front()->setup, jobs);
  std::mutex output;
  base::for_each_in_parallel(items.size(), jobs, [&](std::size_t i) {
    WarmItem& item = *items[i];
    try {
      item.reply = workers.compile(item.make_job());
    } catch (const std::exception& error) {
      item.reply = {Status::kFailed, error.what()};
    }
    const std::lock_guard lock(output);
    progress.hide();
    store::log_line(settings, line_for(item));
    if (item.reply.status >= Status::kFailed) tell_problem(item);
    progress.advance();
  });
}

/// Fills in the replies of the items that need a worker.
void work_through(WarmItems& items, const settings::Settings& settings,
                  std::optional<unsigned> jobs) {
  std::map<std::pair<std::string, os::Environment>, std::vector<WarmItem*>> by_setup;
  std::size_t open = 0;
  for (WarmItem& item : items) {
    if (!item.make_job) continue;
    by_setup[{item.setup.front, item.setup.variables}].push_back(&item);
    ++open;
  }
  Progress progress(open);
  for (const auto& [setup, alike] : by_setup) work_through(alike, settings, jobs, progress);
}

/// Of many that have one reason, only the first few.
void tell_skipped(const WarmItems& items) {
  constexpr std::size_t kMostNamed = 3;
  std::map<std::string, std::vector<const WarmItem*>> by_reason;
  for (const WarmItem& item : items) {
    if (item.reply.status == Status::kSkipped) by_reason[item.reply.reason].push_back(&item);
  }
  for (const auto& [reason, alike] : by_reason) {
    for (std::size_t i = 0; i < std::min(alike.size(), kMostNamed); ++i) tell_problem(*alike[i]);
    if (alike.size() > kMostNamed)
      say(fmt::format("skipped: {} more for that reason; --json names them",
                      alike.size() - kMostNamed));
  }
}

/// Returns whether nothing failed.
bool print_tally(const WarmItems& items, bool as_json, base::Duration elapsed) {
  std::array<std::size_t, 4> counts{};
  Json problems = Json::array();
  for (const WarmItem& item : items) {
    const service::Reply& reply = item.reply;
    ++counts.at(static_cast<std::size_t>(std::min(reply.status, Status::kFailed)));
    if (!is_problem(item)) continue;
    problems.push_back({{"name", item.name},
                        {"device", item.device_name},
                        {"outcome", word_for(reply.status)},
                        {"reason", reply.reason},
                        {"log", reply.log}});
  }
  const auto [compiled, cached, skipped, failed] = counts;
  if (as_json) {
    print_json({{"compiled", compiled},
                {"cached", cached},
                {"skipped", skipped},
                {"failed", failed},
                {"problems", problems}});
  } else {
    print(fmt::format("{} compiled, {} cached already, {} skipped, {} failed, in {}.\n", compiled,
                      cached, skipped, failed, settings::rounded_duration(elapsed)));
  }
  return failed == 0;
}

int warm_cache(const Invocation& invocation) {
  const base::Stopwatch watch;
  const settings::Settings& settings = invocation.settings.values;
  const std::optional<unsigned> jobs = jobs_of(invocation);
  if (!writes_entries(settings.mode)) {
    throw base::Error("the mode setting forbids new entries", "add --mode on");
  }
  store::Store store(settings);
  store.folder.require_writable();

  // A pending capture yields a better entry than a worker does: it has the launch code.
  if (std::ranges::count(store.queue.list(), store::TaskKind::kCapture, &store::TaskId::kind) > 0) {
    finish_pending_work(settings);
  }
  bool has_fault = false;
  WarmItems items = plan_warming(invocation, store, has_fault);
  if (items.empty() && !has_fault) {
    say(invocation.has("--since") || invocation.has("--device")
            ? "there are no such recordings"
            : "there are no recordings; make some with: clkiln run --record -- COMMAND");
  }
  put_in_order(items);
  work_through(items, settings, jobs);
  for (const WarmItem& item : items) {
    if (!item.file_recipe || is_problem(item)) continue;
    opencl::keep_recording(store, *item.file_recipe, item.name, item.reply.compile_time);
  }

  const service::Shortfall unfinished = finish_pending_work(settings, store::run_id());
  for (const std::string& problem : unfinished.problems) say(problem);
  if (unfinished.left > 0) {
    say(counted(unfinished.left, "task is", "tasks are") +
        " still pending; run clkiln flush later");
  }
  tell_skipped(items);
  const bool is_whole = print_tally(items, invocation.has("--json"), watch.elapsed());
  return is_whole && !has_fault ? kSuccess : kFailure;
}

}  // namespace

Command warm_command() {
  return {
      .name = "warm",
      .summary = "Compile ahead of use: all recordings, or source files",
      .description =
          "Compiles every recording in the cache and on the remotes, or else each FILE, for the "
          "OpenCL devices of this machine and the NVRTC of this environment, and skips what is "
          "cached. A run with the record setting on makes recordings. Fails if a remote cannot be "
          "read, or a compile fails, crashes or takes longer than helper_timeout.",
      .examples = {"clkiln run --record -- ./app", "clkiln warm --device gpu",
                   "clkiln warm --arch sm_80 --arch sm_100 --since 30d",
                   "clkiln warm --options='-I include -DN=4' kernels/*.cl"},
      .operands = {"FILE", 0, Operands::kAny},
      .options =
          {{.name = "--options",
            .value_name = "TEXT",
            .help = "The files' build options, exactly as the application gives them. "
                    "Repeat it for several builds of each file"},
           {.name = "--device",
            .value_name = "NAME",
            .help = "Only devices with this in their own or their platform's name, or of "
                    "this type: cpu, gpu or accelerator. NVRTC counts as a gpu. May be repeated"},
           {.name = "--arch",
            .value_name = "NAME",
            .help = "Compile NVRTC's recordings for this architecture, such as sm_80, in place of "
                    "their own. May be repeated"},
           since_option(),
           {.name = "--jobs",
            .value_name = "N",
            .help = "How many compiles run at once; by default one for each core, and on "
                    "NVIDIA 8 at most",
            .short_name = "-j"},
           json_option()},
      .run = warm_cache};
}

}  // namespace clkiln::cli
