#include "os/text.hpp"

#include <cstring>

#include "os/host.hpp"
#include "os/windows/calls.hpp"

#include <shellapi.h>

namespace clkiln::os {
namespace {

std::string encoded(std::wstring_view text, UINT code_page) {
  const int length = static_cast<int>(text.size());
  const auto convert = [&](char* bytes, std::size_t size) {
    return WideCharToMultiByte(code_page, 0, text.data(), length, bytes, static_cast<int>(size),
                               nullptr, nullptr);
  };
  std::string bytes(convert(nullptr, 0), '\0');
  convert(bytes.data(), bytes.size());
  return bytes;
}

bool fits_code_page(const std::wstring& text, UINT code_page) {
  return widen(encoded(text, code_page), code_page) == text;
}

HANDLE handle_of(Stream stream) {
  return GetStdHandle(stream == Stream::kOutput ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

/// A console gets characters, whatever its code page is. A file or a pipe gets UTF-8.
bool write_stream(Stream stream, std::string_view text) {
  DWORD written = 0;
  if (is_terminal(stream)) {
    const std::wstring wide = widen(text);
    return WriteConsoleW(handle_of(stream), wide.data(), static_cast<DWORD>(wide.size()), &written,
                         nullptr) != 0;
  }
  return WriteFile(handle_of(stream), text.data(), static_cast<DWORD>(text.size()), &written,
                   nullptr) != 0;
}

}  // namespace

std::wstring widen(std::string_view text, UINT code_page) {
  const int length = static_cast<int>(text.size());
  std::wstring wide(MultiByteToWideChar(code_page, 0, text.data(), length, nullptr, 0), L'\0');
  MultiByteToWideChar(code_page, 0, text.data(), length, wide.data(),
                      static_cast<int>(wide.size()));
  return wide;
}

std::string narrow(std::wstring_view text) {
  return encoded(text, CP_UTF8);
}

bool is_valid_in(UINT code_page, std::string_view text) {
  return text.empty() || MultiByteToWideChar(code_page, MB_ERR_INVALID_CHARS, text.data(),
                                             static_cast<int>(text.size()), nullptr, 0) > 0;
}

std::error_code code_of(DWORD error) {
  const std::error_code own(static_cast<int>(error), std::system_category());
  const std::error_condition usual = own.default_error_condition();
  return {usual.value(), usual.category()};
}

std::string decode_text_file(std::string bytes) {
  const bool is_big_endian = bytes.starts_with("\xfe\xff");
  if (!is_big_endian && !bytes.starts_with("\xff\xfe")) {
    const bool is_utf8 = base::byte_order_mark_size(bytes) > 0 || is_valid_in(CP_UTF8, bytes);
    return is_utf8 ? bytes : narrow(widen(bytes, CP_ACP));
  }
  for (std::size_t i = 1; is_big_endian && i < bytes.size(); i += 2)
    std::swap(bytes[i - 1], bytes[i]);
  std::wstring wide(bytes.size() / 2, L'\0');
  std::memcpy(wide.data(), bytes.data(), 2 * wide.size());
  return narrow(wide);
}

// Those that `main` gets have lost what the code page lacks.
std::vector<std::string> command_words(int /*count*/, char** /*words*/) {
  int count = 0;
  const std::unique_ptr<wchar_t*[], decltype(&LocalFree)> wide(
      CommandLineToArgvW(GetCommandLineW(), &count), LocalFree);
  std::vector<std::string> words;
  for (int i = 1; i < count; ++i) words.push_back(narrow(wide[i]));
  return words;
}

bool is_terminal(Stream stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) != 0;
}

void write_to_stdout(std::string_view text) {
  if (!write_stream(Stream::kOutput, text)) fail("write", "the output");
}

void write_to_stderr(std::string_view bytes) noexcept {
  try {
    write_stream(Stream::kErrors, bytes);
  } catch (const std::bad_alloc&) {
    // There is nowhere to say so.
  }
}

std::string encode_for_shell(std::string_view text) {
  if (is_terminal(Stream::kOutput)) return std::string(text);
  const UINT code_page = GetConsoleOutputCP() != 0 ? GetConsoleOutputCP() : GetOEMCP();
  const std::wstring wide = widen(text);
  if (fits_code_page(wide, code_page)) return encoded(wide, code_page);
  throw base::Error(base::concat("code page ", std::to_string(code_page), " cannot spell ", text),
                    "run chcp 65001 first");
}

// The loader reads variables and opens libraries in the process's code page.
std::string name_for_loader(const Path& file) {
  if (fits_code_page(file.native(), CP_ACP)) return file.string();
  const Path folder = filled_text([&](wchar_t* text, DWORD size) {
    return GetShortPathNameW(file.parent_path().c_str(), text, size);
  });
  if (!folder.empty() && fits_code_page(folder.native(), CP_ACP)) {
    return (folder / file.filename()).string();
  }
  throw base::Error(base::concat("the OpenCL loader cannot spell ", file),
                    "move clkiln to a folder whose path is in Latin letters");
}

}  // namespace clkiln::os
