// Adding launch code to an entry.

#include <algorithm>
#include <string>

#include "cl/folder_binary.hpp"
#include "engine/steps.hpp"
#include "store/seen_files.hpp"

namespace clkiln::engine {
namespace {

bool add_seen_launch_code(store::Store& store, const client::WatchedProgram& program) {
  const store::EntryPtr entry =
      store.cache.disk().read_entry(program.build.key, store::Disk::Use::kNo);
  if (!entry) return false;
  bool has_all = true;
  add_launch_code(store, *entry, program.build.folder, [&](const std::set<std::string>&) {
    has_all = false;
    return cl::LaunchCode();
  });
  return has_all;
}

}  // namespace

bool add_launch_code(store::Store& store, const store::Entry& entry, const base::Path& folder,
                     const std::function<cl::LaunchCode(const std::set<std::string>&)>& compile) {
  const std::string binary = entry.binary.unpack();
  const std::optional<cl::FolderBinary> opened = cl::FolderBinary::open(binary);
  const cl::LaunchCode gained = store::launch_code_of(entry);
  if (!opened || store::is_full(gained)) return false;

  const std::set<std::string> in_entry = opened->names();
  const store::SeenFiles seen(store.cache.disk(), entry.key.digest, folder);
  cl::LaunchCode more;
  std::set<std::string> unseen;
  for (const std::string& name : cl::list_launch_code(folder)) {
    if (in_entry.contains(name) || gained.contains(name)) continue;
    if (gained.size() + more.size() + unseen.size() >= store::kMostLaunchFiles) break;
    if (std::string content = seen.launch_code(name, opened->bitcode()); content.empty()) {
      unseen.insert(name);
    } else {
      more[name] = std::move(content);
    }
  }
  if (!unseen.empty()) more.merge(compile(unseen));

  return !more.empty() && add_to_entry(store, entry, [&](store::Supplement& supplement) {
    cl::LaunchCode code = store::unpack_launch_code(supplement.launch_code);
    const std::size_t before = code.size();
    for (const auto& file : more) {
      if (!store::is_full(code)) code.insert(file);
    }
    supplement.launch_code = store::pack_launch_code(code);
    return code.size() > before;
  });
}

void watch_launches(const store::Store& store, const Policy& policy,
                    client::WatchedProgram program) {
  if (policy.slow_export == Policy::SlowExport::kPromptly) program.add_here = add_seen_launch_code;
  client::watch_launches(store, std::move(program));
}

}  // namespace clkiln::engine
