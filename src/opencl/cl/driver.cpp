#include "opencl/cl/driver.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>

#include "base/digest.hpp"
#include "base/once.hpp"
#include "base/text.hpp"
#include "opencl/cl/loader_search.hpp"
#include "opencl/cl/query.hpp"
#include "os/drivers.hpp"
#include "os/foreground.hpp"
#include "os/host.hpp"
#include "os/module.hpp"
#include "os/mutex.hpp"
#include "os/wine.hpp"

namespace clkiln::cl {
namespace {

DriverFile describe_file(const os::LoadedLibraries& libraries, const base::Path& path) {
  const std::string bytes = libraries.fingerprint_of(path);
  return {base::file_name_of(path),
          bytes.empty() ? "" : base::to_hex(base::digest_of(bytes)).substr(0, 32)};
}

base::Path companion_path(const base::Path& library, std::string_view name) {
  if (!name.starts_with('$')) return base::parent_of(os::real_path(library)) / name;
  const std::size_t end = std::min(name.find('/'), name.size());
  const auto value = os::get_variable(std::string(name.substr(1, end - 1)));
  return value ? base::concat(*value, name.substr(end)) : "";
}

void add_if_present(const os::LoadedLibraries& libraries, const base::Path& path,
                    std::vector<DriverFile>& files) {
  DriverFile file = path.empty() ? DriverFile{} : describe_file(libraries, path);
  if (!file.fingerprint.empty()) files.push_back(std::move(file));
}

bool is_icd(const Dispatch& cl, cl_platform_id platform) {
  const auto answer = [&](cl_platform_info name) {
    return ask(cl.clGetPlatformInfo, platform, name);
  };
  // Wine takes the extension off the list, but passes its query on.
  return base::contains(answer(CL_PLATFORM_EXTENSIONS).bytes, "cl_khr_icd") ||
         (os::has_wines_loader() && answer(CL_PLATFORM_ICD_SUFFIX_KHR).status == CL_SUCCESS);
}

/// Whether a DLL that does not lie beside the driver may be a compiler of its.
bool may_be_compiler(const os::NearbyDll& dll, const Quirks& quirks) {
  const std::string name = base::lower(base::file_name_of(dll.path));
  if (!quirks.compiler_dlls.empty() || dll.place == os::NearbyDll::Folder::kLoaded) {
    return std::ranges::any_of(quirks.compiler_dlls,
                               [&](const Quirks::Names& names) { return is_listed(names, name); });
  }
  // Direct3D's is part of Windows.
  return is_compiler_library(name) ||
         (base::contains(name, "compiler") && !name.starts_with("d3d"));
}

/// A DLL's tables do not name what it opens later, so all that it would find first counts.
void add_dlls(const os::LoadedLibraries& libraries, const std::vector<os::NearbyDll>& dlls,
              const Quirks& quirks, std::vector<DriverFile>& files) {
  for (const os::NearbyDll& dll : dlls) {
    if (dll.place != os::NearbyDll::Folder::kOwnFolder && !may_be_compiler(dll, quirks)) continue;
    DriverFile file = describe_file(libraries, dll.path);
    if (file.fingerprint.empty() ||
        std::ranges::count(files, file.fingerprint, &DriverFile::fingerprint) == 0) {
      files.push_back(std::move(file));
    }
  }
  for (const Quirks::Names& names : quirks.compiler_dlls) {
    const auto is_named = [&](const DriverFile& file) { return is_listed(names, file.name); };
    if (std::ranges::none_of(files, is_named)) files.push_back({std::string(names.front()), ""});
  }
}

/// All that a driver links against, and what it could open by a name that is written in it, in one
/// of those libraries, or in one that is found so. Such a name is looked for as the linker would,
/// and beside the driver.
std::vector<base::Path> possible_compilers(const os::LoadedLibraries& libraries,
                                           const base::Path& library) {
  // Which loader a process has, or whether it has the shim, says nothing about the driver.
  const auto may_compile = [](const base::Path& path) {
    const std::string name = base::file_name_of(path);
    return !is_general_library(name) && !name.starts_with("libOpenCL.so");
  };
  std::vector<base::Path> found = libraries.dependencies_of(library);
  std::erase_if(found, std::not_fn(may_compile));
  for (std::size_t i = 0; i <= found.size(); ++i) {
    const base::Path user = i == 0 ? library : found[i - 1];
    // LLVM opens no compiler, and takes long to read.
    if (base::file_name_of(user).starts_with("libLLVM") ||
        base::file_name_of(user).starts_with("libclang"))
      continue;
    for (const std::string& name : os::library_names_in(user)) {
      const std::string file = base::file_name_of(name);
      if (file == base::file_name_of(user) || !may_compile(file)) continue;
      for (const base::Path& path :
           {libraries.find(file, {user, library}), companion_path(library, name),
            companion_path(library, file)}) {
        const auto is_same = [&](const base::Path& other) {
          return os::real_path(other) == os::real_path(path);
        };
        if (!path.empty() && os::is_whole_library(path) && std::ranges::none_of(found, is_same))
          found.push_back(path);
      }
    }
  }
  return found;
}

/// What the first of `users` links against. One that is not found gets the fingerprint `if_absent`.
void add_needed_by(const os::LoadedLibraries& libraries, const std::vector<base::Path>& users,
                   const auto& add_compiler, const char* if_absent,
                   std::vector<DriverFile>& files) {
  for (const std::string& name : libraries.needed_by(users.front())) {
    if (is_general_library(name) || std::ranges::count(files, name, &DriverFile::name) > 0)
      continue;
    if (!add_compiler(libraries.find(name, users))) files.push_back({name, if_absent});
  }
}

}  // namespace

std::vector<cl_platform_id> all_platforms(const Dispatch& cl) {
  cl_uint count = 0;
  if (cl.clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  check("clGetPlatformIDs", cl.clGetPlatformIDs(count, platforms.data(), nullptr));
  return platforms;
}

// Every object of an ICD starts with a pointer to the driver's own dispatch table. The handles of
// any other driver may hold anything, or be no addresses at all.
base::Path driver_library_of(const Dispatch& cl, cl_platform_id platform) {
  if (!is_icd(cl, platform) || !os::is_mapped(platform)) return {};
  const Dispatch* table = *reinterpret_cast<const Dispatch* const*>(platform);
  base::Path path = os::library_holding(table);
  if (!path.empty() || !os::is_mapped(table) || !os::is_mapped(&table->clBuildProgram)) return path;
  return os::library_holding(reinterpret_cast<const void*>(table->clBuildProgram));
}

// Remembered, since finding it walks the loaded libraries. By the name too: an application may
// unload a driver, and another then have its handle.
const Quirks& quirks_of(const Dispatch& cl, cl_platform_id platform) {
  struct Known {
    os::Mutex mutex;
    std::map<std::pair<cl_platform_id, std::string>, const Quirks*> rows;
  };
  Known& known = base::made_once([] { return Known(); });
  const std::pair id(platform, text(cl.clGetPlatformInfo, platform, CL_PLATFORM_NAME));
  {
    const std::lock_guard lock(known.mutex);
    if (const auto row = known.rows.find(id); row != known.rows.end()) return *row->second;
  }
  const Quirks& quirks = quirks_of(id.second, base::file_name_of(driver_library_of(cl, platform)));
  const std::lock_guard lock(known.mutex);
  known.rows.emplace(id, &quirks);
  return quirks;
}

const Quirks& quirks_of(const Dispatch& cl, cl_device_id device) {
  return quirks_of(cl, value<cl_platform_id>(cl.clGetDeviceInfo, device, CL_DEVICE_PLATFORM));
}

const Quirks::DeviceKind& kind_of(const Dispatch& cl, cl_device_id device, const Quirks& quirks) {
  const auto& plain = base::made_once([] { return Quirks::DeviceKind(); });
  if (quirks.device_kinds.empty()) return plain;
  const std::string versions = text(cl.clGetDeviceInfo, device, CL_DEVICE_VERSION) +
                               text(cl.clGetDeviceInfo, device, CL_DRIVER_VERSION);
  const auto kind = std::ranges::find_if(
      quirks.device_kinds, [&](const auto& one) { return base::contains(versions, one.mark); });
  return kind == quirks.device_kinds.end() ? plain : *kind;
}

// The order of the files is part of the key.
std::vector<DriverFile> driver_files(const base::Path& library, const Quirks& quirks) {
  const os::LoadedLibraries libraries;
  std::vector<DriverFile> files = {describe_file(libraries, library)};
  std::vector<base::Path> compilers;
  const auto add_compiler = [&](const base::Path& path) {
    if (!path.empty() && std::ranges::count(compilers, path) == 0) {
      files.push_back(describe_file(libraries, compilers.emplace_back(path)));
    }
    return !path.empty();
  };
  for (const base::Path& path : libraries.dependencies_of(library)) {
    if (is_compiler_library(base::file_name_of(path))) add_compiler(path);
  }
  const std::vector<os::NearbyDll> dlls = os::dlls_near(library);
  const bool guesses = quirks.has_unlisted_compilers && dlls.empty() && quirks.compilers.empty();
  if (quirks.has_unlisted_compilers && dlls.empty())
    std::ranges::for_each(possible_compilers(libraries, library), add_compiler);
  for (const Quirks::Names& names : quirks.compilers) {
    if (!dlls.empty()) break;
    const auto found = std::ranges::count_if(names, [&](std::string_view name) {
      return add_compiler(libraries.find(name, {library}));
    });
    if (found == 0) files.push_back({std::string(names.front()), ""});
  }
  // A library that is only guessed to be a compiler may be one that cannot be loaded.
  for (std::size_t i = 0; i < compilers.size(); ++i)
    add_needed_by(libraries, {compilers[i], library}, add_compiler, guesses ? "absent" : "", files);
  if (!dlls.empty()) add_dlls(libraries, dlls, quirks, files);
  for (const std::string_view name : quirks.companions)
    add_if_present(libraries, companion_path(library, name), files);
  for (const std::string_view name : quirks.programs) {
    const base::Path program = name.starts_with('$') ? companion_path({}, name) : name;
    add_if_present(libraries, os::find_program(program.string()), files);
  }
  std::ranges::move(builtin_files(library, compilers, quirks), std::back_inserter(files));
  return files;
}

std::vector<DriverFile> layer_files() {
  const std::vector<base::Path>& layers = layers_below();
  if (layers.empty()) return {};
  const os::LoadedLibraries libraries;
  std::vector<DriverFile> files;
  files.reserve(layers.size());
  for (const base::Path& layer : layers) files.push_back(describe_file(libraries, layer));
  return files;
}

std::vector<DriverFile> device_files(const base::Path& library, const Quirks::DeviceKind& kind) {
  if (!kind.unseen_compiler.empty()) return {{std::string(kind.unseen_compiler), ""}};
  if (kind.builtins.empty() && kind.libraries.empty()) return {};
  const os::LoadedLibraries libraries;
  std::vector<DriverFile> files;
  for (const std::string_view name : kind.builtins)
    add_if_present(libraries, companion_path(library, name), files);
  if (files.empty() && !kind.builtins.empty())
    files.push_back({base::file_name_of(kind.builtins.front()), ""});
  for (const std::string_view name : kind.libraries) {
    const base::Path path = libraries.find(name, {library});
    files.push_back(path.empty() ? DriverFile{std::string(name), ""}
                                 : describe_file(libraries, path));
  }
  return files;
}

std::vector<DriverFile> il_files(const base::Path& library, const Quirks& quirks) {
  if (quirks.il_translators.empty()) return {};
  const os::LoadedLibraries libraries;
  const base::Path folder = base::parent_of(os::real_path(library));
  std::vector<DriverFile> files;
  for (const std::string& name : os::list_folder(folder)) {
    if (is_listed(quirks.il_translators, name))
      files.push_back(describe_file(libraries, folder / name));
  }
  std::ranges::sort(files, {}, &DriverFile::name);
  return files;
}

}  // namespace clkiln::cl
