#include "cli/run/run_journal.hpp"

#include "base/text.hpp"
#include "core/store/event_log.hpp"
#include "os/host.hpp"
#include "os/system.hpp"

namespace clkiln::cli {

RunJournal::RunJournal(std::string_view option, const settings::Settings& settings)
    : option_(option), outer_(os::get_variable(store::kRunJournalVariable)) {
  std::vector<base::Path> places = {os::temporary_folder(), os::memory_folder()};
  if (const store::Folder cache(settings.dir, false); cache.writable())
    places.push_back(cache.root());
  for (const base::Path& place : places) {
    const auto failure = base::error_from<os::Error>([&] {
      path_ = folder_.emplace(place).path() / "builds";
      os::write_file(path_, "\n");  // Not empty, so that a full file system shows now.
    });
    if (failure) continue;
    os::set_variable(store::kRunJournalVariable, path_.string());
    return;
  }
  throw base::Error(base::concat(option, " needs a folder that it can write to"),
                    base::concat("set ", os::kTemporaryVariable, " to one"));
}

store::Records RunJournal::finish() const {
  constexpr std::size_t kMostBytes = std::size_t{1} << 30;
  const std::optional<std::string> bytes = os::read_file(path_, kMostBytes);
  if (!bytes) {
    throw base::Error(base::concat(option_, ": the command removed ", path_),
                      base::concat("set ", os::kTemporaryVariable, " to another folder"));
  }
  if (outer_ && os::file_info(*outer_))
    os::File::open(*outer_, os::File::Access::kAppend).write(*bytes);
  return store::decode_records(*bytes);
}

}  // namespace clkiln::cli
