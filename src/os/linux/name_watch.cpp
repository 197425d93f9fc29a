#include "os/name_watch.hpp"

#include <sys/inotify.h>

#include <array>
#include <climits>
#include <cstring>

#include "os/linux/calls.hpp"
#include "os/process.hpp"

namespace clkiln::os {

NameWatch::~NameWatch() {
  if (native_ >= 0) close(native_);
}

bool NameWatch::add(const Path& folder, const std::set<std::string>& names) {
  constexpr std::uint32_t kChanges = IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR;
  // The driver may need the last descriptor.
  if (native_ < 0 && !open_files_are_scarce())
    native_ = above_streams(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  const int watch = native_ < 0 ? -1 : inotify_add_watch(native_, folder.c_str(), kChanges);
  if (watch >= 0) names_[watch].insert(names.begin(), names.end());
  return watch >= 0;
}

bool NameWatch::saw_change(const std::set<std::string>& anywhere) {
  std::array<char, 16 * (sizeof(inotify_event) + NAME_MAX + 1)> events{};
  while (!names_.empty()) {
    const ssize_t size = uninterrupted([&] { return read(native_, events.data(), events.size()); });
    if (size <= 0) return errno != EAGAIN;
    for (std::size_t at = 0; at < static_cast<std::size_t>(size);) {
      inotify_event event{};
      std::memcpy(&event, &events[at], sizeof event);
      at += sizeof event;
      if ((event.mask & IN_Q_OVERFLOW) != 0) return true;
      if (event.len > 0 &&
          (names_[event.wd].contains(&events[at]) || anywhere.contains(&events[at])))
        return true;
      at += event.len;
    }
  }
  return false;
}

}  // namespace clkiln::os
