#include "opencl/drivers/pocl/launch_time.hpp"

#include "base/bytes.hpp"
#include "os/file.hpp"

namespace clkiln::pocl {
namespace {

constexpr std::string_view kLaunchTimeMagic = "CLKILN-L";
/// A longer one is more likely that of a folder which was there before.
constexpr base::Duration kLongestLaunchTime = std::chrono::minutes(1);

}  // namespace

// Launches do not pass through clkiln. But the driver makes a library's folder when it has
// optimized the kernel, and the rest is what counts: a third of the whole, or more.
std::string with_launch_time(std::string library, const base::Path& path) {
  const std::optional<base::Time> begun = os::creation_time(path.parent_path());
  const std::optional<os::FileInfo> file = os::file_info(path);
  const base::Duration time = begun && file ? file->modified - *begun : base::Duration();
  if (time.count() <= 0 || time > kLongestLaunchTime) return library;
  return library + base::Writer().raw(kLaunchTimeMagic).number(time.count()).take();
}

base::Duration launch_time_of(const base::Path& path) {
  constexpr std::size_t kSize = 16;
  const os::File file = os::File::open(path, os::File::Access::kRead);
  if (!file || file.info().size < kSize) return {};
  const std::string end = file.read_at(file.info().size - kSize, kSize);
  if (end.size() != kSize || !end.starts_with(kLaunchTimeMagic)) return {};
  const std::uint64_t time =
      base::Reader(std::string_view(end).substr(kLaunchTimeMagic.size())).number();
  return base::Duration(std::min<std::uint64_t>(time, kLongestLaunchTime.count()));
}

}  // namespace clkiln::pocl
