#include "support/fake_driver/steering.hpp"

#include <unistd.h>
#ifndef _WIN32
#include <sys/resource.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "support/gate.hpp"
#include "support/text.hpp"

namespace fake {
namespace {

[[noreturn]] void crash() {
#ifndef _WIN32
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
#endif
  std::abort();
}

bool act(const std::string& action) {
  if (action.empty()) return true;
  if (action == "fail") return false;
  if (action == "crash") crash();
  if (action == "exit") std::exit(0);
  if (action == "hang") {
    for (;;) ::sleep(3600);
  }
  if (action.starts_with("gate:")) {
    support::wait_at_gate(action.substr(action.find(':') + 1));
  } else if (action.starts_with("work:")) {
    const std::clock_t end = std::clock() + std::stol(action.substr(5)) * CLOCKS_PER_SEC / 1000;
    while (std::clock() < end) continue;
  } else {
    ::usleep(static_cast<useconds_t>(std::stoul(action) * 1000));
  }
  return true;
}

std::string marked_action(const std::string& marker, std::string_view source) {
  const size_t at = source.find(marker);
  if (at == std::string_view::npos) return {};
  source.remove_prefix(at + marker.size());
  return std::string(source.substr(0, source.find_first_of(" \r\n")));
}

}  // namespace

std::string setting(const char* name, const char* fallback) {
  const char* value = std::getenv((std::string("FAKECL_") + name).c_str());
  return value != nullptr ? value : fallback;
}

bool setting_lists(const char* name, std::string_view item) {
  const auto items = support::split(setting(name), ",");
  return std::find(items.begin(), items.end(), item) != items.end();
}

bool pass_stage(const char* stage, std::string_view source) {
  const std::string name = std::string("ON_") + stage;
  return act(setting(name.c_str())) && act(marked_action("FAKECL_" + name + "=", source));
}

}  // namespace fake
