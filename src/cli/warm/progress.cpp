#include "cli/warm/progress.hpp"

#include <fmt/format.h>

#include "base/environment.hpp"
#include "base/file.hpp"

namespace clkiln::cli {

Progress::Progress(std::size_t total)
    : total_(total),
      visible_(total > 0 && base::is_terminal(2) && base::get_variable("TERM") != "dumb") {
  draw();
}

void Progress::advance() {
  ++done_;
  draw();
}

void Progress::hide() const {
  if (visible_) base::write_to_stream(2, "\r\x1b[K");
}

void Progress::draw() const {
  constexpr std::size_t kWidth = 30;
  if (!visible_) return;
  const std::string filled(kWidth * done_ / total_, '#');
  base::write_to_stream(2, fmt::format("\r[{:<{}}] {}/{}", filled, kWidth, done_, total_));
}

}  // namespace clkiln::cli
