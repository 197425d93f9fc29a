#include "core/remote/prune.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "core/remote/parcel.hpp"
#include "core/remote/recordings.hpp"
#include "core/remote/transport/backend.hpp"
#include "core/remote/trust.hpp"
#include "core/store/order.hpp"
#include "os/file.hpp"

namespace clkiln::remote {
namespace {

struct SharedFile {
  base::Path path;
  os::FileInfo info;
  bool revoked = false;
};

bool is_hex(std::string_view text, std::size_t size) {
  return text.size() == size && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool is_by(std::string_view signature, const std::vector<PublicKey>& keys) {
  return signature.size() == kSignatureSize && std::ranges::count(keys, signer_of(signature)) > 0;
}

/// The entries that revoked keys signed, and the links that hold code of those.
class RevokedEntries {
 public:
  explicit RevokedEntries(const std::vector<PublicKey>& keys) : keys_(keys) {}

  void add(const store::Entry& entry) {
    if (is_by(entry.signature, keys_)) {
      revoked_.insert(entry.key.digest);
      has_object_ = has_object_ || entry.kind != key::Kind::kBuild;
      return;
    }
    std::vector<Input>& inputs = kept_[entry.key.digest];
    std::size_t next = 0;
    for (const key::Field& field : entry.key.fields) {
      if (field.name == "input") inputs.push_back({field.digest, field.digest});
      if (field.name == key::tokens_field("input", {}).name && next < inputs.size())
        inputs[next++].back() = field.digest;
    }
  }

  /// Once all are added. An input that is missing may have been one of the keys' objects too.
  std::set<base::Digest> find() {
    const auto is_kept = [&](const Input& input) {
      return (kept_.contains(input[0]) || kept_.contains(input[1])) &&
             !revoked_.contains(input[0]) && !revoked_.contains(input[1]);
    };
    for (bool more = has_object_; more;) {
      for (const auto& [key, inputs] : kept_) {
        if (!std::ranges::all_of(inputs, is_kept)) revoked_.insert(key);
      }
      more =
          std::erase_if(kept_, [&](const auto& each) { return revoked_.contains(each.first); }) > 0;
    }
    return revoked_;
  }

 private:
  using Input = std::array<base::Digest, 2>;  ///< Its key as it is written, and that of its tokens.

  const std::vector<PublicKey>& keys_;
  std::set<base::Digest> revoked_;
  std::map<base::Digest, std::vector<Input>> kept_;  ///< With the inputs of each.
  bool has_object_ = false;
};

bool holds_code_of(const store::Supplement& supplement, const std::vector<PublicKey>& keys) {
  return is_by(supplement.signature, keys) || std::ranges::any_of(keys, [&](const auto& key) {
           return supplement.sources.contains(key);
         });
}

/// Other programs name their files by digest too. A file that cannot be read goes to `stuck`.
bool holds_parcel(const base::Path& path, std::vector<base::Path>& stuck) try {
  const os::File file = os::File::open(path, os::File::Access::kRead);
  return file && file.read_at(0, kParcelFormat.magic.size()) == kParcelFormat.magic;
} catch (const os::Error&) {
  stuck.push_back(path);
  return false;
}

bool is_key_note(const base::Path& path) {
  const std::string start = base::Writer()
                                .raw(kParcelFormat.magic)
                                .number(kParcelFormat.version)
                                .number(static_cast<std::uint64_t>(Parcel::Kind::kKeyNote))
                                .take();
  return base::default_on<os::Error>([&] {
    const os::File file = os::File::open(path, os::File::Access::kRead);
    return file && file.read_at(0, start.size()) == start;
  });
}

/// Removes litter on the way.
std::vector<SharedFile> list_parcels(const base::Path& root, std::vector<base::Path>& stuck) {
  constexpr std::size_t kUniqueIdSize = 16;
  std::vector<SharedFile> files;
  for (const std::string& shard : os::list_folder(root)) {
    const auto folder = is_hex(shard, 2) ? os::file_info(root / shard) : std::nullopt;
    if (!folder || folder->type != os::FileInfo::Type::kFolder) continue;
    for (const std::string& name : os::list_folder(root / shard)) {
      const base::Path path = root / shard / name;
      const auto info = os::file_info(path);
      if (!info || info->type != os::FileInfo::Type::kFile) continue;
      if (name.starts_with(shard) && base::digest_from_hex(name)) {
        if (holds_parcel(path, stuck)) files.push_back({path, *info});
      } else if (name.ends_with(".tmp") && is_hex(base::without(name, ".tmp"), kUniqueIdSize) &&
                 base::now() - info->modified > std::chrono::hours(24) &&
                 holds_parcel(path, stuck)) {
        os::remove_file(path);
      }
    }
  }
  return files;
}

void mark_revoked(std::vector<SharedFile>& files, const std::vector<PublicKey>& keys) {
  RevokedEntries entries(keys);
  std::multimap<base::Digest, SharedFile*> by_entry;
  for (SharedFile& file : files) {
    if (file.info.size > kMaxObjectSize) continue;
    const std::string bytes = os::read_file(file.path, kMaxObjectSize).value_or("");
    // No host uses one that is malformed.
    base::error_from<base::Error>([&] {
      const Parcel parcel = decode_parcel(bytes);
      file.revoked = is_by(parcel.signature, keys);
      if (parcel.kind == Parcel::Kind::kEntry) {
        const store::Entry entry = unpack_entry(parcel);
        if (entry.conditions) return;  // Its siblings have its key, and it is no link's input.
        entries.add(entry);
        by_entry.emplace(parcel.key, &file);
      } else if (parcel.kind == Parcel::Kind::kSupplement) {
        file.revoked = holds_code_of(unpack_supplement(parcel), keys);
      }
    });
  }
  const std::set<base::Digest> revoked = entries.find();
  for (const auto& [key, file] : by_entry) file->revoked = file->revoked || revoked.contains(key);
}

bool is_recording_or_order(const store::Stored& stored) {
  return stored.item == store::Item::kRecording || stored.item == store::Item::kOrder;
}

/// Of a recording or an order.
std::string signature_of(const store::Disk& disk, const store::Stored& stored) {
  if (stored.item == store::Item::kRecording) return imported_signature(disk, stored.key);
  const auto order = store::read_order(disk, stored.key, store::Disk::Use::kNo);
  return order ? order->signature : "";
}

}  // namespace

FolderPruning prune_folder(const base::Path& root, const FolderLimits& limits) {
  FolderPruning result;
  std::vector<SharedFile> files = list_parcels(root, result.stuck);
  if (!limits.revoked.empty()) mark_revoked(files, limits.revoked);
  std::ranges::sort(files, std::greater(),
                    [](const SharedFile& file) { return file.info.modified; });
  std::uint64_t wanted = 0;
  for (const SharedFile& file : files) {
    if (file.info.modified >= limits.used_before && !file.revoked) {
      wanted += file.info.size;
      if (!limits.size || wanted <= *limits.size) continue;
    }
    const bool is_note = is_key_note(file.path);
    if (os::remove_file(file.path)) {
      result.removed.entries += is_note ? 0 : 1;
      result.removed.bytes += file.info.size;
    } else if (os::file_info(file.path)) {
      result.stuck.push_back(file.path);
    }
  }
  return result;
}

store::Removed remove_signed_by(const store::Disk& disk, const std::vector<PublicKey>& keys) {
  store::Removed removed;
  const auto remove = [&](const store::Stored& stored) {
    if (!disk.remove(stored.item, stored.key)) return;
    removed.entries += stored.item == store::Item::kEntry ? 1 : 0;
    removed.bytes += stored.size;
  };
  const std::vector<store::Stored> all = disk.list();
  RevokedEntries entries(keys);
  const auto examine = [&](const store::Stored& stored) {
    if (is_recording_or_order(stored)) {
      if (is_by(signature_of(disk, stored), keys)) remove(stored);
    } else if (stored.item == store::Item::kSupplement) {
      auto bytes = disk.read(stored.item, stored.key, store::Disk::Use::kNo);
      if (bytes && holds_code_of(store::decode_supplement(*std::move(bytes)), keys)) remove(stored);
    } else if (stored.item == store::Item::kEntry) {
      if (const auto entry = disk.read_entry(stored.key, store::Disk::Use::kNo))
        entries.add(*entry);
    }
  };
  for (const store::Stored& stored : all)  // No build uses one that is damaged.
    base::error_from<base::FormatError>([&] { examine(stored); });
  const std::set<base::Digest> revoked = entries.find();
  for (const store::Stored& stored : all) {
    if (stored.item == store::Item::kEntry && revoked.contains(stored.key)) remove(stored);
  }
  return removed;
}

}  // namespace clkiln::remote
