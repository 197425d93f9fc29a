#include "base/environment.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <cstdlib>

namespace clkiln::base {

std::optional<std::string> get_variable(const std::string& name) {
  const char* value = secure_getenv(name.c_str());
  if (value == nullptr) return std::nullopt;
  return value;
}

Environment current_environment() {
  return variables_starting_with("");
}

Environment variables_where(const std::function<bool(std::string_view name)>& is_wanted) {
  Environment variables;
  for (char** item = environ; item != nullptr && *item != nullptr; ++item) {
    const std::string_view text = *item;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos && is_wanted(text.substr(0, equals))) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

Environment variables_starting_with(std::string_view prefix) {
  return variables_where([&](std::string_view name) { return name.starts_with(prefix); });
}

void set_variable(const std::string& name, const std::string& value) {
  setenv(name.c_str(), value.c_str(), 1);
}

void unset_variable(const std::string& name) {
  unsetenv(name.c_str());
}

bool is_set_uid() {
  const ErrnoGuard guard;
  return getauxval(AT_SECURE) != 0;
}

std::string home_folder() {
  return get_variable("HOME").value_or("");
}

std::string temporary_folder() {
  const std::string folder = get_variable("TMPDIR").value_or("");
  return folder.starts_with('/') ? folder : "/tmp";
}

}  // namespace clkiln::base
