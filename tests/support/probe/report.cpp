#include "support/probe/report.hpp"

#include <cstdio>
#include <stdexcept>

namespace probe {

// Bytes beyond ASCII go out as Latin-1: a driver's answer need not be UTF-8.
Report& Report::text(std::string_view name, std::string_view value) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string json = "\"";
  for (const char c : value) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ' || byte > '~' || c == '"' || c == '\\') {
      json += {'\\', 'u', '0', '0', kDigits[byte / 16], kDigits[byte % 16]};
    } else {
      json += c;
    }
  }
  return field(name, json + '"');
}

Report& Report::number(std::string_view name, long long value) {
  return field(name, std::to_string(value));
}

Report& Report::list(std::string_view name, const std::vector<Report>& items) {
  std::string json;
  for (const Report& item : items) json += (json.empty() ? "{" : ", {") + item.fields_ + '}';
  return field(name, '[' + json + ']');
}

Report& Report::field(std::string_view name, std::string_view json) {
  fields_.append(fields_.empty() ? "\"" : ", \"").append(name).append("\": ").append(json);
  return *this;
}

void Report::print() const {
  if (std::puts(('{' + fields_ + '}').c_str()) < 0 || std::fflush(stdout) != 0) {
    throw std::runtime_error("cannot write the report");
  }
}

}  // namespace probe
