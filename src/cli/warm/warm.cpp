#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <mutex>
#include <thread>

#include "base/log.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/values.hpp"
#include "cli/commands.hpp"
#include "cli/helper/supervisor.hpp"
#include "cli/json.hpp"
#include "cli/warm/progress.hpp"
#include "cli/warm/warm_plan.hpp"
#include "engine/helper.hpp"
#include "engine/recording.hpp"
#include "engine/workers.hpp"

namespace clkiln::cli {
namespace {

constexpr unsigned kMostJobs = 512;

std::string_view word_for(engine::Verdict verdict) {
  constexpr std::array<std::string_view, 6> kWords = {"compiled", "cached",  "skipped",
                                                      "failed",   "crashed", "timed-out"};
  return kWords.at(static_cast<std::size_t>(verdict));
}

bool is_problem(const Piece& piece) {
  return piece.report.verdict >= engine::Verdict::kSkipped;
}

std::string line_for(const Piece& piece) {
  return base::concat(word_for(piece.report.verdict), ": ", piece.name,
                      piece.device_name.empty() ? "" : " on ", piece.device_name,
                      piece.report.reason.empty() ? "" : ": ", piece.report.reason);
}

void tell_problem(const Piece& piece) {
  say(line_for(piece));
  for (const std::string_view line : base::split(piece.report.log, "\r\n")) {
    say(base::concat("  ", line));
  }
}

std::vector<std::string> values_of(const Invocation& invocation, std::string_view option) {
  const auto found = invocation.options.find(option);
  return found == invocation.options.end() ? std::vector<std::string>() : found->second;
}

unsigned jobs_of(const Invocation& invocation) {
  if (!invocation.has("--jobs")) return std::min(base::core_count(), kMostJobs);
  const std::string text = invocation.value("--jobs");
  unsigned jobs = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), jobs).ptr;
  if (*end == '\0' && jobs >= 1 && jobs <= kMostJobs) return jobs;
  throw UsageError(base::concat("--jobs: \"", text, "\" is not a number of workers; write 1 to ",
                                std::to_string(kMostJobs)));
}

std::vector<Piece> plan_warming(const Invocation& invocation, engine::Tiers& tiers) {
  const std::vector<std::string> given = values_of(invocation, "--options");
  if (invocation.operands.empty() && !given.empty()) {
    throw UsageError("--options needs a FILE: a recording has its own options");
  }
  const std::vector<cl::Identity> devices = choose_devices(values_of(invocation, "--device"));
  if (invocation.operands.empty()) return plan_recordings(tiers, devices);
  std::vector<std::optional<std::string>> options(given.begin(), given.end());
  if (options.empty()) options.emplace_back();
  return plan_files(tiers, devices, invocation.operands, options);
}

/// Fills in the reports of the pieces that need a worker. Each thread waits on one worker.
void work_through(std::vector<Piece>& pieces, const base::Settings& settings, unsigned jobs) {
  std::vector<Piece*> open;
  for (Piece& piece : pieces) {
    if (piece.make_order) open.push_back(&piece);
  }
  engine::Workers workers(base::program_path(), settings, jobs);
  Progress progress(open.size());
  std::mutex output;
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < open.size(); i = next++) {
      Piece& piece = *open[i];
      try {
        piece.report = workers.carry_out(piece.make_order());
      } catch (const std::exception& error) {
        piece.report = {engine::Verdict::kFailed, error.what()};
      }
      const std::lock_guard lock(output);
      progress.hide();
      base::log_line(settings.log, line_for(piece));
      if (is_problem(piece)) tell_problem(piece);
      progress.advance();
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() < std::min<std::size_t>(jobs, open.size())) threads.emplace_back(work);
}

/// Returns whether nothing failed.
bool print_tally(const std::vector<Piece>& pieces, bool as_json, base::Duration elapsed) {
  std::array<std::size_t, 4> counts{};
  Json problems = Json::array();
  for (const Piece& piece : pieces) {
    const engine::Report& report = piece.report;
    ++counts.at(static_cast<std::size_t>(std::min(report.verdict, engine::Verdict::kFailed)));
    if (!is_problem(piece)) continue;
    problems.push_back({{"name", piece.name},
                        {"device", piece.device_name},
                        {"outcome", word_for(report.verdict)},
                        {"reason", report.reason},
                        {"log", report.log}});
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
                      cached, skipped, failed, base::rounded_duration(elapsed)));
  }
  return failed == 0;
}

int warm_cache(const Invocation& invocation) {
  const base::Stopwatch watch;
  const base::Settings& settings = invocation.settings.values;
  const unsigned jobs = jobs_of(invocation);
  if (settings.mode == base::Mode::kOff || settings.mode == base::Mode::kReadOnly) {
    throw std::runtime_error("the mode setting forbids new entries; add --mode on");
  }
  engine::Tiers tiers(settings, 0);
  if (!tiers.stores()) throw std::runtime_error(tiers.folder().problem());

  // A pending capture yields a better entry than a worker does: it has the launch code.
  if (std::ranges::count(tiers.queue().list(), store::Chore::kCapture, &store::TaskId::chore) > 0) {
    finish_all(settings);
  }
  std::vector<Piece> pieces = plan_warming(invocation, tiers);
  if (pieces.empty())
    say("there are no recordings; make some with: clkiln run --record -- COMMAND");
  put_in_order(pieces);
  for (const Piece& piece : pieces) {
    if (is_problem(piece)) tell_problem(piece);
  }
  work_through(pieces, settings, jobs);
  for (const Piece& piece : pieces) {
    if (!piece.file_recipe || is_problem(piece)) continue;
    engine::keep_recording(tiers, *piece.file_recipe, piece.name, piece.report.compile_time);
  }

  const Shift shift = finish_run(settings, engine::run_id());
  for (const std::string& problem : shift.problems) say(problem);
  if (shift.left > 0) {
    say(counted(shift.left, "task is", "tasks are") + " still pending; run clkiln flush later");
  }
  return print_tally(pieces, invocation.has("--json"), watch.elapsed()) ? kSuccess : kFailure;
}

}  // namespace

Command warm_command() {
  return {
      .name = "warm",
      .summary = "Compile ahead of use: all recordings, or source files",
      .description =
          "Compiles every recording in the cache, or else each FILE, for the devices of this "
          "machine, and skips what is cached. A run with the record setting on makes recordings. "
          "Fails if a compile fails, crashes or takes longer than helper_timeout.",
      .examples = {"clkiln run --record -- ./app", "clkiln warm --device gpu",
                   "clkiln warm --options='-I include -DN=4' kernels/*.cl"},
      .operands = {"FILE", 0, Operands::kAny},
      .options = {{.name = "--options",
                   .value_name = "TEXT",
                   .help = "The files' build options, exactly as the application gives them. "
                           "Repeat it for several builds of each file"},
                  {.name = "--device",
                   .value_name = "NAME",
                   .help = "Only devices with this in their own or their platform's name, or of "
                           "this type: cpu, gpu or accelerator. May be repeated"},
                  {.name = "--jobs",
                   .value_name = "N",
                   .help = "How many compiles run at once; by default one for each core",
                   .short_name = "-j"},
                  json_option()},
      .run = warm_cache};
}

}  // namespace clkiln::cli
