#pragma once

#include <string>
#include <string_view>

#include "base/file.hpp"

namespace clkiln::base {

/// A new file for other users too: the umask decides who may read it. It takes the place of `path`
/// whole, at `commit`, or not at all. Failures are std::system_error.
class SharedFile {
 public:
  /// Creates missing folders. Refuses to replace anything but a regular file.
  explicit SharedFile(std::string path);
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile();

  void write(std::string_view bytes) const;
  void commit();

 private:
  std::string path_;
  std::string temporary_;
  File file_;
};

}  // namespace clkiln::base
