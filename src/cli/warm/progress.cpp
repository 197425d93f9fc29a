#include "cli/warm/progress.hpp"

#include <fmt/format.h>

#include "os/host.hpp"

namespace clkiln::cli {

Progress::Progress(std::size_t total)
    : total_(total),
      visible_(total > 0 && os::is_terminal(os::Stream::kErrors) &&
               os::get_variable("TERM") != "dumb") {
  draw();
}

void Progress::advance() {
  ++done_;
  draw();
}

void Progress::hide() const {
  if (visible_) os::write_to_stderr("\r\x1b[K");
}

void Progress::draw() const {
  constexpr std::size_t kWidth = 30;
  if (!visible_) return;
  const std::string filled(kWidth * done_ / total_, '#');
  os::write_to_stderr(fmt::format("\r[{:<{}}] {}/{}", filled, kWidth, done_, total_));
}

}  // namespace clkiln::cli
