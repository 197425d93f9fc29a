// The cache folder: its layout, and whether it may be trusted.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/path.hpp"

namespace clkiln::store {

class Folder {
 public:
  /// Creates the folder if it is missing and `create` is set. Never throws for a folder that cannot
  /// be used: see `problem`.
  Folder(const base::Path& dir, bool create);

  [[nodiscard]] bool readable() const { return access_ != Access::kNone; }
  [[nodiscard]] bool writable() const { return access_ == Access::kWrite; }
  /// Why it cannot be written. Nothing for a folder that merely does not exist yet.
  [[nodiscard]] const std::optional<base::Error>& problem() const { return problem_; }

  /// Throws that problem unless the folder can be written.
  void require_writable() const;

  /// Others can write to `dir`, so the root is a folder of this user's in it. They may be able to
  /// swap that for another, so check each file once it is open.
  [[nodiscard]] bool is_in_shared_folder() const { return is_in_shared_folder_; }

  /// All of clkiln's files lie below this, whatever else the `dir` setting holds.
  [[nodiscard]] const base::Path& root() const { return root_; }
  [[nodiscard]] base::Path path(std::string_view name) const { return root_ / name; }
  /// For files on their way in, and for the helper's scratch folders.
  [[nodiscard]] base::Path scratch() const { return path("tmp"); }
  [[nodiscard]] base::Path locks() const { return path("locks"); }
  [[nodiscard]] base::Path lock_path(std::string_view name) const;

  /// Atomically.
  void write(const base::Path& path, std::string_view bytes) const;

  /// Removes what crashed processes left: locks that nobody holds, after a minute, and scratch
  /// files after an hour, or a minute if there are many.
  void remove_litter() const;

 private:
  enum class Access { kNone, kRead, kWrite };

  base::Path root_;
  bool is_in_shared_folder_ = false;
  Access access_ = Access::kNone;
  std::optional<base::Error> problem_;
};

}  // namespace clkiln::store
