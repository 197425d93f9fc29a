#include "os/file.hpp"

#include <algorithm>
#include <bit>

#include "base/bytes.hpp"
#include "os/host.hpp"
#include "os/name_watch.hpp"
#include "os/patience.hpp"
#include "os/windows/calls.hpp"

namespace clkiln::os {
namespace {

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr DWORD kToExamine = FILE_READ_ATTRIBUTES | READ_CONTROL;
constexpr std::size_t kMostAtOnce = std::size_t{16} << 20;

bool means_absent(DWORD error) {
  constexpr auto kErrors = std::to_array<DWORD>(
      {ERROR_FILE_NOT_FOUND, ERROR_PATH_NOT_FOUND, ERROR_INVALID_NAME, ERROR_BAD_PATHNAME,
       ERROR_DIRECTORY, ERROR_FILENAME_EXCED_RANGE, ERROR_INVALID_DRIVE, ERROR_NOT_READY,
       ERROR_BAD_NETPATH, ERROR_BAD_NET_NAME});
  return std::ranges::count(kErrors, error) > 0;
}

/// A deleted file may keep its name while it is open, and is then refused with "access denied".
/// Here it is not found, like any other that has gone.
HANDLE open_handle(const std::wstring& name, DWORD access, SECURITY_ATTRIBUTES* attributes,
                   DWORD creation, DWORD flags) {
  constexpr DWORD kDeletePending = 0xC0000056;
  static const auto last_status = core_function<DWORD>("RtlGetLastNtStatus");
  HANDLE file = CreateFileW(name.c_str(), access, kShareAll, attributes, creation, flags, nullptr);
  if (file == INVALID_HANDLE_VALUE && GetLastError() == ERROR_ACCESS_DENIED &&
      last_status() == kDeletePending) {
    SetLastError(ERROR_FILE_NOT_FOUND);
  }
  return file;
}

std::uint64_t whole_number(DWORD high, DWORD low) {
  return std::uint64_t{high} << 32U | low;
}

base::Time time_from(const FILETIME& time) {
  // In steps of 100 ns from 1601. Nanoseconds in 64 bits reach less far.
  constexpr std::int64_t kStart1970 = 116'444'736'000'000'000;
  constexpr std::int64_t kFarthest = base::Duration::max().count() / 200;
  const auto steps =
      static_cast<std::int64_t>(whole_number(time.dwHighDateTime, time.dwLowDateTime));
  return base::Time(base::Duration(100 * std::clamp(steps - kStart1970, -kFarthest, kFarthest)));
}

FileInfo examine(HANDLE file, const Path& path) {
  FileInfo info;
  if (GetFileType(file) != FILE_TYPE_DISK) return info;
  BY_HANDLE_FILE_INFORMATION status{};
  if (GetFileInformationByHandle(file, &status) == 0) fail("examine", path);
  const bool is_folder = (status.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  info.type = is_folder ? FileInfo::Type::kFolder : FileInfo::Type::kFile;
  info.size = whole_number(status.nFileSizeHigh, status.nFileSizeLow);
  info.modified = info.changed = time_from(status.ftLastWriteTime);
  if (FILE_BASIC_INFO times{};
      GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times) != 0) {
    info.changed = time_from(std::bit_cast<FILETIME>(times.ChangeTime));
  }
  info.id = {status.dwVolumeSerialNumber,
             whole_number(status.nFileIndexHigh, status.nFileIndexLow)};
  if (FILE_ID_INFO wide{};
      GetFileInformationByHandleEx(file, FileIdInfo, &wide, sizeof wide) != 0) {
    base::Reader number({reinterpret_cast<const char*>(&wide.FileId), sizeof wide.FileId});
    info.id.second = number.number();  // On ReFS it has 128 bits.
    info.id.first = wide.VolumeSerialNumber ^ number.number();
  }
  judge_access_to(file, info);
  return info;
}

struct Opening {
  DWORD access;
  DWORD creation;
  DWORD flags;
};

Opening opening_for(File::Access access) {
  constexpr DWORD kToAppend = FILE_APPEND_DATA | SYNCHRONIZE | kToExamine;
  switch (access) {
    case File::Access::kRead:
      return {GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS};
    case File::Access::kUpdate:
      return {GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT};
    case File::Access::kAppend:
      return {kToAppend, OPEN_ALWAYS, 0};
    case File::Access::kAppendHere:
      return {kToAppend, OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT};
    case File::Access::kCreate:
      break;
  }
  return {GENERIC_WRITE | kToExamine, CREATE_NEW, 0};
}

OVERLAPPED at_offset(std::uint64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32U);
  return place;
}

void write_pieces(HANDLE file, const Path& path, std::string_view bytes,
                  std::optional<std::uint64_t> offset) {
  for (std::size_t done = 0; done < bytes.size();) {
    OVERLAPPED place = at_offset(offset.value_or(0) + done);
    const auto size = static_cast<DWORD>(std::min(bytes.size() - done, kMostAtOnce));
    DWORD written = 0;
    if (WriteFile(file, &bytes[done], size, &written, offset ? &place : nullptr) == 0) {
      fail("write", path);
    }
    if (written == 0) fail("write", path, ERROR_WRITE_FAULT);
    done += written;
  }
}

bool move_file(const Path& from, const Path& to) {
  return MoveFileExW(system_path(from).c_str(), system_path(to).c_str(),
                     MOVEFILE_REPLACE_EXISTING) != 0;
}

/// A file that is open cannot be replaced, but it can be renamed.
bool replace_open_file(const Path& from, const Path& to) {
  const DWORD attributes = GetFileAttributesW(system_path(to).c_str());
  if ((attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY)) != 0) return false;
  const Path aside = rename_aside(to, base::parent_of(from));
  if (aside.empty()) return false;
  const bool replaced = move_file(from, to);
  if (replaced || !move_file(aside, to)) remove_file(aside);
  return replaced;
}

}  // namespace

Handle open_existing(const Path& path, DWORD access) {
  const std::wstring name = system_path(path);
  HANDLE file = open_handle(name, access, nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  return Handle(file == INVALID_HANDLE_VALUE ? nullptr : file);
}

Path rename_aside(const Path& path, const Path& folder) {
  const Path aside = folder / (unique_id() + ".tmp");
  return move_file(path, aside) ? aside : Path();
}

File::~File() {
  if (native_ >= 0) CloseHandle(as_handle(native_));
}

File File::open(const Path& path, Access access, Readers readers) {
  const Opening opening = opening_for(access);
  const std::wstring name = system_path(path);
  File file;
  file.path_ = path;
  file.native_ = reinterpret_cast<Native>(
      open_handle(name, opening.access, access == Access::kRead ? nullptr : attributes_for(readers),
                  opening.creation, opening.flags));
  if (!file && !means_absent(GetLastError())) fail("open", path);
  return file;
}

void File::close() {
  if (CloseHandle(as_handle(abandon())) == 0) fail("write", path_);
}

FileInfo File::info() const {
  return examine(as_handle(native_), path_);
}

std::size_t File::read_some(std::uint64_t offset, char* into, std::size_t size) const {
  OVERLAPPED place = at_offset(offset);
  const auto most = static_cast<DWORD>(std::min(size, kMostAtOnce));
  DWORD count = 0;
  if (ReadFile(as_handle(native_), into, most, &count, &place) == 0 &&
      GetLastError() != ERROR_HANDLE_EOF) {
    fail("read", path_);
  }
  return count;
}

void File::write(std::string_view bytes) const {
  write_pieces(as_handle(native_), path_, bytes, std::nullopt);
}

void File::write_at(std::uint64_t offset, std::string_view bytes) const {
  write_pieces(as_handle(native_), path_, bytes, offset);
}

void File::touch() const noexcept {
  // The system's own "now" is a clock tick coarse, which would tie files that were used in turn.
  FILETIME now{};
  GetSystemTimePreciseAsFileTime(&now);
  if (SetFileTime(as_handle(native_), nullptr, nullptr, &now) != 0) return;
  HANDLE writable = ReOpenFile(as_handle(native_), FILE_WRITE_ATTRIBUTES, kShareAll, 0);
  if (writable != INVALID_HANDLE_VALUE) SetFileTime(Handle(writable).get(), nullptr, nullptr, &now);
}

std::optional<FileInfo> file_info(const Path& path) {
  if (is_device(path)) return FileInfo{};  // Even opening it may disturb it.
  const Handle file = open_existing(path, kToExamine);
  if (file) return examine(file.get(), path);
  if (means_absent(GetLastError())) return std::nullopt;
  fail("examine", path);
}

bool remove_file(const Path& path) noexcept try {
  return DeleteFileW(system_path(path).c_str()) != 0;
} catch (const std::bad_alloc&) {
  return false;
}

void rename_file(const Path& from, const Path& to) {
  using namespace std::chrono_literals;
  // A virus scanner or an indexer may hold either file for a moment, and a reader soon lets go.
  const Patience waiting(200ms);
  while (!move_file(from, to)) {
    const DWORD error = GetLastError();
    const bool is_in_use = error == ERROR_ACCESS_DENIED || error == ERROR_SHARING_VIOLATION;
    if (is_in_use && waiting.left() < 190ms && replace_open_file(from, to)) return;
    if (!is_in_use || !waiting.pause()) fail("write", to, error);
  }
}

void remove_tree(const Path& path) {
  if (remove_file(path)) return;
  try {
    if (!is_symbolic_link(path)) {
      for (const std::string& name : list_folder(path)) remove_tree(path / name);
    }
  } catch (const Error&) {
    // It stays.
  }
  RemoveDirectoryW(system_path(path).c_str());
}

void make_folders(const Path& path, Readers readers) {
  const std::wstring name = system_path(path);
  const auto create = [&] {
    const DWORD error =
        CreateDirectoryW(name.c_str(), attributes_for(readers)) != 0 ? 0 : GetLastError();
    // A drive's root is refused, not reported as present.
    return error == 0 || GetFileAttributesW(name.c_str()) != INVALID_FILE_ATTRIBUTES ? 0 : error;
  };
  DWORD error = create();
  const Path parent = base::parent_of(path);
  if (error == ERROR_PATH_NOT_FOUND && parent != path && parent.has_relative_path()) {
    make_folders(parent, readers);
    error = create();
  }
  if (error != 0) fail("create", path, error);
}

std::vector<std::string> list_folder(const Path& path) {
  WIN32_FIND_DATAW item{};
  const std::wstring pattern = system_path(path / "*");
  HANDLE search = FindFirstFileExW(pattern.c_str(), FindExInfoBasic, &item, FindExSearchNameMatch,
                                   nullptr, FIND_FIRST_EX_LARGE_FETCH);
  if (search == INVALID_HANDLE_VALUE && means_absent(GetLastError())) return {};
  if (search == INVALID_HANDLE_VALUE) fail("list", path);
  const std::unique_ptr<void, decltype(&FindClose)> owned(search, FindClose);
  std::vector<std::string> names;
  do {
    std::string name = narrow(item.cFileName);
    if (name != "." && name != "..") names.push_back(std::move(name));
  } while (FindNextFileW(search, &item) != 0);
  return names;
}

std::optional<std::uint64_t> free_bytes(const Path& path) {
  ULARGE_INTEGER available{};
  if (GetDiskFreeSpaceExW(system_path(path / "").c_str(), &available, nullptr, nullptr) == 0) {
    return std::nullopt;
  }
  return available.QuadPart;
}

std::optional<std::uint64_t> free_files(const Path& /*path*/) {
  return std::nullopt;
}

// Windows gives a new file the time of one that had its name a moment ago.
std::optional<base::Time> creation_time(const Path& /*path*/) {
  return std::nullopt;
}

std::string other_owner(const Path& /*path*/) {
  return "";
}

// A junction too.
bool is_symbolic_link(const Path& path) {
  const DWORD attributes = GetFileAttributesW(system_path(path).c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0;
}

Path link_target(const Path& path) {
  return real_path(path);  // No name is watched here, so the steps between do not matter.
}

bool can_write(const Path& path) {
  return open_existing(path, FILE_WRITE_DATA) != nullptr;  // For a folder, the right to add a file.
}

bool can_execute(const Path& path) {
  const DWORD attributes = GetFileAttributesW(system_path(path).c_str());
  return (attributes & FILE_ATTRIBUTE_DIRECTORY) == 0;  // A failure sets every bit.
}

// No drive forbids running code.
bool can_hold_code(const Path& path) {
  return GetFileAttributesW(system_path(path).c_str()) != INVALID_FILE_ATTRIBUTES;
}

bool Error::means_no_room() const {
  constexpr DWORD kOverQuota = 1295;  // ERROR_DISK_QUOTA_EXCEEDED, which MinGW lacks.
  return code_ == code_of(ERROR_DISK_FULL) || code_ == code_of(ERROR_HANDLE_DISK_FULL) ||
         code_ == code_of(kOverQuota);
}

NameWatch::~NameWatch() {}

bool NameWatch::add(const Path& /*folder*/, const std::set<std::string>& /*names*/) {
  return false;
}

bool NameWatch::saw_change(const std::set<std::string>& /*anywhere*/) {
  return false;
}

}  // namespace clkiln::os
