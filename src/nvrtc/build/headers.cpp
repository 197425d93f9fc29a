#include "nvrtc/build/headers.hpp"

#include <map>
#include <mutex>

#include "base/once.hpp"
#include "base/text.hpp"
#include "core/key/bypass.hpp"
#include "os/mutex.hpp"

namespace clkiln::nvrtc {
namespace {

/// How much longer a write could leave the file's time as it is. Where times are whole seconds, as
/// on Lustre, that is up to a second, and elsewhere a tick of the kernel's clock.
base::Duration time_to_settle(const os::FileInfo& info) {
  using namespace std::chrono_literals;
  const bool is_coarse = info.changed == std::chrono::floor<std::chrono::seconds>(info.changed);
  return (is_coarse ? 1010ms : 10ms) - base::age_of(info.changed);
}

class KnownDigests {
 public:
  std::optional<base::Digest> find(const os::FileInfo& info) {
    const std::lock_guard lock(mutex_);
    const auto known = headers_.find(info.id);
    if (known == headers_.end() || !is_untouched(known->second.info, info)) return std::nullopt;
    return known->second.digest;
  }

  void add(const Header& header) {
    constexpr std::size_t kMost = 100'000;
    const std::lock_guard lock(mutex_);
    if (headers_.size() == kMost) headers_.clear();
    headers_[header.info.id] = {header.info, header.digest};
  }

 private:
  os::Mutex mutex_;
  std::map<os::FileInfo::Id, Header> headers_;
};

enum class Wanted { kDigest, kText };

// It goes by the open file: only opening makes a network file system look for another host's write.
std::optional<Header> look_at_header(const std::string& path, Wanted wanted) {
  KnownDigests& known = base::made_once([] { return KnownDigests(); });
  const os::File file = os::File::open(path, os::File::Access::kRead);
  if (!file) return std::nullopt;
  Header header{file.info()};
  if (header.info.type == os::FileInfo::Type::kFolder) return std::nullopt;
  if (header.info.type != os::FileInfo::Type::kFile)
    throw key::Bypass(key::Reason::kUnreadableInclude, path + " is not a regular file");
  if (header.info.size > kMaxHeaderSize)
    throw key::Bypass(key::Reason::kTooLarge, path + " is larger than 256 MiB");
  const std::optional<base::Digest> digest = known.find(header.info);
  if (digest && wanted == Wanted::kDigest) return Header{header.info, *digest};

  const base::Duration unsettled = time_to_settle(header.info);
  if (unsettled.count() > 0 && wanted == Wanted::kText) base::sleep_for(unsettled);
  std::string text = file.read_all(kMaxHeaderSize, header.info);
  header.digest = digest ? *digest : base::digest_of(text);
  if (unsettled.count() <= 0) known.add(header);
  if (wanted == Wanted::kText) header.text = std::move(text);
  return header;
}

}  // namespace

bool is_untouched(const os::FileInfo& before, const os::FileInfo& after) {
  return before.id == after.id && before.size == after.size && before.changed == after.changed &&
         before.modified == after.modified;
}

std::optional<Header> read_header(const std::string& path) {
  return look_at_header(path, Wanted::kText);
}

std::optional<Header> digest_header(const std::string& path) {
  return look_at_header(path, Wanted::kDigest);
}

std::string date_of(const std::optional<os::FileInfo>& file) {
  if (!file) return "";
  const auto seconds = std::chrono::floor<std::chrono::seconds>(file->modified.time_since_epoch());
  return base::concat(std::to_string(seconds.count()), " ", std::to_string(file->size));
}

}  // namespace clkiln::nvrtc
