#pragma once

#include <cerrno>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace clkiln::base {

using Environment = std::map<std::string, std::string>;

/// Nothing in a set-uid process, whose environment is a stranger's.
std::optional<std::string> get_variable(const std::string& name);
/// All variables, also in a set-uid process: this is what a driver sees.
Environment current_environment();
/// Those whose names are wanted, or start with `prefix`, likewise.
Environment variables_where(const std::function<bool(std::string_view name)>& is_wanted);
Environment variables_starting_with(std::string_view prefix);
void set_variable(const std::string& name, const std::string& value);
void unset_variable(const std::string& name);

bool is_set_uid();
/// $HOME; empty if it is unset.
std::string home_folder();
/// $TMPDIR if it is an absolute path, else /tmp.
std::string temporary_folder();

/// Puts `errno` back as it was.
class ErrnoGuard {
 public:
  ErrnoGuard() = default;
  ErrnoGuard(const ErrnoGuard&) = delete;
  ErrnoGuard& operator=(const ErrnoGuard&) = delete;
  ~ErrnoGuard() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace clkiln::base
