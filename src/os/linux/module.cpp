#include "os/module.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <span>

#include "base/bytes.hpp"
#include "base/once.hpp"
#include "base/path.hpp"
#include "os/file.hpp"
#include "os/linux/elf.hpp"
#include "os/mutex.hpp"
#include "os/process.hpp"

namespace clkiln::os {
namespace {

template <class T>
const T* at_address(std::uintptr_t address) {
  return reinterpret_cast<const T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void read_dynamic_section(const ElfW(Dyn) * section, std::uintptr_t load_address,
                          LoadedLibrary& library) {
  std::uintptr_t strings = 0;
  for (const auto* item = section; item->d_tag != DT_NULL; ++item) {
    if (item->d_tag == DT_STRTAB) strings = item->d_un.d_ptr;
  }
  if (strings == 0) return;
  if (strings < load_address) strings += load_address;  // A read-only section is not relocated.
  for (const auto* item = section; item->d_tag != DT_NULL; ++item) {
    if (std::string* name = place_of_name(library, *item))
      *name = at_address<char>(strings + item->d_un.d_val);
  }
}

LoadedLibrary describe_library(const dl_phdr_info& info) {
  LoadedLibrary library{.path = info.dlpi_name};
  for (const auto& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    const std::uintptr_t address = info.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_DYNAMIC) {
      read_dynamic_section(at_address<ElfW(Dyn)>(address), info.dlpi_addr, library);
    } else if (segment.p_type == PT_NOTE && library.build_id.empty()) {
      library.build_id =
          build_id_in({at_address<char>(address), segment.p_filesz}, segment.p_align);
    }
  }
  return library;
}

/// Holds off `fork` meanwhile: a child would inherit the dynamic linker's lock, and never get it.
int visit_libraries(int (*visit)(dl_phdr_info*, std::size_t, void*), void* data) {
  const std::lock_guard lock(base::made_once([] { return Mutex(); }));
  return dl_iterate_phdr(visit, data);
}

struct Segment {
  const char* library = nullptr;  ///< Null if there is none, and empty for the program.
  bool is_code = false;
};

// Not dladdr, which also searches the library's symbols.
Segment segment_holding(const void* address) {
  struct Search {
    std::uintptr_t address;
    Segment found;
  } search{reinterpret_cast<std::uintptr_t>(address)};
  const auto look = [](dl_phdr_info* info, std::size_t, void* data) {
    auto* wanted = static_cast<Search*>(data);
    for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
      const std::uintptr_t offset = wanted->address - info->dlpi_addr - segment.p_vaddr;
      if (segment.p_type != PT_LOAD || offset >= segment.p_memsz) continue;
      wanted->found = {info->dlpi_name, (segment.p_flags & PF_X) != 0};
      return 1;
    }
    return 0;
  };
  if (address != nullptr) visit_libraries(look, &search);
  return search.found;
}

/// `header` is null for a file that is not ELF.
std::string sample_of(const File& file, const ElfW(Ehdr) * header) {
  constexpr std::size_t kBlocks = 16;
  constexpr std::size_t kBlockSize = 2048;
  constexpr std::size_t kSmallFile = 256 << 10;
  const std::uint64_t size = file.info().size;
  if (size <= kSmallFile) return file.read_at(0, size);
  base::Writer sample;
  sample.number(size);
  if (header != nullptr && header->e_shoff <= size) {
    sample.text(file.read_at(0, sizeof *header + header->e_phnum * sizeof(ElfW(Phdr))));
    sample.text(file.read_at(header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr))));
  }
  for (std::size_t i = 0; i < kBlocks; ++i) {
    sample.text(file.read_at((size - kBlockSize) / (kBlocks - 1) * i, kBlockSize));
  }
  return sample.take();
}

LoadedLibrary loaded_or_read(const std::vector<LoadedLibrary>& loaded, const Path& path) {
  const auto library = std::ranges::find(loaded, path, &LoadedLibrary::path);
  if (library != loaded.end()) return *library;
  const auto elf = ElfFile::open(path);
  return elf ? elf->describe() : LoadedLibrary();
}

}  // namespace

Library::Library(const Path& name) : handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw base::Error(dlerror());
}

std::optional<Library> Library::try_load(const Path& name) {
  if (void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) return Library(handle);
  dlerror();
  return std::nullopt;
}

std::vector<Library> Library::with_function(const char* name) {
  const LoadedLibraries loaded;
  std::vector<Library> found;
  for (const LoadedLibrary& each : loaded.all()) {
    const bool is_program = &each == loaded.all().data();
    const Library library(
        dlopen(is_program ? nullptr : each.path.c_str(), RTLD_LAZY | RTLD_NOLOAD));
    if (library.handle_ == nullptr) {
      dlerror();
      continue;
    }
    // A pointer to the function may have its name. A plug-in that only links against the library
    // must stay free to be unloaded.
    const Segment segment = segment_holding(library.symbol(name));
    if (segment.is_code && (is_program || segment.library == each.path)) {
      found.push_back(library);
    } else {
      dlclose(library.handle_);
    }
  }
  return found;
}

void* Library::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) dlerror();  // Or the application would find it there.
  return address;
}

Path library_holding(const void* address) {
  const char* path = segment_holding(address).library;
  if (path == nullptr) return {};
  return *path == '\0' ? program_path() : Path(path);
}

bool is_mapped(const void* address) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the start of its page.
  return msync(reinterpret_cast<void*>(number - number % getpagesize()), 1, MS_ASYNC) == 0 ||
         errno != ENOMEM;
}

LoadedLibraries::LoadedLibraries() {
  const auto add = [](dl_phdr_info* info, std::size_t, void* list) noexcept {
    try {
      static_cast<std::vector<LoadedLibrary>*>(list)->push_back(describe_library(*info));
      return 0;
    } catch (const std::exception&) {  // It must not cross the linker's lock.
      return 1;
    }
  };
  if (visit_libraries(add, &libraries_) != 0) throw std::bad_alloc();
}

Path LoadedLibraries::first_named(std::string_view prefix) const {
  const auto fits = [&](const Path& path) { return base::file_name_of(path).starts_with(prefix); };
  for (const LoadedLibrary& library : libraries_) {
    if (fits(library.path) && fits(real_path(library.path))) return real_path(library.path);
  }
  return {};
}

std::vector<Path> LoadedLibraries::users_of(std::string_view name) const {
  std::vector<Path> paths;
  for (const LoadedLibrary& library : libraries_) {
    if (!library.path.empty() && std::ranges::count(library.needed, name) > 0) {
      paths.push_back(library.path);
    }
  }
  return paths;
}

std::vector<Path> LoadedLibraries::dependencies_of(const Path& path) const {
  std::vector<const LoadedLibrary*> found;
  const auto root = std::ranges::find(libraries_, path, &LoadedLibrary::path);
  if (root != libraries_.end()) found.push_back(&*root);
  std::vector<Path> paths;
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const std::string& name : found[i]->needed) {
      const LoadedLibrary* library = named(name);
      if (library == nullptr || std::ranges::count(found, library) > 0) continue;
      found.push_back(library);
      paths.push_back(library->path);
    }
  }
  return paths;
}

const LoadedLibrary* LoadedLibraries::named(std::string_view name) const {
  const auto found = std::ranges::find_if(libraries_, [&](const LoadedLibrary& library) {
    return library.soname == name || base::file_name_of(library.path) == name;
  });
  return found == libraries_.end() ? nullptr : &*found;
}

std::vector<std::string> LoadedLibraries::needed_by(const Path& path) const {
  return loaded_or_read(libraries_, path).needed;
}

Path LoadedLibraries::find(std::string_view name, std::vector<Path> users) const {
  if (const LoadedLibrary* loaded = named(name)) return loaded->path;
  const auto search_paths_of = [&](const Path& user) {
    const LoadedLibrary library = loaded_or_read(libraries_, user);
    return search_paths(library.rpath, library.runpath, user.empty() ? program_path() : user);
  };
  Linkage linkage = search_paths_of(users.front());
  // An RPATH is inherited, unless the library that asks has a RUNPATH.
  if (linkage.runpath.empty()) {
    const auto inherit = [&](const Linkage& user) {
      linkage.rpath.insert(linkage.rpath.end(), user.rpath.begin(), user.rpath.end());
    };
    for (std::size_t i = 1; i < users.size(); ++i) inherit(search_paths_of(users[i]));
    inherit(search_paths_of({}));  // The linker lists the program with no path.
  }
  return find_own_library(name, linkage);
}

std::string LoadedLibraries::fingerprint_of(const Path& path) const {
  const auto loaded = std::ranges::find(libraries_, path, &LoadedLibrary::path);
  if (loaded != libraries_.end() && !loaded->build_id.empty()) return loaded->build_id;
  const auto elf = ElfFile::open(path);
  if (std::string id = elf ? elf->build_id() : ""; !id.empty()) return id;
  const File file = File::open(path, File::Access::kRead);
  if (!file) return {};
  return base::Writer()
      .digest(base::digest_of(sample_of(file, elf ? &elf->header() : nullptr)))
      .take();
}

bool is_whole_library(const Path& path) {
  const auto elf = ElfFile::open(path);
  if (!elf) return false;
  const ElfW(Ehdr)& header = elf->header();
  const std::uint64_t size = elf->file().info().size;
  const auto segments = elf->segments();
  const auto sections = elf->table<ElfW(Shdr)>(header.e_shoff, header.e_shnum);
  return segments.size() == header.e_phnum && sections.size() == header.e_shnum &&
         std::ranges::all_of(segments, [&](const auto& segment) {
           return segment.p_offset <= size && segment.p_filesz <= size - segment.p_offset;
         });
}

}  // namespace clkiln::os
