// What one compile has asked of the system.
#pragma once

#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/action.hpp"
#include "nvrtc/build/headers.hpp"
#include "os/hooks.hpp"

namespace clkiln::nvrtc {

struct TriedPath {
  std::string path;
  std::optional<Header> header;  ///< With its text.
};

/// A file was touched during the compile. `what()` is its path.
struct TouchedInput : base::Error {
  using Error::Error;
};

class Observation final : public os::Observer {
 public:
  void opened(const char* path, std::optional<os::FileInfo::Id> id) noexcept override;
  void failed_to_open(const char* path) noexcept override;
  void found(const char* path, os::FileInfo::Id id, bool is_regular) noexcept override;
  void used(const char* activity, const char* path) noexcept override;
  void read_variable() noexcept override;

  /// After the compile: each path once, in the order of its first try. Throws TouchedInput,
  /// key::Bypass, and os::Error.
  std::vector<TriedPath> finish();

 private:
  /// Runs `step` unless an earlier one has failed, and keeps its failure for `finish`.
  void attempt(base::Action step) noexcept;
  void add(const std::string& path, std::optional<os::FileInfo::Id> id);

  std::mutex mutex_;  // Only this compile's threads take it, so no forked child needs it.
  std::vector<TriedPath> paths_;
  std::map<std::string, std::optional<os::FileInfo::Id>, std::less<>> ids_;  ///< Of those.
  std::map<os::FileInfo::Id, std::set<std::string>> paths_by_file_;
  std::size_t bytes_ = 0;
  bool has_read_variable_ = false;
  std::exception_ptr failure_;
};

}  // namespace clkiln::nvrtc
