#include "base/bytes.hpp"
#include "base/once.hpp"
#include "base/text.hpp"
#include "os/file.hpp"
#include "os/host.hpp"

#include <pthread.h>
#include <pwd.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

namespace clkiln::os {

namespace {

/// As the XDG specification has it, a relative path in the variable does not count.
base::Path xdg_folder(const char* variable, const char* in_home) {
  base::Path folder = get_variable(variable).value_or("");
  if (folder.is_absolute()) return folder;
  return home_folder().is_absolute() ? home_folder() / in_home : "";
}

std::optional<Environment> read_first_environment() {
  constexpr std::size_t kLargestEnvironment = std::size_t{16} << 20;
  const std::string bytes = read_if_readable("/proc/self/environ", kLargestEnvironment);
  if (!base::contains(bytes.c_str(), "=")) return std::nullopt;
  Environment variables;
  for (const std::string_view item : base::split(bytes, std::string_view("\0", 1))) {
    if (const std::size_t equals = item.find('='); equals != std::string_view::npos)
      variables.emplace(item.substr(0, equals), item.substr(equals + 1));
  }
  return variables;
}

}  // namespace

const std::optional<Environment>& first_environment() {
  return base::made_once([] { return read_first_environment(); });
}

std::optional<std::string> get_variable(const std::string& name) {
  const char* value = secure_getenv(name.c_str());
  if (value == nullptr) return std::nullopt;
  return value;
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

void set_variable(const std::string& name, const std::string& value) {
  setenv(name.c_str(), value.c_str(), 1);
}

void unset_variable(const std::string& name) {
  unsetenv(name.c_str());
}

CallerGuard::CallerGuard() {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
}

CallerGuard::~CallerGuard() {
  pthread_setcancelstate(cancel_state_, nullptr);
  errno = errno_;
}

bool is_set_uid() {
  const CallerGuard guard;
  return getauxval(AT_SECURE) != 0;
}

std::string user_id() {
  return std::to_string(geteuid());
}

base::Path home_folder() {
  return get_variable("HOME").value_or("");
}

base::Path user_cache_folder() {
  return xdg_folder("XDG_CACHE_HOME", ".cache");
}

base::Path account_cache_folder() {
  if (const auto folder = get_variable("XDG_CACHE_HOME")) return *folder;
  // Each build asks, and the answer may come from a server.
  return base::made_once([] {
    passwd account{};
    passwd* found = nullptr;
    std::string texts(16 << 10, '\0');
    getpwuid_r(getuid(), &account, texts.data(), texts.size(), &found);
    return found != nullptr ? base::Path(account.pw_dir) / ".cache" : "";
  });
}

base::Path user_settings_folder() {
  return xdg_folder("XDG_CONFIG_HOME", ".config");
}

base::Path system_settings_folder() {
  return "/etc";
}

base::Path temporary_folder() {
  const base::Path folder = get_variable("TMPDIR").value_or("");
  return folder.is_absolute() ? folder : "/tmp";
}

base::Path memory_folder() {
  return "/dev/shm";
}

std::string unique_id() {
  // The kernel gives each program sixteen random bytes; the rest tells its forks and calls apart.
  static std::atomic<std::uint64_t> calls = 0;
  base::Writer seed;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds addresses as numbers.
  seed.raw({reinterpret_cast<const char*>(getauxval(AT_RANDOM)), 16});
  seed.number(getpid()).number(base::now().time_since_epoch().count()).number(++calls);
  return base::to_hex(base::digest_of(seed.bytes())).substr(0, 16);
}

bool is_terminal(Stream stream) {
  return isatty(stream == Stream::kOutput ? STDOUT_FILENO : STDERR_FILENO) != 0;
}

#if !defined(__x86_64__)
std::string processor_features() {
  return base::hex_digits(getauxval(AT_HWCAP)) + "." + base::hex_digits(getauxval(AT_HWCAP2));
}
#endif

}  // namespace clkiln::os
