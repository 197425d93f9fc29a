// Reading the files that NVRTC includes.
#pragma once

#include <optional>
#include <string>

#include "base/digest.hpp"
#include "os/file.hpp"

namespace clkiln::nvrtc {

inline constexpr std::size_t kMaxHeaderSize = std::size_t{256} << 20;

struct Header {
  os::FileInfo info;
  base::Digest digest{};
  std::string text;  ///< Only from `read_header`.
};

/// Whether nothing has been written to the file between two looks, and it is the same file.
bool is_untouched(const os::FileInfo& before, const os::FileInfo& after);

/// Any write after the return shows in the file's `info`; for that it may wait a moment. Nothing
/// for an absent path or a folder, which NVRTC passes over alike. Throws key::Bypass for any other
/// kind of file, and os::Error.
std::optional<Header> read_header(const std::string& path);

/// The same with no wait and no text. A process reads a file only once while that is untouched.
std::optional<Header> digest_header(const std::string& path);

/// As debug information has them, its time in seconds and its size. Empty if there is no file.
std::string date_of(const std::optional<os::FileInfo>& file);

}  // namespace clkiln::nvrtc
