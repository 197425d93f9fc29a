// Output for scripts.
#pragma once

#include <chrono>
#include <nlohmann/json.hpp>

#include "base/time.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"

namespace clkiln::cli {

using Json = nlohmann::ordered_json;

inline Option json_option() {
  return {.name = "--json", .help = "Print JSON, for scripts"};
}

/// ASCII only, so nothing in it can steer a terminal. Bytes that are not UTF-8 become U+FFFD.
inline std::string json_text(const Json& json) {
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

inline void print_json(const Json& json) {
  print(json_text(json));
}

inline double in_seconds(base::Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace clkiln::cli
