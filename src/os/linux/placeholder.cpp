#include "os/module.hpp"

#include <array>
#include <cstddef>

#include "base/text.hpp"
#include "os/linux/elf.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming)
extern "C" const ElfW(Ehdr) __ehdr_start;  // The linker's name for this module's own header.

namespace clkiln::os {

std::string placeholder_library(std::string_view symbol) {
  // The names follow it.
  struct Image {
    ElfW(Ehdr) header;
    std::array<ElfW(Phdr), 3> segments;
    std::array<ElfW(Dyn), 6> dynamic;
    std::array<ElfW(Sym), 2> symbols;
    std::array<Elf_Symndx, 6> hash;
  };
  constexpr std::size_t kLargestPage = 64 << 10;
  const std::string names = base::concat(std::string(1, '\0'), symbol, std::string(1, '\0'));

  Image image{__ehdr_start};
  image.header.e_type = ET_DYN;
  image.header.e_entry = image.header.e_shoff = image.header.e_shnum = image.header.e_shstrndx = 0;
  image.header.e_phoff = offsetof(Image, segments);
  image.header.e_phnum = image.segments.size();
  const auto segment = [](ElfW(Word) type, std::size_t at, std::size_t size) {
    ElfW(Phdr) each{};
    each.p_type = type;
    each.p_flags = PF_R | PF_W;
    each.p_offset = each.p_vaddr = at;
    each.p_filesz = each.p_memsz = size;
    each.p_align = type == PT_LOAD ? kLargestPage : sizeof(void*);
    return each;
  };
  image.segments = {segment(PT_LOAD, 0, sizeof image + names.size()),
                    segment(PT_DYNAMIC, offsetof(Image, dynamic), sizeof image.dynamic),
                    segment(PT_GNU_STACK, 0, 0)};
  image.dynamic = {{{DT_HASH, {offsetof(Image, hash)}},
                    {DT_SYMTAB, {offsetof(Image, symbols)}},
                    {DT_SYMENT, {sizeof image.symbols[0]}},
                    {DT_STRTAB, {sizeof image}},
                    {DT_STRSZ, {names.size()}}}};
  ElfW(Sym)& defined = image.symbols[1];
  defined.st_name = defined.st_shndx = defined.st_value = 1;
  defined.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT);
  image.hash = {1, 2, 1};  // One bucket, two symbols, and the bucket's first.
  return std::string(reinterpret_cast<const char*>(&image), sizeof image) + names;
}

}  // namespace clkiln::os
