#include <limits>

#include "cli/cache_folder.hpp"
#include "cli/commands.hpp"
#include "cli/upkeep/removal.hpp"
#include "core/remote/prune.hpp"
#include "core/remote/transport/address.hpp"
#include "os/file.hpp"
#include "settings/values.hpp"

namespace clkiln::cli {
namespace {

base::Time oldest_use_to_keep(const Invocation& invocation) {
  if (!invocation.has("--older-than")) return {};
  const std::string age = invocation.value("--older-than");
  // Elsewhere a bare number is seconds. Whoever writes 30 here means days, and would lose all.
  if (base::trim(age) != "0" && age.find_first_not_of("0123456789. ") == std::string::npos) {
    throw UsageError(base::concat("--older-than: \"", age, "\" has no unit; write 12h or 30d"));
  }
  if (const auto duration = settings::as_duration(age)) return base::now() - *duration;
  throw UsageError(
      base::concat("--older-than: \"", age, "\" is not a duration; write 30s, 12h or 7d"));
}

std::vector<remote::PublicKey> revoked_keys(const Invocation& invocation) {
  constexpr std::size_t kMaxSize = 4 << 20;
  if (!invocation.has("--signed-by")) return {};
  std::vector<remote::PublicKey> keys;
  for (const std::string& path : invocation.options.find("--signed-by")->second) {
    const std::string advice = "name the .pub file of the key to revoke";
    const std::optional<std::string> text = os::read_file(path, kMaxSize);
    if (!text) throw base::Error("--signed-by: there is no such file", advice);
    const remote::PublicKeys parsed = remote::parse_public_keys(*text);
    if (!parsed.problems.empty()) throw parsed.problems.front().about("--signed-by: ");
    if (parsed.keys.empty()) throw base::Error("--signed-by: it holds no key", advice);
    keys.insert(keys.end(), parsed.keys.begin(), parsed.keys.end());
  }
  return keys;
}

base::Path shared_folder(const std::string& operand) {
  const bool is_url = base::contains(operand, "://");
  if (is_url && !base::lower(operand).starts_with("file:")) {
    throw UsageError("only a remote that is a folder can be pruned",
                     "give a server an expiry or a lifecycle rule");
  }
  base::Path root = is_url ? remote::parse_address(operand, {}).location : operand;
  const std::optional<os::FileInfo> info = os::file_info(root);
  if (!info || info->type != os::FileInfo::Type::kFolder) {
    throw base::Error(base::concat(root, " is not a folder"), "mount it, or correct the path");
  }
  return root;
}

int prune_shared_folder(const Invocation& invocation) {
  remote::FolderLimits limits{{}, oldest_use_to_keep(invocation), revoked_keys(invocation)};
  // The variable and the file give the size of this host's own cache.
  const bool has_size = invocation.settings.origin_of("max_size") == "--max-size";
  if (!has_size && !invocation.has("--older-than") && limits.revoked.empty()) {
    throw UsageError("nothing says what to remove from the folder",
                     "give --max-size, --older-than or --signed-by");
  }
  const std::uint64_t size = invocation.settings.values.max_size;
  if (has_size && size != 0) limits.size = size;
  const auto [removed, stuck] = remote::prune_folder(shared_folder(invocation.operands[0]), limits);
  print_removal(invocation, removed);
  if (stuck.empty()) return kSuccess;
  throw base::Error(base::concat(counted(stuck.size(), "file", "files"),
                                 " could not be removed, such as ", stuck.front()),
                    "run this as a user who may write to the folder");
}

int prune_cache(const Invocation& invocation) {
  if (!invocation.operands.empty()) return prune_shared_folder(invocation);
  const std::vector<remote::PublicKey> revoked = revoked_keys(invocation);
  const settings::Settings& settings = invocation.settings.values;
  const base::Time used_before = oldest_use_to_keep(invocation);
  const store::Disk disk = cache_to_change(settings);
  store::Removed removed;
  if (disk.folder().writable()) {
    constexpr auto kNoLimit = std::numeric_limits<std::uint64_t>::max();
    if (!revoked.empty()) removed = remote::remove_signed_by(disk, revoked);
    const store::Removed old =
        disk.prune(settings.max_size == 0 ? kNoLimit : settings.max_size, used_before);
    removed = {removed.entries + old.entries, removed.bytes + old.bytes};
    disk.folder().remove_litter();
  }
  print_removal(invocation, removed);
  return kSuccess;
}

}  // namespace

Command prune_command() {
  return {.name = "prune",
          .summary = "Shrink the cache to a size, or remove what is old",
          .description =
              "Removes the least recently used entries until the cache is within "
              "max_size, and what crashed processes left behind. Give --max-size to go "
              "lower this once. Builds evict by themselves, so this is never required. With FOLDER "
              "it prunes that shared folder instead, by the flags alone.",
          .examples = {"clkiln prune --max-size 500M", "clkiln prune --older-than 30d",
                       "clkiln prune --signed-by lost.key.pub /shared/kiln"},
          .operands = {"FOLDER", 0, 1},
          .options = {{.name = "--older-than",
                       .value_name = "DURATION",
                       .help = "Also remove entries that have not been used for this long"},
                      {.name = "--signed-by",
                       .value_name = "FILE",
                       .help = "Also remove what the public keys in this file signed"},
                      json_option()},
          .run = prune_cache,
          .is_local = true};
}

}  // namespace clkiln::cli
