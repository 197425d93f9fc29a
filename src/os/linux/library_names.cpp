// The names by which a library may open others.

#include <link.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "os/drivers.hpp"

namespace clkiln::os {
namespace {

bool may_be_in_path(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
         std::string_view("_+-./").find(c) != std::string_view::npos;
}

/// A name ends a string with ".so", or with that and a version.
void add_names(std::string_view bytes, std::set<std::string>& names) {
  constexpr std::string_view kSuffix = ".so";
  for (auto at = bytes.find(kSuffix); at != std::string_view::npos;
       at = bytes.find(kSuffix, at + 1)) {
    const std::size_t end = bytes.find_first_not_of(".0123456789", at + kSuffix.size());
    if (end == std::string_view::npos || bytes[end] != '\0') continue;
    std::size_t begin = at;
    while (begin > 0 && may_be_in_path(bytes[begin - 1])) --begin;
    if (begin < at) names.emplace(bytes.substr(begin, end - begin));
  }
}

struct Search {
  const Path& library;
  std::vector<std::string_view> constants;
};

int note_constants(dl_phdr_info* info, std::size_t /*size*/, void* data) {
  Search& search = *static_cast<Search*>(data);
  if (search.library.native() != info->dlpi_name) return 0;
  for (std::size_t i = 0; i < info->dlpi_phnum; ++i) {
    const ElfW(Phdr)& segment = info->dlpi_phdr[i];
    if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the linker gives addresses as numbers.
    search.constants.emplace_back(reinterpret_cast<const char*>(info->dlpi_addr + segment.p_vaddr),
                                  segment.p_filesz);
  }
  return 1;
}

}  // namespace

std::vector<std::string> library_names_in(const Path& library) {
  Search search{library, {}};
  ::dl_iterate_phdr(note_constants, &search);
  std::set<std::string> names;
  for (const std::string_view bytes : search.constants) add_names(bytes, names);
  return {names.begin(), names.end()};
}

}  // namespace clkiln::os
