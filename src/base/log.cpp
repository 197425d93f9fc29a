#include "base/log.hpp"

#include <unistd.h>

#include <array>
#include <ctime>

#include "base/file.hpp"
#include "base/text.hpp"

namespace clkiln::base {

void log_line(const std::string& target, std::string_view message) noexcept {
  if (target.empty()) return;
  try {
    const std::time_t seconds = std::time(nullptr);
    std::tm parts{};
    std::array<char, 32> stamp{};
    if (std::strftime(stamp.data(), stamp.size(), "%FT%TZ", gmtime_r(&seconds, &parts)) == 0)
      return;
    const std::string line =
        concat(stamp.data(), " clkiln[", std::to_string(getpid()), "]: ", printable(message), "\n");
    if (target == "stderr") {
      write_to_stream(STDERR_FILENO, line);
    } else {
      create_with_folders(target, File::Access::kAppend).write(line);
    }
  } catch (const std::exception&) {
    // A log that cannot be written has nowhere to say so.
  }
}

}  // namespace clkiln::base
