// The cache folder: its layout, and whether it may be trusted.
#pragma once

#include <string>
#include <string_view>

#include "base/digest.hpp"

namespace clkiln::store {

class Folder {
 public:
  enum class Access { kNone, kRead, kWrite };

  /// Creates the folder if it is missing and `create` is set. Never throws for a folder that cannot
  /// be used: see `access`.
  Folder(const std::string& dir, bool create);

  [[nodiscard]] Access access() const { return access_; }
  [[nodiscard]] bool readable() const { return access_ != Access::kNone; }
  [[nodiscard]] bool writable() const { return access_ == Access::kWrite; }
  /// Why it cannot be written, with the way out. Empty for a folder that merely does not exist yet.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  /// All of clkiln's files lie below this, whatever else the `dir` setting holds.
  [[nodiscard]] const std::string& root() const { return root_; }
  [[nodiscard]] std::string path(std::string_view name) const;
  /// For files on their way in, and for the helper's scratch folders.
  [[nodiscard]] std::string scratch() const { return path("tmp"); }
  [[nodiscard]] std::string locks() const { return path("locks"); }
  [[nodiscard]] std::string lock_path(std::string_view name) const;

  /// Atomically.
  void write(const std::string& path, std::string_view bytes) const;

  /// Removes what crashed processes left: locks that nobody holds, after a minute, and scratch
  /// files after an hour, or a minute if there are many.
  void remove_litter() const;

 private:
  std::string root_;
  Access access_ = Access::kNone;
  std::string problem_;
};

}  // namespace clkiln::store
