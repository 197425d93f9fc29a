#include "os/linux/elf.hpp"

// NOLINTNEXTLINE: the static linker gives this name to the ELF header of the file that it makes.
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace clkiln::os {
namespace {

std::string string_at(const ElfFile& elf, std::uint64_t offset) {
  constexpr std::size_t kLongestString = std::size_t{64} << 10;
  for (std::size_t size = 256; size <= kLongestString; size *= 16) {
    const std::string bytes = elf.read_at(offset, size);
    if (const auto end = bytes.find('\0'); end != std::string::npos) return bytes.substr(0, end);
  }
  return {};
}

}  // namespace

std::string build_id_in(std::string_view notes, std::size_t alignment) {
  alignment = alignment == 8 ? 8 : 4;
  const auto aligned = [&](std::size_t size) { return (size + alignment - 1) & ~(alignment - 1); };
  ElfW(Nhdr) note{};
  while (notes.size() >= sizeof note) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t value = aligned(sizeof note + note.n_namesz);
    if (value + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU")) {
      return std::string(notes.substr(value, note.n_descsz));
    }
    notes.remove_prefix(std::min(notes.size(), aligned(value + note.n_descsz)));
  }
  return {};
}

std::optional<ElfFile> ElfFile::open(const Path& path) {
  ElfFile elf;
  elf.path_ = path;
  elf.file_ = File::open(path, File::Access::kRead);
  const FileInfo info = elf.file_ ? elf.file_.info() : FileInfo{};
  if (info.type != FileInfo::Type::kFile) return std::nullopt;
  elf.size_ = info.size;
  const auto headers = elf.table<ElfW(Ehdr)>(0, 1);
  // The magic, the word size and the byte order.
  if (headers.empty() || std::memcmp(headers[0].e_ident, __ehdr_start.e_ident, EI_VERSION) != 0 ||
      headers[0].e_machine != __ehdr_start.e_machine) {
    return std::nullopt;
  }
  elf.header_ = headers[0];
  return elf;
}

std::string ElfFile::read_at(std::uint64_t offset, std::size_t size) const {
  return offset < size_ ? file_.read_at(offset, std::min<std::uint64_t>(size, size_ - offset)) : "";
}

std::string ElfFile::build_id() const {
  constexpr std::size_t kLongestNotes = 4096;
  for (const auto& segment : segments()) {
    if (segment.p_type != PT_NOTE || segment.p_filesz > kLongestNotes) continue;
    std::string id = build_id_in(read_at(segment.p_offset, segment.p_filesz), segment.p_align);
    if (!id.empty()) return id;
  }
  return {};
}

LoadedLibrary ElfFile::describe() const {
  LoadedLibrary library{.path = path_, .build_id = build_id()};
  const auto all = segments();
  const auto dynamic = std::ranges::find(all, ElfW(Word){PT_DYNAMIC}, &ElfW(Phdr)::p_type);
  if (dynamic == all.end()) return library;
  auto tags = table<ElfW(Dyn)>(dynamic->p_offset, dynamic->p_filesz / sizeof(ElfW(Dyn)));
  tags.erase(std::ranges::find(tags, DT_NULL, &ElfW(Dyn)::d_tag), tags.end());

  const auto names = std::ranges::find(tags, DT_STRTAB, &ElfW(Dyn)::d_tag);
  if (names == tags.end()) return library;
  const auto holder = std::ranges::find_if(all, [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && names->d_un.d_ptr - segment.p_vaddr < segment.p_filesz;
  });
  if (holder == all.end()) return library;
  const std::uint64_t strings = names->d_un.d_ptr - holder->p_vaddr + holder->p_offset;

  for (const ElfW(Dyn) & tag : tags) {
    if (std::string* name = place_of_name(library, tag))
      *name = string_at(*this, strings + tag.d_un.d_val);
  }
  return library;
}

std::string* place_of_name(LoadedLibrary& library, const ElfW(Dyn) & tag) {
  switch (tag.d_tag) {
    case DT_NEEDED:
      return &library.needed.emplace_back();
    case DT_SONAME:
      return &library.soname;
    case DT_RPATH:
      return &library.rpath;
    case DT_RUNPATH:
      return &library.runpath;
    default:
      return nullptr;
  }
}

}  // namespace clkiln::os
