#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <span>

#include "base/once.hpp"
#include "os/hooks.hpp"
#include "os/linux/calls.hpp"
#include "os/module.hpp"
#include "os/mutex.hpp"

namespace clkiln::os {
namespace {

using Address = ElfW(Addr);

template <class T>
T* pointer_to(Address address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

Address number_of(const void* pointer) {
  return reinterpret_cast<Address>(pointer);
}

/// The dynamic linker's tables of a library or the program, which a handle keeps in memory.
class Tables {
 public:
  explicit Tables(void* handle) {
    dlinfo(handle, RTLD_DI_LINKMAP, &map_);
    const auto find = [](dl_phdr_info* info, std::size_t, void* data) {
      auto& tables = *static_cast<Tables*>(data);
      if (info->dlpi_name != tables.map_->l_name) return 0;
      tables.segments_ = {info->dlpi_phdr, info->dlpi_phnum};
      return 1;
    };
    const std::lock_guard lock(mutex());
    dl_iterate_phdr(find, this);
  }

  [[nodiscard]] Address base() const { return map_->l_addr; }
  [[nodiscard]] const char* name_of(const ElfW(Sym) & symbol) const {
    return table<char>(DT_STRTAB) + symbol.st_name;
  }

  /// Those that a lookup can find, and perhaps its imports. Only a hash table tells their number.
  [[nodiscard]] std::span<ElfW(Sym)> symbols() const {
    if (const auto* old_header = table<std::uint32_t>(DT_HASH))
      return {table<ElfW(Sym)>(DT_SYMTAB), old_header[1]};
    const auto* header = table<std::uint32_t>(DT_GNU_HASH);
    if (header == nullptr) return {};
    const std::uint32_t first = header[1];
    const std::span buckets(header + 4 + header[2] * (sizeof(Address) / 4), header[0]);
    const std::uint32_t* chains = buckets.data() + buckets.size();
    std::uint32_t last = *std::ranges::max_element(buckets);
    if (last < first) return {};
    while ((chains[last - first] & 1) == 0) ++last;  // That bit ends a chain.
    return {table<ElfW(Sym)>(DT_SYMTAB) + first, last + 1 - first};
  }

  /// Calls `visit` with each word that the linker fills in with a symbol's address, and the symbol.
  void each_import(auto visit) const {
    const auto* all_symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const auto each_in = [&](std::int64_t tag, std::int64_t size_tag, std::size_t skipped) {
      const std::span all(table<ElfW(Rela)>(tag), value(size_tag) / sizeof(ElfW(Rela)));
      for (const ElfW(Rela) & item : all.subspan(skipped)) {
        const Address place = base() + item.r_offset;
        if (ELF64_R_SYM(item.r_info) != 0 && place % sizeof(Address) == 0)
          visit(*pointer_to<Address>(place), all_symbols[ELF64_R_SYM(item.r_info)]);
      }
    };
    each_in(DT_RELA, DT_RELASZ, value(DT_RELACOUNT));
    each_in(DT_JMPREL, DT_PLTRELSZ, 0);
  }

  void write(Address& word, Address value) const {
    const int protection = protection_at(number_of(&word));
    const auto set = [&](int wanted) {
      if ((protection & PROT_WRITE) == 0 &&
          mprotect(pointer_to<void>(page_of(number_of(&word))), 1, wanted) != 0)
        fail("change the dynamic linker's tables of", std::string_view(map_->l_name));
    };
    // Or another thread could protect the page again in between.
    const std::lock_guard lock(mutex());
    set(protection | PROT_WRITE);
    __atomic_store_n(&word, value, __ATOMIC_RELEASE);
    set(protection);
  }

 private:
  static Mutex& mutex() {
    return base::made_once([] { return Mutex(); });
  }
  static Address page_of(Address address) { return address - address % getpagesize(); }

  [[nodiscard]] Address value(std::int64_t tag) const {
    for (const auto* item = map_->l_ld; item->d_tag != DT_NULL; ++item) {
      if (item->d_tag == tag) return item->d_un.d_val;
    }
    return 0;
  }

  template <class T>
  [[nodiscard]] T* table(std::int64_t tag) const {
    const Address address = value(tag);
    // A read-only section is not relocated.
    return pointer_to<T>(address != 0 && address < base() ? address + base() : address);
  }

  [[nodiscard]] int protection_at(Address address) const {
    int protection = PROT_READ;
    for (const ElfW(Phdr) & segment : segments_) {
      const Address start = base() + segment.p_vaddr;
      const Address end = start + segment.p_memsz;
      if (segment.p_type == PT_GNU_RELRO && address >= page_of(start) && address < page_of(end))
        return PROT_READ;
      if (segment.p_type != PT_LOAD || address < start || address >= end) continue;
      if ((segment.p_flags & PF_W) != 0) protection |= PROT_WRITE;
      if ((segment.p_flags & PF_X) != 0) protection |= PROT_EXEC;
    }
    return protection;
  }

  link_map* map_ = nullptr;
  std::span<const ElfW(Phdr)> segments_;
};

/// The program has no path. Null if the library has gone.
void* hold(const Path& path, int flags = 0) {
  void* handle = dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_NOLOAD | flags);
  if (handle == nullptr) dlerror();
  return handle;
}

void redirect_imports(const Tables& tables, const std::vector<PinnedLibrary::Redirect>& redirects) {
  const auto [lowest, highest] = std::ranges::minmax(
      redirects, {}, [](const auto& redirect) { return number_of(redirect.from); });
  std::vector<Address*> words;
  tables.each_import([&, low = number_of(lowest.from), high = number_of(highest.from)](
                         Address& word, const auto&) {
    if (word >= low && word <= high) words.push_back(&word);
  });
  for (const auto& [from, to] : redirects) {
    for (Address* word : words) {
      if (*word == number_of(from)) tables.write(*word, number_of(to));
    }
  }
}

}  // namespace

std::vector<PinnedLibrary> PinnedLibrary::named(std::string_view prefix) {
  std::vector<PinnedLibrary> found;
  const LoadedLibraries loaded;
  for (const LoadedLibrary& library : loaded.all()) {
    if (!base::file_name_of(library.path).starts_with(prefix)) continue;
    if (void* handle = hold(library.path, RTLD_NODELETE)) found.push_back({library.path, handle});
  }
  return found;
}

std::vector<Function> PinnedLibrary::functions() const {
  const Tables tables(handle_);
  std::vector<Function> all;
  for (const ElfW(Sym) & symbol : tables.symbols()) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
      all.push_back({tables.name_of(symbol), pointer_to<void>(tables.base() + symbol.st_value)});
  }
  return all;
}

void PinnedLibrary::redirect(const std::vector<Redirect>& redirects) const {
  if (redirects.empty()) return;
  const Tables own(handle_);
  for (const auto& [from, to] : redirects) {
    // The linker adds the library's base, and the sum may wrap around.
    for (ElfW(Sym) & symbol : own.symbols()) {
      if (own.base() + symbol.st_value == number_of(from))
        own.write(symbol.st_value, number_of(to) - own.base());
    }
  }
  const LoadedLibraries loaded;
  for (const LoadedLibrary& library : loaded.all()) {
    const std::unique_ptr<void, int (*)(void*)> handle(hold(library.path), dlclose);
    if (handle && handle.get() != handle_) redirect_imports(Tables(handle.get()), redirects);
  }
}

void PinnedLibrary::replace_imports(const std::vector<Function>& functions) const {
  const Tables tables(handle_);
  tables.each_import([&](Address& word, const ElfW(Sym) & symbol) {
    const auto function = std::ranges::find(functions, tables.name_of(symbol), &Function::name);
    if (function != functions.end()) tables.write(word, number_of(function->address));
  });
}

}  // namespace clkiln::os
