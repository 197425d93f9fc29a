#include "opencl/scan/headers.hpp"

#include <mutex>
#include <span>

#include "base/once.hpp"
#include "base/text.hpp"
#include "core/key/bypass.hpp"
#include "opencl/scan/limits.hpp"
#include "os/mutex.hpp"
#include "os/paths.hpp"
#include "os/text.hpp"

namespace clkiln::scan {
namespace {

void add_system_locations(const std::vector<base::Path>& files, std::vector<Location>& all) {
  // Where Clang looks last, unless a driver tells it not to. On Windows, that is on the working
  // folder's drive.
  for (const std::string_view folder : {"/usr/local/include", "/usr/include"}) {
    for (const base::Path& file : files) {
      for (base::Path& path : os::paths_in(folder, file)) {
        if (os::file_info(path))
          all.push_back({Location::Kind::kSystemFolder, std::move(path), folder});
      }
    }
  }
}

/// Where editors save UTF-16, a compiler may read it, and the scan would see none of its includes.
bool is_in_wide_text(const std::string& content) {
  return (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff")) &&
         os::decode_text_file(content) != content;
}

/// "-I." gives a second path to all that the working folder holds. After "./", a slash or a drive
/// would mean another thing on its own.
std::string without_dot(const base::Path& path) {
  std::string text = path.string();
  const bool has_dot = text.starts_with("./") && text.find_first_of("/\\", 2) != 2;
  return has_dot && !base::contains(text, ":") ? text.substr(2) : text;
}

constexpr std::size_t kMostKeptBytes = std::size_t{1} << 20;

/// A scan takes a header out and puts it back, so no two threads share one.
struct KeptHeaders {
  os::Mutex mutex;
  HeaderFiles files;
  std::size_t bytes = 0;
};

KeptHeaders& kept_headers() {
  return base::made_once([] { return KeptHeaders(); });
}

std::size_t bytes_of(const Header& header) {
  return sizeof header + header.content.size();
}

HeaderFiles::node_type take_kept(const os::FileInfo::Id& id) {
  KeptHeaders& kept = kept_headers();
  const std::lock_guard lock(kept.mutex);
  HeaderFiles::node_type file = kept.files.extract(id);
  if (file) kept.bytes -= bytes_of(file.mapped());
  return file;
}

/// Adds a file that has just been read. Throws Bypass.
const Header& add_header(HeaderFiles& files, const os::FileInfo::Id& id, std::string&& content) {
  HeaderFiles::node_type kept = take_kept(id);
  if (kept && kept.mapped().content == content)
    return files.insert(std::move(kept)).position->second;
  return files.try_emplace(id, std::move(content)).first->second;
}

}  // namespace

void check_limit(std::size_t value, std::size_t limit, std::string_view what) {
  if (value <= limit) return;
  throw key::Bypass(key::Reason::kTooLarge,
                    base::concat("more than ", std::to_string(limit), " ", what));
}

Headers::Headers(const std::vector<std::string>& folders, bool system_folders, bool may_list)
    : system_folders_(system_folders) {
  for (const std::string& folder : folders) folders_.push_back(os::decodings_of(folder));
  if (may_list) listings_.emplace(folders_);
}

std::vector<Location> Headers::locations(std::string_view name,
                                         const std::optional<base::Path>& beside) {
  const std::vector<base::Path> files = os::decodings_of(name);
  std::vector<Location> all;
  const auto add = [&](Location::Kind kind, std::span<const base::Path> folders) {
    const std::size_t first = all.size();
    for (const base::Path& folder : folders) {
      for (const base::Path& file : files) {
        for (base::Path& path : os::paths_in(folder, file)) {
          all.push_back({kind, std::move(path), all.size() == first ? "" : "or"});
        }
      }
    }
  };
  const base::Path working_folder;
  if (beside) add(Location::Kind::kBesideIncluder, {&*beside, 1});
  add(Location::Kind::kWorkingFolder, {&working_folder, 1});
  const std::vector<bool> lacking = listings_ ? listings_->lacking(name) : std::vector<bool>();
  all.reserve(all.size() + folders_.size());
  for (std::size_t i = 0; i < folders_.size(); ++i) {
    if (!lacking.empty() && lacking[i]) {
      all.push_back({Location::Kind::kListedAsEmpty});
    } else {
      add(Location::Kind::kIncludeFolder, folders_[i]);
    }
  }
  if (!system_folders_ || os::is_absolute(files.front())) return all;
  const auto [system, is_new] = system_locations_.try_emplace(std::string(name));
  if (is_new) add_system_locations(files, system->second);
  all.insert(all.end(), system->second.begin(), system->second.end());
  return all;
}

const Header* Headers::at(const base::Path& path) {
  const auto [known, is_new] = paths_.try_emplace(without_dot(path), nullptr);
  if (is_new) known->second = read(path);
  if (known->second != nullptr) found_.insert(known->second);
  return known->second;
}

const Header* Headers::read(const base::Path& path) {
  const std::optional<os::FileInfo> info = os::file_info(path);
  if (!info || info->type == os::FileInfo::Type::kFolder) return nullptr;
  // Even opening a pipe or a device may disturb it.
  if (info->type != os::FileInfo::Type::kFile) {
    throw key::Bypass(key::Reason::kUnreadableInclude, path.string());
  }
  const os::FileInfo::Id id = os::id_for_includes(path, *info);
  if (const auto file = files_.find(id); file != files_.end()) return &file->second;
  check_limit(files_.size() + 1, kMaxIncludedFiles, "headers");
  check_limit(size_ += info->size, kMaxIncludedSize, "bytes of headers");
  // A file that holds more than its size says, as in /proc, is no header to rely on.
  std::optional<std::string> content = os::read_file(path, info->size);
  if (!content) throw key::Bypass(key::Reason::kUnreadableInclude, path.string());
  if (is_in_wide_text(*content)) {
    throw key::Bypass(key::Reason::kUnreadableInclude, base::concat(path, " is in UTF-16"));
  }
  return &add_header(files_, id, *std::move(content));
}

os::FileInfo::Id Headers::id_of(const base::Path& folder) {
  const auto [known, is_new] = folder_ids_.try_emplace(without_dot(folder));
  if (!is_new) return known->second;
  const base::Path path = folder.empty() ? "." : folder;
  if (const auto info = os::file_info(path)) known->second = os::id_for_includes(path, *info);
  return known->second;
}

void keep_for_next_scan(HeaderFiles& files) noexcept {
  if (files.empty()) return;
  KeptHeaders& kept = kept_headers();
  std::size_t bytes = 0;
  for (const auto& [id, header] : files) bytes += bytes_of(header);
  HeaderFiles dropped;  // Dies outside the lock.
  const std::lock_guard lock(kept.mutex);
  if (kept.bytes + bytes > kMostKeptBytes) {
    dropped.swap(kept.files);
    kept.bytes = 0;
  }
  for (auto next = files.begin(); next != files.end();) {
    const auto file = next++;
    const std::size_t more = bytes_of(file->second);
    if (kept.bytes + more > kMostKeptBytes || kept.files.contains(file->first)) continue;
    kept.bytes += more;
    kept.files.insert(files.extract(file));
  }
}

}  // namespace clkiln::scan
