#include <string>

#include "base/text.hpp"
#include "client/tasks.hpp"
#include "engine/steps.hpp"
#include "helper/requests.hpp"
#include "store/payloads.hpp"

namespace clkiln::helper {

std::string read_launch_code(const base::Path& file, const base::Path& scratch) {
  std::string content = os::read_file(file, cl::kLargestLaunchCode).value_or("");
  if (content.empty() && !os::file_info(file)) return content;
  // A copy, so that the bytes that are checked are those that are stored.
  const base::Path copy = scratch / (os::unique_id() + ".so");
  os::write_file(copy, content);
  try {
    check_library(copy);
  } catch (const base::Error&) {
    throw base::Error(base::concat("the driver's own cache holds a damaged file, ", file),
                      "empty that cache, or run once with mode recache");
  }
  os::remove_file(copy);
  return content;
}

void add_launch_code(Drivers& drivers, const store::PendingLaunchCode& pending) {
  const base::Path& folder = pending.folder;
  const store::EntryPtr entry =
      drivers.store().cache.disk().read_entry(pending.key, store::Disk::Use::kNo);
  if (!entry) return;
  const auto read = [&](const std::string& name) {
    return read_launch_code(folder / name, drivers.scratch());
  };
  if (!folder.empty() && engine::add_launch_code(drivers.store(), *entry, folder, read)) return;
  // What is there may be another run's work, with other remotes, or that of a worker that was ended
  // before it asked for the upload.
  if (entry->compiled_here || (entry->supplement && entry->supplement->compiled_here))
    client::queue_upload(drivers.store(), *entry);
}

}  // namespace clkiln::helper
