#include "cli/run/miss_list.hpp"

#include <algorithm>

#include "base/environment.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "cli/output.hpp"
#include "engine/helper.hpp"

namespace clkiln::cli {

MissList::MissList()
    : folder_(base::temporary_folder()), path_(base::join_path(folder_.path(), "misses")) {
  base::write_file(path_, "");
  base::set_variable(engine::kMissListVariable, path_);
}

bool MissList::report() const {
  constexpr std::size_t kMostBytes = 1 << 20;
  constexpr std::size_t kMostLines = 10;
  const base::File file = base::File::open(path_, base::File::Access::kRead);
  if (!file) {
    say(base::concat("--fail-on-miss: the command removed ", path_,
                     "; set TMPDIR to another folder"));
    return true;
  }
  const std::string text = file.read_at(0, kMostBytes);
  const std::vector<std::string_view> lines = base::split(text, "\n");
  if (lines.empty()) return false;
  std::for_each_n(lines.begin(), std::min(lines.size(), kMostLines), say);
  say(base::concat("--fail-on-miss: ", text.size() == kMostBytes ? "over " : "",
                   counted(lines.size(), "build", "builds"), " missed; clkiln explain says why"));
  return true;
}

}  // namespace clkiln::cli
