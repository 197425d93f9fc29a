// Wine's OpenCL.dll hands calls to a driver of Linux, which is found through /proc. The tests'
// build adds this to src/os, so that it can try a real driver.

#include "os/wine.hpp"

#include <algorithm>
#include <charconv>
#include <mutex>
#include <set>

#include "base/once.hpp"
#include "os/windows/calls.hpp"

namespace clkiln::os {
namespace {

/// Wine's server opens files, so /proc/self would be that. But a process asks for attributes
/// itself, and the number of its first thread is its own.
Path find_own_proc_folder() {
  HMODULE core = GetModuleHandleW(L"ntdll.dll");
  if (core == nullptr || GetProcAddress(core, "wine_get_version") == nullptr) return {};
  for (const std::string& name : list_folder("/proc")) {
    if (name.find_first_not_of("0123456789") == std::string::npos &&
        GetFileAttributesW(widen("/proc/self/task/" + name).c_str()) != INVALID_FILE_ATTRIBUTES) {
      return "/proc/" + name;
    }
  }
  return {};
}

const Path& own_proc_folder() {
  return base::made_once([] { return find_own_proc_folder(); });
}

std::string read_own_proc(const char* name) {
  constexpr std::size_t kLimit = 16 << 20;
  return own_proc_folder().empty() ? "" : read_file(own_proc_folder() / name, kLimit).value_or("");
}

struct HostMapping {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  std::string file;  ///< If it has been replaced, " (deleted)" follows, and so it is not found.
};

/// Those that can be read. See proc(5).
std::vector<HostMapping> read_host_mappings() {
  const std::string text = read_own_proc("maps");
  std::vector<HostMapping> mappings;
  for (const std::string_view line : base::split(text, "\n")) {
    const std::vector<std::string_view> fields = base::split(line, "- ");
    if (fields.size() < 3 || line[line.find(' ') + 1] != 'r') continue;
    HostMapping& mapping = mappings.emplace_back();
    std::from_chars(fields[0].data(), fields[0].data() + fields[0].size(), mapping.begin, 16);
    std::from_chars(fields[1].data(), fields[1].data() + fields[1].size(), mapping.end, 16);
    mapping.file = line.substr(std::min(line.find('/'), line.size()));
  }
  return mappings;
}

/// Linux knows no drive or share, and follows a symlink before "..". It takes a name's bytes as
/// they are, where Wine refuses some, drops final dots and spaces, and goes by the locale.
bool is_read_alike(std::string_view path) {
  constexpr UINT kCodePageOfLocale = 65010;  // Wine's CP_UNIXCP.
  const auto loses_end = [](std::string_view step) {
    return step != "." && (step.ends_with('.') || step.ends_with(' '));
  };
  return !path.starts_with("//") && !base::contains(path, "..") &&
         path.find_first_of(":*?<>|") == std::string_view::npos &&
         std::ranges::none_of(base::split(path, "/\\"), loses_end) &&
         widen(path, kCodePageOfLocale) == widen(path);
}

/// Wine finds a file in any letter case, and by its short name.
bool is_found_by_another_name(std::string_view path) {
  const auto differs = [&](std::string_view step) {
    const Path start = path.substr(0, step.data() + step.size() - path.data());
    WIN32_FIND_DATAW item{};
    HANDLE search = FindFirstFileW(system_path(start).c_str(), &item);
    if (search == INVALID_HANDLE_VALUE) return false;  // It is the root of a drive.
    FindClose(search);
    return step != "." && step != narrow(item.cFileName);
  };
  return GetFileAttributesW(system_path(path).c_str()) != INVALID_FILE_ATTRIBUTES &&
         std::ranges::any_of(base::split(path, "/\\"), differs);
}

}  // namespace

/// Whether a library's path is one that these functions gave.
bool is_hosts(const Path& library) {
  return library.native().starts_with('/');
}

/// The file that is mapped at `address`; an empty path for other memory, and nothing for none.
std::optional<Path> host_mapping_at(const void* address) {
  // Every build asks where its driver is, and a driver stays.
  struct Known {
    std::mutex mutex;
    std::vector<HostMapping> mappings;
  };
  Known& known = base::made_once([] { return Known(); });
  const auto holds = [number = reinterpret_cast<std::uintptr_t>(address)](const HostMapping& each) {
    return number >= each.begin && number < each.end;
  };
  const std::lock_guard lock(known.mutex);
  if (std::ranges::none_of(known.mappings, holds)) known.mappings = read_host_mappings();
  const auto found = std::ranges::find_if(known.mappings, holds);
  if (found == known.mappings.end()) return std::nullopt;
  return widen(found->file);
}

std::vector<Path> host_libraries() {
  std::set<Path> paths;
  for (const HostMapping& mapping : read_host_mappings()) {
    if (base::contains(mapping.file, ".so")) paths.insert(widen(mapping.file));
  }
  return {paths.begin(), paths.end()};
}

bool has_wines_loader() {
  HMODULE loader = GetModuleHandleW(L"OpenCL.dll");
  if (loader == nullptr) return false;
  // Wine signs its own DLLs after their first header.
  constexpr std::string_view kSignature = "Wine builtin DLL";
  const char* after_header = reinterpret_cast<const char*>(loader) + sizeof(IMAGE_DOS_HEADER);
  return std::string_view(after_header, kSignature.size()) == kSignature;
}

/// As "name=value", which the program cannot change. Null if no driver of Linux can be loaded.
const std::vector<std::string>* host_variables() {
  if (!has_wines_loader()) return nullptr;
  return &base::made_once([] {
    const std::string text = read_own_proc("environ");
    const std::vector<std::string_view> items = base::split(text, {"\0", 1});
    return std::vector<std::string>(items.begin(), items.end());
  });
}

/// Whether the driver finds at `path` the file that this process does. One of Linux keeps the
/// working folder that the process started in.
bool sees_same_file(const Path& driver, std::string_view path) {
  if (!is_hosts(driver)) return true;
  if (!is_read_alike(path) || is_found_by_another_name(path)) return false;
  if (path.starts_with('/')) return true;
  const std::optional<FileInfo> own = file_info(".");
  const std::optional<FileInfo> drivers = file_info(own_proc_folder() / "cwd");
  return own && drivers && own->id == drivers->id;
}

}  // namespace clkiln::os
