#include "remote/spare_sockets.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "os/host.hpp"
#include "settings/url.hpp"

namespace clkiln::remote {
namespace {

bool names_proxy(std::string_view variable) {
  const std::string name = base::lower(variable);
  return name == "http_proxy" || name == "https_proxy" || name == "all_proxy";
}

os::Socket begin_connection(std::string_view address) {
  os::Socket socket = os::Socket::for_address(address);
  socket.begin_to_connect(address);
  return socket;
}

}  // namespace

os::Socket SpareSockets::take(std::string_view address, base::Duration patience) {
  std::unique_lock lock(mutex_);
  address_ = address;
  first_are_late_ = true;
  found_.notify_all();
  if (!first_.empty() && address == first_address_) {
    os::Socket socket = std::move(first_.front());
    first_.pop_front();
    lock.unlock();
    return socket.is_connected_and_silent(patience) ? std::move(socket) : os::Socket();
  }
  const auto ready = std::ranges::find_if(
      sockets_, [](const os::Socket& socket) { return socket.is_connected_and_silent({}); });
  if (ready == sockets_.end()) return {};
  os::Socket socket = std::move(*ready);
  sockets_.erase(ready);
  return socket;
}

void SpareSockets::open_first(std::string_view url, std::size_t count) noexcept try {
  if (!os::variables_where(names_proxy).empty()) return;
  const settings::Url parts = settings::parse_url(url);
  const int usual_port = parts.scheme == "https" ? 443 : 80;
  const auto addresses = os::addresses_of(parts.host, parts.port != 0 ? parts.port : usual_port);
  const std::lock_guard lock(mutex_);
  if (addresses.size() != 1 || first_are_late_) return;
  first_address_ = addresses.front();
  while (first_.size() < count) first_.push_back(begin_connection(first_address_));
} catch (const std::exception&) {
  // Each request opens its own, and reports what is wrong.
}

std::size_t SpareSockets::open(std::size_t most, const std::stop_token& stop) noexcept {
  constexpr base::Duration kNear = std::chrono::milliseconds(10);
  constexpr base::Duration kPace = std::chrono::microseconds(500);
  std::size_t count = 0;
  try {
    std::unique_lock lock(mutex_);
    found_.wait(lock, stop, [&] { return !address_.empty(); });
    for (const base::Stopwatch watch; count < most; ++count) {
      const base::Duration due = kNear + kPace * static_cast<int>(count);
      found_.wait_for(lock, stop, due - watch.elapsed(), [] { return false; });
      if (stop.stop_requested()) break;
      sockets_.push_back(begin_connection(address_));
    }
  } catch (const std::exception&) {
    // As above.
  }
  return count;
}

void SpareSockets::close_first() {
  const std::lock_guard lock(mutex_);
  first_are_late_ = true;
  first_.clear();
}

void SpareSockets::close() {
  const std::lock_guard lock(mutex_);
  sockets_.clear();
}

}  // namespace clkiln::remote
