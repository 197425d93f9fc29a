#include "os/file.hpp"

#include <algorithm>
#include <system_error>

#include "base/text.hpp"
#include "os/host.hpp"

namespace clkiln::os {
namespace {

[[noreturn]] void refuse(std::string_view action, const Path& path, std::errc reason) {
  throw Error(base::concat("cannot ", action, " ", path), std::make_error_code(reason));
}

Path temporary_name(const Path& folder) {
  return folder / (unique_id() + ".tmp");
}

const Path& replaceable(const Path& path) {
  if (const auto present = file_info(path); present && present->type != FileInfo::Type::kFile) {
    refuse("replace", base::concat(path, ", which is no file"), std::errc::invalid_argument);
  }
  return path;
}

}  // namespace

File& File::operator=(File&& other) noexcept {
  std::swap(native_, other.native_);
  std::swap(path_, other.path_);
  return *this;
}

std::string File::read_at(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  std::size_t done = 0;
  for (std::size_t count = 1; done < size && count > 0; done += count)
    count = read_some(offset + done, &bytes[done], size - done);
  bytes.resize(done);
  return bytes;
}

std::string File::read_all(std::size_t limit, const FileInfo& status) const {
  if (status.type == FileInfo::Type::kFolder) refuse("read", path_, std::errc::is_a_directory);
  if (status.type != FileInfo::Type::kFile) {
    refuse("read", base::concat(path_, ", which is no file"), std::errc::invalid_argument);
  }
  if (status.size > limit) refuse("read", path_, std::errc::file_too_large);
  constexpr std::size_t kForUnknownSize = 8192;
  std::size_t asked = status.size == 0 ? kForUnknownSize : status.size + 1;
  std::string bytes = read_at(0, asked);
  // It may grow, or have no size, as in /proc.
  while (bytes.size() == asked && bytes.size() <= limit) {
    const std::size_t more = std::max(asked, kForUnknownSize);
    bytes += read_at(asked, more);
    asked += more;
  }
  if (bytes.size() > limit) refuse("read", path_, std::errc::file_too_large);
  return bytes;
}

Path working_folder() {
  std::error_code ignored;
  return std::filesystem::current_path(ignored);
}

bool try_working_folder(const Path& path) {
  std::error_code code;
  std::filesystem::current_path(path, code);
  return !code;
}

void set_working_folder(const Path& path) {
  std::error_code code;
  std::filesystem::current_path(path, code);
  if (code) throw Error(base::concat("cannot enter ", path), code);
}

void remove_folder_if_empty(const Path& path) {
  std::error_code ignored;
  if (is_directory(symlink_status(path, ignored))) std::filesystem::remove(path, ignored);
}

File create_with_folders(const Path& path, File::Access access, Readers readers) {
  File file = File::open(path, access, readers);
  if (file) return file;
  make_folders(base::parent_of(path), readers);
  file = File::open(path, access, readers);
  if (!file) refuse("create", path, std::errc::no_such_file_or_directory);
  return file;
}

std::optional<std::string> read_file(const Path& path, std::size_t limit) {
  const File file = File::open(path, File::Access::kRead);
  if (!file) return std::nullopt;
  return file.read_all(limit);
}

std::string read_if_readable(const Path& path, std::size_t limit) {
  return base::default_on<Error>([&] { return read_file(path, limit).value_or(""); });
}

NewFile::NewFile(Path path, const Path& scratch, Readers readers)
    : path_(std::move(path)), temporary_(temporary_name(scratch)), readers_(readers) {
  try {
    file_ = create_with_folders(temporary_, File::Access::kCreate, readers);
  } catch (const Error& error) {
    throw Error(base::concat("cannot create ", path_), error.code());
  }
  file_.path_ = path_;  // For messages: the temporary name means nothing to the user.
}

NewFile::NewFile(const Path& path, Readers readers)
    : NewFile(replaceable(path), base::parent_of(path), readers) {}

NewFile::~NewFile() {
  if (!temporary_.empty()) remove_file(temporary_);
}

void NewFile::commit() {
  file_.touch();
  file_.close();
  const Path folder = base::parent_of(path_);
  if (!file_info(folder)) make_folders(folder, readers_);
  rename_file(temporary_, path_);
  temporary_.clear();
}

void write_file(const Path& path, std::string_view bytes, const Path& scratch) {
  NewFile file(path, scratch.empty() ? base::parent_of(path) : scratch, Readers::kOwner);
  file.write(bytes);
  file.commit();
}

ScratchFolder::ScratchFolder(const Path& parent) : TreeRemoval(temporary_name(parent)) {
  make_folders(path());
}

}  // namespace clkiln::os
