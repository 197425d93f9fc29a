#include "cli/helper/worker.hpp"

#include <cstring>

#include "base/channel.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cl/quirks.hpp"
#include "cli/command.hpp"
#include "cli/helper/capture.hpp"
#include "cli/helper/replay.hpp"
#include "engine/helper.hpp"

namespace clkiln::cli {
namespace {

/// Then a fresh worker takes over, which bounds a driver's leaks and its private cache.
constexpr int kOrdersForOneWorker = 200;

/// Nothing if the client hung up first.
std::optional<base::Exit> run_compiler(const base::Settings& settings,
                                       const base::Channel& client) {
  constexpr base::Duration kGlance = std::chrono::milliseconds(50);
  const base::ScratchFolder scratch(driver_scratch_parent(store::Folder(settings.dir, false)));
  base::Launch launch =
      engine::helper_launch(base::program_path(), settings, {"compiler", scratch.path()});
  launch.channel = client.descriptor();
  base::Child compiler(launch);
  while (!client.other_end_gone(kGlance)) {
    if (const auto exit = compiler.poll()) return exit;
  }
  return std::nullopt;
}

std::string how_it_ended(const base::Exit& exit) {
  if (exit.signal == 0) return "the compiler exited with status " + std::to_string(exit.code);
  return base::concat("the compiler died of signal ", std::to_string(exit.signal), " (",
                      strsignal(exit.signal), ")");
}

}  // namespace

int keep_compiler(const base::Settings& settings) {
  const base::Channel client = base::Channel::inherited();
  engine::Report report{.verdict = engine::Verdict::kCrashed, .is_last = true};
  try {
    const std::optional<base::Exit> exit = run_compiler(settings, client);
    if (!exit) return kSuccess;
    report.reason = how_it_ended(*exit);
  } catch (const std::exception& error) {
    report.verdict = engine::Verdict::kFailed;
    report.reason = error.what();
  }
  static_cast<void>(client.send(engine::encode_report(report), settings.helper_timeout));
  return kFailure;
}

int serve_orders(const base::Settings& settings, const std::string& scratch) {
  const base::Channel client = base::Channel::inherited();
  Replayer replayer(settings, scratch);
  for (int served = 0;;) {
    const std::optional<std::string> message = client.receive(settings.helper_timeout);
    if (!message) return kSuccess;
    const engine::Order order = engine::decode_order(*message);
    // A driver's cache may hold a damaged file, and a hit there may lose the log.
    if (served == 0 && order.origin != engine::Origin::kApplication)
      cl::use_private_caches(scratch);
    engine::Report report = replayer.carry_out(order);
    report.is_last = ++served == kOrdersForOneWorker;
    if (!client.send(engine::encode_report(report), settings.helper_timeout)) return kSuccess;
  }
}

}  // namespace clkiln::cli
