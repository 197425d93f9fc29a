// What `doctor` finds, and the parts of the command that each look at one topic.
#pragma once

#include <string>
#include <vector>

#include "base/text.hpp"
#include "core/store/folder.hpp"
#include "settings/settings.hpp"

namespace clkiln::cli {

struct Check {
  enum class Status {
    kOk,
    kNote,  ///< Worth knowing, and no fault.
    kFault,
  };

  Status status = Status::kOk;
  std::string topic;
  std::string text;
  std::string fix;  ///< Every fault has one.
};

using Checks = std::vector<Check>;

inline Check passed(std::string topic, std::string text) {
  return {Check::Status::kOk, std::move(topic), std::move(text), ""};
}
inline Check noted(std::string topic, std::string text, std::string fix = {}) {
  return {Check::Status::kNote, std::move(topic), std::move(text), std::move(fix)};
}
inline Check fault(std::string topic, std::string text, std::string fix) {
  return {Check::Status::kFault, std::move(topic), std::move(text), std::move(fix)};
}

/// `other_fix` serves if the error has no advice.
inline Check fault_from(std::string topic, const base::Error& error, const std::string& other_fix) {
  return fault(std::move(topic), error.cause(),
               error.advice().empty() ? other_fix : error.advice());
}

Checks check_settings(const settings::LoadedSettings& settings);
/// The folder, its space, and the work that is pending in it.
Checks check_cache(const settings::Settings& settings, const store::Folder& folder);
/// Which loader applications get, and how clkiln gets in under it.
Checks check_loader(const settings::Settings& settings, Check::Status if_absent);
/// The drivers' own caches, and a miss and a hit on each device. All OpenCL calls are
/// made in other processes, which work below `scratch`.
Checks check_devices(const settings::Settings& settings, const base::Path& scratch,
                     Check::Status if_absent);

/// A miss and a hit with each of these, in the same way.
Checks check_nvrtc(const settings::Settings& settings, const std::vector<base::Path>& libraries,
                   const base::Path& scratch);

Checks check_keys(const settings::Settings& settings);
/// Reads from each remote. Where this host would upload, it also writes
/// one small item under a fixed name and reads it back.
Checks check_remotes(const settings::Settings& settings, const store::Folder& folder);

}  // namespace clkiln::cli
