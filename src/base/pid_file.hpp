#pragma once

#include <string>

namespace clkiln::base {

/// Stands in for a FileLock where the file system has none, among the processes of one container.
/// Two that come in the same instant may both hold it, so it can limit work but not guard data.
class PidFile {
 public:
  /// Takes it unless its holder still runs. Throws std::system_error.
  explicit PidFile(std::string path);
  PidFile(const PidFile&) = delete;
  PidFile& operator=(const PidFile&) = delete;
  ~PidFile();

  [[nodiscard]] bool held() const { return held_; }

 private:
  std::string path_;
  bool held_ = false;
};

}  // namespace clkiln::base
