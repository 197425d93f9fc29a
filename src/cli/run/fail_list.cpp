#include "cli/run/fail_list.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/text.hpp"
#include "cli/output.hpp"
#include "core/store/folder.hpp"
#include "os/host.hpp"
#include "os/system.hpp"

namespace clkiln::cli {

FailList::FailList(const FailOption& option, const settings::Settings& settings) : option_(option) {
  std::vector<base::Path> places = {os::temporary_folder(), os::memory_folder()};
  if (const store::Folder cache(settings.dir, false); cache.writable()) {
    places.push_back(cache.root());
  }
  for (const base::Path& place : places) {
    try {
      path_ = folder_.emplace(place).path() / "builds";
      os::write_file(path_, "\n");  // Not empty, so that a full file system shows now.
      os::set_variable(option.variable, path_.string());
      return;
    } catch (const os::Error&) {
      continue;
    }
  }
  throw base::Error(base::concat(option.name, " needs a folder that it can write to"),
                    base::concat("set ", os::kTemporaryVariable, " to one"));
}

bool FailList::report() const {
  constexpr std::size_t kMostBytes = 1 << 20;
  constexpr std::size_t kMostLines = 10;
  const os::File file = os::File::open(path_, os::File::Access::kRead);
  if (!file) {
    say(base::concat(option_.name, ": the command removed ", path_, "; set ",
                     os::kTemporaryVariable, " to another folder"));
    return true;
  }
  const std::string text = file.read_at(0, kMostBytes);
  const std::vector<std::string_view> lines = base::split(text, "\n");
  if (lines.empty()) return false;
  std::for_each_n(lines.begin(), std::min(lines.size(), kMostLines), say);
  say(base::concat(option_.name, ": ", text.size() == kMostBytes ? "over " : "",
                   counted(lines.size(), option_.one, option_.many), "; clkiln explain says why"));
  return true;
}

}  // namespace clkiln::cli
