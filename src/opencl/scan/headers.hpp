// The files that a program's includes could lead to, each read once.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/digest.hpp"
#include "opencl/scan/directives.hpp"
#include "opencl/scan/listings.hpp"
#include "os/file.hpp"

namespace clkiln::scan {

// A header's content with all that follows from it. An application's programs share their headers,
// so that is worked out once in a process. The file itself is read for every scan.

/// One file, however many paths lead to it: that is what #pragma once goes by.
struct Header {
  explicit Header(std::string bytes)
      : content(std::move(bytes)), digest(base::digest_of(content)), text(content) {}

  std::string content;
  base::Digest digest;
  SourceText text;
};

using HeaderFiles = std::map<os::FileInfo::Id, Header>;

/// Takes the headers, as far as there is room for them.
void keep_for_next_scan(HeaderFiles& files) noexcept;

/// Throws Bypass if `value` is past `limit`.
void check_limit(std::size_t value, std::size_t limit, std::string_view what);

struct Location {
  enum class Kind {
    kBesideIncluder,
    kWorkingFolder,
    kIncludeFolder,
    kSystemFolder,
    kListedAsEmpty
  };

  Kind kind = Kind::kIncludeFolder;
  base::Path path;  ///< Not for kListedAsEmpty, which is an -I folder that lacks the name.
  /// For the key, where the order does not say which place this is: it names a system folder, or
  /// says that this is another reading of the place before.
  std::string_view mark;
};

/// Its methods throw Bypass and os::Error.
class Headers {
 public:
  Headers(const std::vector<std::string>& folders, bool system_folders, bool may_list);
  Headers(const Headers&) = delete;
  Headers& operator=(const Headers&) = delete;
  ~Headers() { keep_for_next_scan(files_); }

  /// Drivers differ on where they look and in what order, so this is beside the includer, if that
  /// is a file, in the working folder and in each -I folder. A system folder is listed only if it
  /// has the name, so that most recipes are the same for every driver.
  std::vector<Location> locations(std::string_view name, const std::optional<base::Path>& beside);
  /// Null if no file is there.
  const Header* at(const base::Path& path);
  /// Through a symlink a file has other neighbours, so it is followed once in each folder.
  os::FileInfo::Id id_of(const base::Path& folder);

  /// All that `at` has given since the start, or since `start_again`.
  [[nodiscard]] const std::set<const Header*>& found() const { return found_; }
  /// No file is read a second time.
  void start_again() { found_.clear(); }

 private:
  const Header* read(const base::Path& path);

  std::vector<std::vector<base::Path>> folders_;  // Each in all its decodings.
  bool system_folders_;
  std::optional<Listings> listings_;
  std::unordered_map<std::string, std::vector<Location>> system_locations_;  // By name.
  std::unordered_map<std::string, const Header*> paths_;
  std::unordered_map<std::string, os::FileInfo::Id> folder_ids_;
  HeaderFiles files_;
  std::set<const Header*> found_;
  std::size_t size_ = 0;
};

}  // namespace clkiln::scan
