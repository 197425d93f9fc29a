// Adding launch code to an entry.

#include <algorithm>
#include <string>

#include "base/text.hpp"
#include "cl/folder_binary.hpp"
#include "engine/steps.hpp"
#include "os/module.hpp"

namespace clkiln::engine {
namespace {

// The helper loads a library before it stores it, since a damaged one may crash its process. One
// that this process has loaded has passed that test.
bool add_loaded_launch_code(store::Store& store, const client::WatchedProgram& program) {
  const store::EntryPtr entry = store.cache.disk().read_entry(program.key, store::Disk::Use::kNo);
  if (!entry) return false;
  const os::LoadedLibraries libraries;
  bool has_all = true;
  add_launch_code(store, *entry, program.folder, [&](const std::string& name) {
    // The driver may spell the start of the path in another way.
    const std::string end = base::concat(cl::name_of_folder(program.folder), "/", name);
    const auto is_it = [&](const auto& each) { return each.path.generic_string().ends_with(end); };
    const base::Path file = program.folder / name;
    if (std::ranges::any_of(libraries.all(), is_it) && os::is_whole_library(file))
      return os::read_file(file, cl::kLargestLaunchCode).value_or("");
    has_all = false;
    return std::string();
  });
  return has_all;
}

}  // namespace

bool add_launch_code(store::Store& store, const store::Entry& entry, const base::Path& folder,
                     const std::function<std::string(const std::string&)>& read) {
  const std::string binary = entry.binary.unpack();
  const std::optional<cl::FolderBinary> opened = cl::FolderBinary::open(binary);
  if (!opened) return false;
  const std::set<std::string> in_entry = opened->names();
  return add_to_entry(store, entry, [&](store::Supplement& supplement) {
    cl::LaunchCode code = store::unpack_launch_code(supplement.launch_code);
    const std::size_t before = code.size();
    for (const std::string& name : cl::list_launch_code(folder)) {
      if (in_entry.contains(name) || code.contains(name) || store::is_full(code)) continue;
      std::string content = read(name);
      if (!content.empty()) code[name] = std::move(content);
    }
    supplement.launch_code = store::pack_launch_code(code);
    return code.size() > before;
  });
}

void watch_launches(const store::Store& store, const Policy& policy,
                    client::WatchedProgram program) {
  if (policy.slow_export == Policy::SlowExport::kPromptly)
    program.add_here = add_loaded_launch_code;
  client::watch_launches(store, std::move(program));
}

}  // namespace clkiln::engine
