#pragma once

#include <map>
#include <string>

#include "nvrtc/request.hpp"
#include "os/file.hpp"

namespace clkiln::nvrtc {

/// Gives each PathCondition::file_number.
class FileNumbers {
 public:
  explicit FileNumbers(const Request& request) {
    add_namesake(request.name);
    for (const EmbeddedHeader& header : request.headers) add_namesake(header.name);
  }

  std::uint64_t of(const os::FileInfo& file) {
    const auto [known, is_new] = numbers_.emplace(file.id, next_);
    next_ += is_new ? 1 : 0;
    return known->second;
  }

 private:
  /// NVRTC takes such a file for the text of that name. A name need not be a valid path.
  void add_namesake(const std::string& name) {
    const auto file = base::default_on<os::Error>([&] { return os::file_info(name); });
    if (file) numbers_.emplace(file->id, next_);
    ++next_;
  }

  std::map<os::FileInfo::Id, std::uint64_t> numbers_;
  std::uint64_t next_ = 0;
};

}  // namespace clkiln::nvrtc
