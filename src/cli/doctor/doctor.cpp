#include <algorithm>
#include <array>
#include <functional>

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/doctor/checkup.hpp"
#include "cli/json.hpp"
#include "cli/nvrtc_search.hpp"
#include "os/file.hpp"

namespace clkiln::cli {
namespace {

const char* name_of_status(Check::Status status) {
  return std::array{"ok", "note", "fault"}.at(static_cast<std::size_t>(status));
}

std::string check_text(const Check& check) {
  constexpr std::array kColours = {Colour::kGreen, Colour::kYellow, Colour::kRed};
  const std::string status = coloured(fmt::format("{:5}", name_of_status(check.status)),
                                      kColours.at(static_cast<std::size_t>(check.status)));
  const std::string text =
      fmt::format("{}  {:8}  {}\n", status, check.topic, base::printable(check.text));
  return check.fix.empty() ? text
                           : fmt::format("{}{:17}fix: {}\n", text, "", base::printable(check.fix));
}

/// In the cache where it can be, so that the trial meets the cache's own file system.
os::ScratchFolder scratch_for_trials(const store::Folder& folder) {
  const bool in_cache = folder.writable() && os::free_bytes(folder.root()).value_or(0) > 1'000'000;
  return os::ScratchFolder(in_cache ? folder.scratch() : os::temporary_folder());
}

int examine_machine(const Invocation& invocation) {
  const settings::Settings& settings = invocation.settings.values;
  const store::Folder folder(settings.dir, writes_entries(settings.mode));
  const bool as_json = invocation.has("--json");

  Checks all;
  const auto examine = [&](const char* topic, const std::function<Checks()>& look) {
    Checks found;
    if (const auto error = base::error_from<base::Error>([&] { found = look(); }))
      found = {fault_from(topic, *error, "correct that, and run clkiln doctor again")};
    for (const Check& check : found) {
      if (!as_json) print(check_text(check));
      all.push_back(check);
    }
  };
  examine("settings", [&] { return check_settings(invocation.settings); });
  examine("folder", [&] { return check_cache(settings, folder); });
  const NvrtcSearch nvrtc = find_nvrtc(settings);
  const Check::Status if_no_opencl = nvrtc.is_in_use ? Check::Status::kNote : Check::Status::kFault;
  examine("loader", [&] { return check_loader(settings, if_no_opencl); });
  examine("device",
          [&] { return check_devices(settings, scratch_for_trials(folder).path(), if_no_opencl); });
  if (!nvrtc.libraries.empty()) {
    examine("nvrtc", [&] {
      return check_nvrtc(settings, nvrtc.libraries, scratch_for_trials(folder).path());
    });
  }
  examine("keys", [&] { return check_keys(settings); });
  examine("remote", [&] { return check_remotes(settings, folder); });

  const auto faults = std::ranges::count(all, Check::Status::kFault, &Check::status);
  if (as_json) {
    Json checks = Json::array();
    for (const Check& check : all) {
      checks.push_back({{"status", name_of_status(check.status)},
                        {"topic", check.topic},
                        {"text", check.text},
                        {"fix", check.fix.empty() ? Json() : Json(check.fix)}});
    }
    print_json({{"faults", faults}, {"checks", checks}});
  } else {
    print(faults == 0 ? "\nclkiln works here.\n"
                      : "\n" + counted(faults, "fault to fix.\n", "faults to fix.\n"));
  }
  return faults == 0 ? kSuccess : kFailure;
}

}  // namespace

Command doctor_command() {
  return {
      .name = "doctor",
      .summary = "Check that caching works on this machine",
      .description =
          "Checks the settings, the cache folder, pending work, the OpenCL loader, "
          "the drivers' own caches, remotes and keys, and makes a real miss and hit "
          "on each device, and with NVRTC, in a scratch cache. Each fault comes with its fix, and "
          "makes the command fail.",
      .examples = {"clkiln doctor", "clkiln doctor --json"},
      .options = {json_option()},
      .run = examine_machine,
      .tolerates_bad_settings = true};
}

}  // namespace clkiln::cli
