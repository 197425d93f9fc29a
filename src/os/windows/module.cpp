#include "os/module.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "os/drivers.hpp"
#include "os/process.hpp"
#include "os/windows/calls.hpp"
#include "os/windows/pe.hpp"
#include "os/wine.hpp"

#include <psapi.h>

namespace clkiln::os {
namespace {

HMODULE module_at(const void* address, DWORD flags) noexcept {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags,
                     static_cast<const wchar_t*>(address), &module);
  return module;
}

/// This code stays loaded: a driver and its own threads may hold its functions to the end.
const bool kIsPinned = module_at(&kIsPinned, GET_MODULE_HANDLE_EX_FLAG_PIN) != nullptr;

std::string lower_name_of(const Path& path) {
  return base::lower(base::file_name_of(path));
}

bool is_same_path(const Path& one, const Path& other) {
  return CompareStringOrdinal(full_path(one / "").c_str(), -1, full_path(other / "").c_str(), -1,
                              TRUE) == CSTR_EQUAL;
}

std::vector<Path> loaded_modules() {
  std::vector<HMODULE> modules;
  for (DWORD size = 256 * sizeof(HMODULE); size > modules.size() * sizeof(HMODULE);) {
    modules.resize(size / sizeof(HMODULE));
    // It fails if a DLL is being loaded meanwhile.
    for (int tries = 1; EnumProcessModules(GetCurrentProcess(), modules.data(),
                                           modules.size() * sizeof(HMODULE), &size) == 0;
         ++tries) {
      if (tries == 100) fail("list", "the DLLs of this process");
    }
    modules.resize(std::min(modules.size(), size / sizeof(HMODULE)));
  }
  std::vector<Path> paths;
  for (HMODULE module : modules) {
    if (Path path = module_path(module); !path.empty()) paths.push_back(std::move(path));
  }
  return paths;
}

/// Where this process gets a DLL from before it turns to PATH.
std::vector<Path> first_dll_folders() {
  std::vector<Path> folders = {program_path().parent_path()};
  const Path added =
      filled_text([](wchar_t* text, DWORD size) { return GetDllDirectoryW(size, text); });
  if (!added.empty()) folders.push_back(added);
  folders.push_back(system_folder());
  return folders;
}

/// The size, and blocks from the start to the end.
std::string blocks_of(const File& file, std::size_t blocks) {
  constexpr std::size_t kBlockSize = 4096;
  constexpr std::size_t kSmallFile = 256 << 10;
  const std::uint64_t size = file.info().size;
  if (size <= kSmallFile) return file.read_at(0, size);
  base::Writer sample;
  sample.number(size);
  for (std::size_t i = 0; i < blocks; ++i) {
    sample.text(file.read_at((size - kBlockSize) * i / (blocks - 1), kBlockSize));
  }
  return sample.take();
}

bool has_been_replaced(const Path& path, const std::optional<PeFile>& file) {
  HMODULE module = nullptr;
  if (is_hosts(path) || GetModuleHandleExW(0, path.c_str(), &module) == 0) return false;
  const bool is_same = file && file->is_image_of(module);
  FreeLibrary(module);
  return !is_same;
}

}  // namespace

Path system_folder() {
  return filled_text([](wchar_t* text, DWORD size) { return GetSystemDirectoryW(text, size); });
}

Path module_path(HMODULE module) {
  return filled_text(
      [&](wchar_t* text, DWORD size) { return GetModuleFileNameW(module, text, size); });
}

Library::Library(const Path& name) : handle_(LoadLibraryW(name.c_str())) {
  if (handle_ == nullptr) fail("load", name);
}

std::vector<Library> Library::with_function(const char* name) {
  std::vector<Library> libraries;
  for (const Path& path : loaded_modules()) {
    HMODULE module = nullptr;
    if (GetModuleHandleExW(0, path.c_str(), &module) == 0) continue;
    const Library library(module);
    if (library.symbol(name) != nullptr) {
      libraries.push_back(library);
    } else {
      FreeLibrary(module);
    }
  }
  return libraries;
}

void* Library::symbol(const char* name) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

Path library_holding(const void* address) {
  HMODULE module = module_at(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
  if (module != nullptr) return module_path(module);
  MEMORY_BASIC_INFORMATION memory{};
  const bool is_windows_own =
      VirtualQuery(address, &memory, sizeof memory) != 0 && memory.State == MEM_COMMIT;
  return is_windows_own ? Path() : host_mapping_at(address).value_or(Path());
}

bool is_mapped(const void* address) {
  MEMORY_BASIC_INFORMATION memory{};
  if (VirtualQuery(address, &memory, sizeof memory) != 0 && memory.State == MEM_COMMIT) {
    return (memory.Protect & (PAGE_NOACCESS | PAGE_GUARD)) == 0;
  }
  return host_mapping_at(address).has_value();
}

LoadedLibraries::LoadedLibraries() {
  for (Path& path : loaded_modules()) libraries_.push_back({.path = std::move(path)});
}

const LoadedLibrary* LoadedLibraries::named(std::string_view name) const {
  const auto found =
      std::ranges::find(libraries_, base::lower(name),
                        [](const LoadedLibrary& each) { return lower_name_of(each.path); });
  return found == libraries_.end() ? nullptr : &*found;
}

Path LoadedLibraries::first_named(std::string_view prefix) const {
  for (const LoadedLibrary& library : libraries_) {
    if (lower_name_of(library.path).starts_with(base::lower(prefix))) return library.path;
  }
  return {};
}

// Without Windows' own DLLs, which change every month. `dlls_near` has the compilers among them.
std::vector<std::string> LoadedLibraries::needed_by(const Path& path) const {
  const std::optional<PeFile> file = PeFile::open(path);
  if (!file) return {};
  std::vector<std::string> names;
  const auto add = [&](const std::string& name, bool is_optional) {
    const std::string lower = base::lower(name);
    if (lower.starts_with("api-") || lower.starts_with("ext-")) return;  // These name no file.
    const Path found = find(name, {path});
    if (found.empty() ? !is_optional : !is_same_path(found.parent_path(), system_folder())) {
      names.push_back(name);
    }
  };
  for (const std::string& name : file->imports()) add(name, false);
  for (const std::string& name : file->delayed_imports()) add(name, true);
  return names;
}

std::vector<Path> LoadedLibraries::dependencies_of(const Path& path) const {
  if (is_hosts(path)) return host_libraries();  // They are among these.
  std::vector<Path> paths = {path};
  for (std::size_t i = 0; i < paths.size(); ++i) {
    for (const std::string& name : needed_by(paths[i])) {
      Path found = find(name, {paths[i], path});
      if (!found.empty() && std::ranges::count(paths, found) == 0)
        paths.push_back(std::move(found));
    }
  }
  return {paths.begin() + 1, paths.end()};
}

Path LoadedLibraries::find(std::string_view name, std::vector<Path> users) const {
  if (is_hosts(users.front())) {
    for (const Path& path : host_libraries()) {
      if (base::file_name_of(path).starts_with(name)) return path;
    }
    return {};
  }
  if (const LoadedLibrary* loaded = named(name)) return loaded->path;
  Linkage linkage{.rpath = first_dll_folders()};
  for (Path& user : users) user = user.parent_path();
  linkage.rpath.insert(linkage.rpath.begin(), users.begin(), users.end());
  const std::vector<Path> files = library_candidates(name, linkage);
  return files.empty() ? Path() : files.front();
}

// A stamped DLL is told by its headers and by its end, where its signature is. Memory does not hold
// those as the file does, so one that has been replaced since it was loaded counts as missing.
std::string LoadedLibraries::fingerprint_of(const Path& path) const {
  const std::optional<PeFile> code = PeFile::open(path);
  const File file = File::open(path, File::Access::kRead);
  if (!file || file.info().type != FileInfo::Type::kFile || has_been_replaced(path, code))
    return {};
  const std::size_t blocks = code && code->is_stamped() ? 2 : 16;
  return base::Writer().digest(base::digest_of(blocks_of(file, blocks))).take();
}

Linkage linkage_of(const Path& path) {
  if (path.empty()) return {};
  return {.rpath = {Path(full_path(path)).parent_path()}};
}

std::vector<Path> library_candidates(std::string_view name, const Linkage& linkage) {
  std::vector<Path> folders = linkage.rpath;
  if (folders.empty()) folders.push_back(program_path().parent_path());
  folders.push_back(system_folder());
  const std::string list = get_variable("PATH").value_or("");
  for (const std::string_view folder : base::split(list, ";")) folders.emplace_back(folder);
  std::vector<Path> files;
  for (const Path& folder : folders) {
    if (can_execute(folder / name)) files.push_back(folder / name);
  }
  return files;
}

// For a DLL, `dlls_near` has all that it could open.
std::vector<std::string> library_names_in(const Path& /*library*/) {
  return {};
}

std::vector<NearbyDll> dlls_near(const Path& driver) {
  if (is_hosts(driver)) return {};
  std::vector<NearbyDll> dlls;
  std::vector<Path> listed;
  const auto is_listed = [&](const Path& folder) {
    return std::ranges::any_of(listed,
                               [&](const Path& each) { return is_same_path(each, folder); });
  };
  const auto add = [&](NearbyDll::Folder place, const Path& folder) {
    if (is_listed(folder)) return;
    listed.push_back(folder);
    std::vector<std::string> names = list_folder(folder);
    std::erase_if(names, [](const auto& name) { return !base::lower(name).ends_with(".dll"); });
    std::ranges::sort(names);
    for (const std::string& name : names) dlls.push_back({place, folder / name});
  };
  if (!is_same_path(driver.parent_path(), system_folder())) {
    add(NearbyDll::Folder::kOwnFolder, driver.parent_path());
  }
  for (const Path& folder : first_dll_folders()) add(NearbyDll::Folder::kSearched, folder);
  std::vector<Path> loaded = loaded_modules();
  std::ranges::sort(loaded);
  for (const Path& path : loaded) {
    if (!is_listed(path.parent_path())) dlls.push_back({NearbyDll::Folder::kLoaded, path});
  }
  return dlls;
}

}  // namespace clkiln::os
