#include "cli/output.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "os/file.hpp"
#include "os/host.hpp"
#include "os/text.hpp"

namespace clkiln::cli {

void print(std::string_view data) {
  if (!data.empty()) os::write_to_stdout(data);
}

base::Path output_file(const Invocation& invocation, std::string_view option) {
  const std::string name = invocation.value(option);
  if (name.empty() || name == "-")
    throw UsageError(base::concat(option, " needs the name of a file"));
  return os::real_path(name);
}

void say(std::string_view message) {
  os::write_to_stderr(base::concat("clkiln: ", base::printable(message), "\n"));
}

std::string coloured(std::string_view text, Colour colour) {
  static const bool wanted = os::is_terminal(os::Stream::kOutput) &&
                             os::get_variable("NO_COLOR").value_or("").empty() &&
                             os::get_variable("TERM").value_or("dumb") != "dumb";
  return wanted ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text)
                : std::string(text);
}

std::string rounded_size(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1000;
  for (const char* unit : {"kB", "MB", "GB"}) {
    if (size < 999.95) return fmt::format("{:.1f} {}", size, unit);
    size /= 1000;
  }
  return fmt::format("{:.1f} TB", size);
}

}  // namespace clkiln::cli
