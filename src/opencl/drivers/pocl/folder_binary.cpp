#include "opencl/drivers/pocl/folder_binary.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace clkiln::pocl {
namespace {

constexpr std::size_t kShortSize = 4;
/// A kernel's record starts with its own size and that of the files at its end.
constexpr std::size_t kRecordSizes = 16;

std::uint64_t read_short(base::Reader& reader) {
  return base::Reader(std::string(reader.raw(kShortSize)).append(kShortSize, '\0')).number();
}

std::string as_short(std::size_t number) {
  return base::Writer().number(number).take().substr(0, kShortSize);
}

}  // namespace

std::optional<FolderBinary> FolderBinary::open(std::string_view binary) {
  constexpr std::string_view kMagic("poclbin\0", 8);
  constexpr std::uint64_t kHasVariables = 2;
  if (!binary.starts_with(kMagic)) return std::nullopt;
  try {
    FolderBinary opened;
    base::Reader reader(binary.substr(kMagic.size()));
    reader.number();  // The device.
    const std::uint64_t version = read_short(reader);
    const std::uint64_t kernels = read_short(reader);
    const std::uint64_t flags = reader.number();
    const std::uint64_t roots = read_short(reader);
    const auto place = [&] {
      return static_cast<std::size_t>(reader.raw(0).data() - binary.data());
    };
    opened.start_ = binary.substr(0, place());
    opened.folder_ = reader.raw(40);
    const std::size_t head_begin = place();
    reader.raw(1);
    if (version < 9 || version > 12 || kernels == 0 || !is_folder_name(opened.folder_) ||
        flags >> 32 != CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
      return std::nullopt;
    }
    if ((flags & kHasVariables) != 0) reader.number();
    for (std::uint64_t i = 0; i < roots; ++i) {
      for (const File& file : read_files(reader.text())) opened.head_files_.push_back(file);
    }
    opened.head_ = binary.substr(head_begin, place() - head_begin);
    for (std::uint64_t i = 0; i < kernels; ++i) {
      const std::uint64_t size = reader.number();
      const std::uint64_t files_size = reader.number();
      if (size < kRecordSizes || size - kRecordSizes < files_size) return std::nullopt;
      opened.kernels_.push_back(
          {reader.raw(size - kRecordSizes - files_size), read_files(reader.raw(files_size))});
    }
    return reader.at_end() ? std::optional(std::move(opened)) : std::nullopt;
  } catch (const base::FormatError&) {
    return std::nullopt;
  }
}

std::vector<FolderBinary::File> FolderBinary::read_files(std::string_view bytes) {
  std::vector<File> files;
  for (base::Reader reader(bytes); !reader.at_end();) {
    const std::string_view path = reader.raw(read_short(reader));
    if (!path.starts_with('/')) throw base::FormatError("a file has no name");
    files.push_back({path.substr(1), reader.raw(read_short(reader))});
  }
  return files;
}

std::string_view FolderBinary::bitcode() const {
  const auto file = std::ranges::find(head_files_, kBitcodeFile, &File::name);
  return file != head_files_.end() ? file->content : std::string_view();
}

void FolderBinary::set_folder(std::string_view name) {
  if (!is_folder_name(name)) throw base::FormatError("that is no name of a program's folder");
  folder_ = name;
}

std::set<std::string> FolderBinary::names() const {
  std::set<std::string> names;
  for (const File& file : head_files_) names.emplace(file.name);
  for (const Kernel& kernel : kernels_) {
    for (const File& file : kernel.files) names.emplace(file.name);
  }
  return names;
}

FolderBinary::Libraries FolderBinary::libraries() const {
  Libraries libraries;
  for (const Kernel& kernel : kernels_) {
    for (const File& file : kernel.files) {
      if (is_launch_code_name(file.name)) libraries.emplace(file.name, file.content);
    }
  }
  return libraries;
}

// A file goes where its name says, whichever kernel's record holds it.
void FolderBinary::add(const LaunchCode& code) {
  for (const auto& [name, content] : code) {
    if (!is_launch_code_name(name) || content.empty())
      throw base::FormatError("it holds a file that is not launch code");
    kernels_.back().files.push_back({name, content});
  }
}

void FolderBinary::remove(const std::set<std::string>& names) {
  for (Kernel& kernel : kernels_) {
    std::erase_if(kernel.files,
                  [&](const File& file) { return names.contains(std::string(file.name)); });
  }
}

std::string FolderBinary::bytes() const {
  const auto size_of = [](const std::vector<File>& files) {
    std::size_t size = 0;
    for (const File& file : files)
      size += 2 * kShortSize + 1 + file.name.size() + file.content.size();
    return size;
  };
  base::Writer writer;
  writer.raw(start_).raw(folder_).raw(head_);
  for (const Kernel& kernel : kernels_) {
    const std::size_t files_size = size_of(kernel.files);
    writer.number(kRecordSizes + kernel.facts.size() + files_size).number(files_size);
    writer.raw(kernel.facts);
    for (const File& file : kernel.files) {
      writer.raw(as_short(1 + file.name.size())).raw("/").raw(file.name);
      writer.raw(as_short(file.content.size())).raw(file.content);
    }
  }
  return writer.take();
}

}  // namespace clkiln::pocl
