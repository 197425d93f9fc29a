// What the Windows sources share around their system calls.
#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "os/file.hpp"

namespace clkiln::os {

/// As `errno` where there is one for it: the system's own message may be in any code page.
std::error_code code_of(DWORD error);

template <class Subject>
[[noreturn]] void fail(std::string_view action, const Subject& subject,
                       DWORD error = GetLastError()) {
  throw Error(base::concat("cannot ", action, " ", subject), code_of(error));
}

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, HandleCloser>;

inline HANDLE as_handle(Native native) {
  return reinterpret_cast<HANDLE>(native);  // NOLINT(performance-no-int-to-ptr)
}

/// A function of ntdll.dll that takes nothing. No import library is asked of the archive's users.
template <class Result>
auto core_function(const char* name) noexcept {
  void* address = reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"ntdll.dll"), name));
  return reinterpret_cast<Result(WINAPI*)()>(address);
}

/// Both put U+FFFD for what is malformed.
std::wstring widen(std::string_view text, UINT code_page = CP_UTF8);
std::string narrow(std::wstring_view text);
bool is_valid_in(UINT code_page, std::string_view text);

/// For a call `fill(buffer, size)` that gives the length of its text, or no less than `size` if
/// that is too small. Empty if it fails.
template <class Fill>
std::wstring filled_text(Fill fill) {
  std::wstring text(MAX_PATH, L'\0');
  for (;;) {
    const std::size_t length = fill(text.data(), static_cast<DWORD>(text.size()));
    const bool fits = length < text.size();
    text.resize(fits ? length : 2 * length);
    if (fits) return text;
  }
}

/// Absolute, and with ".", ".." and the dots and spaces at its end gone, as the system reads it.
std::wstring full_path(const Path& path);
/// What to hand to the system, so that a long path works too.
std::wstring system_path(const Path& path);
/// Such as NUL, a pipe, or AUX.h in any folder.
bool is_device(const Path& path);

/// Opens a file or a folder that exists, and leaves others free to do anything with it. Null if
/// that fails.
Handle open_existing(const Path& path, DWORD access);

/// Gives a file, which others may have open, a temporary name in `folder`. Empty if that fails.
Path rename_aside(const Path& path, const Path& folder);

Path system_folder();
Path module_path(HMODULE module);

// Who may do what with a file, in the terms of FileInfo and Readers.

/// Sets `trusted`, `anyone_reads` and `anyone_writes`. Trusted are this user, the administrators
/// and the system.
void judge_access(PSECURITY_DESCRIPTOR descriptor, FileInfo& info);
/// A file whose descriptor cannot be read is not trusted.
void judge_access_to(HANDLE file, FileInfo& info);

/// For a new file or folder. Null where it takes its rights from its folder.
SECURITY_ATTRIBUTES* attributes_for(Readers readers);

}  // namespace clkiln::os
