#include "core/remote/transport/backoff.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/digest.hpp"
#include "os/file.hpp"

namespace clkiln::remote {
namespace {

constexpr base::Format kBackoffFormat{"CLKILN-Z", 1};
constexpr std::size_t kMaxBackoffSize = 64 << 10;

std::string encode_backoff(const StoredBackoff& backoff) {
  base::Writer writer;
  writer.number(backoff.until.time_since_epoch().count()).text(backoff.cause);
  return base::seal(kBackoffFormat, writer.bytes());
}

/// A damaged note is no reason to back off.
BackoffNote::State read_backoff(const base::Path& path) {
  return base::default_on<base::Error>([&]() -> BackoffNote::State {
    const os::File file = os::File::open(path, os::File::Access::kRead);
    if (!file) return {};
    StoredBackoff stored = decode_backoff(file.read_all(kMaxBackoffSize));
    const base::Time now = base::now();
    // One that ends too late was written by a clock that was ahead.
    if (stored.until <= now || stored.until > now + kLongestBackoff) return {};
    return {stored.until - now, std::move(stored.cause)};
  });
}

}  // namespace

StoredBackoff decode_backoff(std::string_view bytes) {
  base::Reader reader(base::unseal(kBackoffFormat, bytes));
  return {base::Time(reader.duration()), std::string(reader.text())};
}

BackoffNote::BackoffNote(store::Folder folder, std::string_view name, bool heeds_others)
    : folder_(std::move(folder)),
      path_(folder_.path("rests") / base::to_hex(base::digest_of(name))),
      heeds_others_(heeds_others) {}

BackoffNote::State BackoffNote::get() const {
  if (const std::lock_guard lock(mutex_); own_.left > own_age_.elapsed()) {
    return {own_.left - own_age_.elapsed(), own_.cause};
  }
  return heeds_others_ && folder_.readable() ? read_backoff(path_) : State();
}

void BackoffNote::set(State state) {
  state.left = std::min(state.left, kLongestBackoff);
  // Without the note, other processes find out for themselves.
  base::error_from<base::Error>([&] {
    folder_.require_writable();
    folder_.write(path_, encode_backoff({base::now() + state.left, state.cause}));
    if (heeds_others_) state = {};
  });
  const std::lock_guard lock(mutex_);
  own_ = std::move(state);
  own_age_ = {};
}

void BackoffNote::remove() const {
  if (folder_.writable()) os::remove_file(path_);
}

}  // namespace clkiln::remote
