// What `doctor` finds, and the parts of the command that each look at one topic.
#pragma once

#include <string>
#include <vector>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "store/folder.hpp"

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

/// For one of clkiln's own messages, which give the way out after the last "; ".
inline Check fault_from(std::string topic, const std::string& message, std::string other_fix) {
  auto [cause, fix] = base::split_advice(message, std::move(other_fix));
  return fault(std::move(topic), std::move(cause), std::move(fix));
}

Checks check_settings(const base::LoadedSettings& settings);
/// The folder, its space, and the work that is pending in it.
Checks check_cache(const base::Settings& settings, const store::Folder& folder);
/// Which loader applications get, and how clkiln gets in under it.
Checks check_loader(const base::Settings& settings);
/// The drivers' own caches, and a miss and a hit on each device. All OpenCL calls are
/// made in other processes, which work below `scratch`.
Checks check_devices(const base::Settings& settings, const std::string& scratch);

}  // namespace clkiln::cli
