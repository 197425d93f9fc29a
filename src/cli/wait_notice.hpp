#pragma once

#include <future>
#include <string>
#include <system_error>

#include "base/text.hpp"
#include "cli/output.hpp"
#include "client/flush.hpp"

namespace clkiln::cli {

/// If it lives for more than a few seconds, says once that the command waits for pending work.
class WaitNotice {
 public:
  /// `way_out` ends the line.
  explicit WaitNotice(const std::string& way_out = {}) {
    try {
      timer_ = std::async(std::launch::async, [way_out, over = over_.get_future()] {
        if (over.wait_for(client::kSilentWait) == std::future_status::ready) return;
        say(base::concat(client::kWaitNotice, way_out.empty() ? "" : "; ", way_out));
      });
    } catch (const std::system_error&) {
      // With no thread to spare, the wait is silent.
    }
  }
  WaitNotice(const WaitNotice&) = delete;
  WaitNotice& operator=(const WaitNotice&) = delete;
  ~WaitNotice() { over_.set_value(); }

 private:
  std::promise<void> over_;
  std::future<void> timer_;
};

/// Does `wait` under a notice.
auto with_wait_notice(auto wait, const std::string& way_out = {}) {
  const WaitNotice notice(way_out);
  return wait();
}

}  // namespace clkiln::cli
