#include "cli/obstacles.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/output.hpp"
#include "core/remote/transport/address.hpp"
#include "core/store/disk.hpp"
#include "os/file.hpp"
#include "os/system.hpp"

namespace clkiln::cli {
namespace {

/// A full file system that holds entries is no obstacle: they hit, or make room.
bool has_no_room(const store::Folder& folder) {
  constexpr std::uint64_t kLeast = 8 << 10;
  return os::free_bytes(folder.root()).value_or(kLeast) < kLeast &&
         store::Disk(folder, 0).list().empty();
}

bool only_reads_remotes(const settings::Settings& settings) {
  const auto usable = remote::parse_addresses(settings.remote, os::current_environment()).usable;
  const bool has_key = !settings.signing_key.empty() || settings.trust_remote;
  return os::kHasHelper && !usable.empty() &&
         (!has_key || std::ranges::all_of(usable, &remote::Address::read_only));
}

}  // namespace

std::optional<base::Error> mistaken_max_size(const settings::LoadedSettings& settings) {
  constexpr std::uint64_t kLeastOfUse = 10'000;
  const std::uint64_t size = settings.values.max_size;
  if (size == 0 || size >= kLeastOfUse) return std::nullopt;
  return base::Error(base::concat("max_size is only ", counted(size, "byte", "bytes"), " (",
                                  settings.origin_of("max_size"), ")"),
                     "a number with no unit counts bytes, so write 5G or 500M");
}

std::optional<base::Error> obstacle_to_caching(const settings::LoadedSettings& settings) {
  const settings::Settings& values = settings.values;
  if (values.mode == settings::Mode::kOff) {
    // A flag or a variable was given for this command. A line in a file is easily forgotten.
    const std::string source = settings.origin_of("mode");
    if (source == "--mode" || source == "CLKILN_MODE") return std::nullopt;
    return base::Error(base::concat("nothing is cached: mode is off (", source, ")"),
                       "run clkiln config mode on");
  }
  const bool stores = writes_entries(values.mode);
  const store::Folder folder(values.dir, stores);
  if (!stores && (folder.readable() || !values.remote.empty())) return std::nullopt;
  // As in a container image: it only reads a remote, and needs no folder for that.
  if (folder.problem() && !folder.readable() && only_reads_remotes(values)) return std::nullopt;
  if (const auto& problem = folder.problem()) {
    return problem->about(folder.readable() ? "nothing new is cached: " : "nothing is cached: ");
  }
  if (!stores) {
    return base::Error(
        base::concat("nothing is cached: mode is read-only, and ", values.dir, " holds no cache"),
        "set dir to one that does, or mode to on");
  }
  if (const auto mistake = mistaken_max_size(settings))
    return mistake->about("next to nothing is cached: ");
  if (has_no_room(folder)) {
    return base::Error(
        base::concat("nothing is cached: the file system of ", values.dir, " is full"),
        "free some space, or set dir to another folder");
  }
  return std::nullopt;
}

}  // namespace clkiln::cli
