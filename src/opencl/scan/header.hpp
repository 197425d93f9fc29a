// A header's content with all that follows from it. An application's programs share their headers,
// so that is worked out once in a process. The file itself is read for every scan.
#pragma once

#include <map>
#include <string>

#include "base/digest.hpp"
#include "opencl/scan/directives.hpp"
#include "os/file.hpp"

namespace clkiln::scan {

/// One file, however many paths lead to it: that is what #pragma once goes by.
struct Header {
  explicit Header(std::string bytes)
      : content(std::move(bytes)), digest(base::digest_of(content)), text(content) {}

  std::string content;
  base::Digest digest;
  SourceText text;
};

using HeaderFiles = std::map<os::FileInfo::Id, Header>;

/// Adds a file that has just been read. Throws Bypass.
const Header& add_header(HeaderFiles& files, const os::FileInfo::Id& id, std::string&& content);

/// Takes the headers, as far as there is room for them.
void keep_for_next_scan(HeaderFiles& files) noexcept;

}  // namespace clkiln::scan
