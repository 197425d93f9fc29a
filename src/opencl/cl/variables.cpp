#include "opencl/cl/variables.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "base/digest.hpp"
#include "base/once.hpp"
#include "os/drivers.hpp"
#include "os/file.hpp"
#include "os/module.hpp"
#include "os/mutex.hpp"

namespace clkiln::cl {
namespace {

/// The drivers' variables at a moment, and the libraries that were loaded then.
struct Sample {
  os::Environment variables;
  std::vector<base::Path> libraries;
  os::FloatMode::Rounding rounding = os::FloatMode::Rounding::kToNearest;
};

struct Watched {
  os::Mutex mutex;
  std::map<const Quirks*, os::Environment> first_values;
  std::map<const Quirks*, std::string> changed;
  std::vector<Sample> samples;
  std::optional<os::FloatMode> float_mode;
  bool float_mode_changed = false;
};

Watched& watched() {
  return base::made_once([] { return Watched(); });
}

/// Nothing for a file that this user may not read, since the driver may not either.
std::optional<std::string> read_configuration(std::string_view path) {
  constexpr std::size_t kLargestConfiguration = 1 << 20;
  try {
    return os::read_file(path, kLargestConfiguration);
  } catch (const os::Error& error) {
    if (error.code() != std::errc::permission_denied) throw;
    return std::nullopt;
  }
}

bool is_configuration(const Quirks& quirks, std::string_view name) {
  return std::ranges::count(quirks.configurations, name) > 0 ||
         std::ranges::count(quirks.registry_keys, name) > 0;
}

/// Under the mutex.
void compare_with_first(const Quirks& quirks, const os::Environment& now) {
  const os::Environment& first = watched().first_values.try_emplace(&quirks, now).first->second;
  os::Environment different;
  std::ranges::set_symmetric_difference(first, now, std::inserter(different, different.end()));
  if (!different.empty()) watched().changed.emplace(&quirks, different.begin()->first);
}

}  // namespace

os::Environment code_variables(const Quirks& quirks) {
  os::Environment variables =
      os::variables_where([&](std::string_view name) { return changes_code(quirks, name); });
  for (const std::string_view path : quirks.configurations) {
    if (const auto content = read_configuration(path)) {
      variables.emplace(path, base::to_hex(base::digest_of(*content)));
    }
  }
  for (const std::string_view key : quirks.registry_keys) {
    const std::string values = os::registry_values(key);
    if (!values.empty()) variables.emplace(key, base::to_hex(base::digest_of(values)));
  }
  return variables;
}

void watch_variables(const Quirks& quirks) {
  const os::Environment now = code_variables(quirks);
  const std::lock_guard lock(watched().mutex);
  compare_with_first(quirks, now);
}

void sample_variables() {
  constexpr std::size_t kMostSamples = 64;
  Sample sample{os::variables_where(is_driver_variable), {}, os::FloatMode::current().rounding};
  std::vector<Sample>& samples = watched().samples;
  if (const std::lock_guard lock(watched().mutex);
      samples.size() == kMostSamples ||
      (!samples.empty() && samples.back().variables == sample.variables &&
       samples.back().rounding == sample.rounding)) {
    return;
  }
  const os::LoadedLibraries loaded;
  for (const os::LoadedLibrary& library : loaded.all()) sample.libraries.push_back(library.path);
  const std::lock_guard lock(watched().mutex);
  samples.push_back(std::move(sample));
}

void watch_variables_since_load(const Quirks& quirks, const base::Path& driver) {
  std::unique_lock lock(watched().mutex);
  std::vector<Sample> samples = watched().samples;
  if (samples.empty() || watched().first_values.contains(&quirks)) return;
  lock.unlock();

  const auto has_driver = [&](const Sample& sample) {
    return std::ranges::count(sample.libraries, driver) > 0;
  };
  const auto loaded = std::ranges::find_if(samples, has_driver);
  if (loaded != samples.begin()) {
    samples.erase(samples.begin(), loaded - 1);
  } else if (const auto& first = os::first_environment()) {
    samples.insert(samples.begin(), {*first});
  }

  const auto is_variable = [&](const auto& item) { return !is_configuration(quirks, item.first); };
  const os::Environment now = code_variables(quirks);
  os::Environment configurations = now;
  std::erase_if(configurations, is_variable);
  lock.lock();
  for (Sample& sample : samples) {
    std::erase_if(sample.variables,
                  [&](const auto& item) { return !changes_code(quirks, item.first); });
    sample.variables.insert(configurations.begin(), configurations.end());
    compare_with_first(quirks, sample.variables);
    // Not the flushing of subnormals, which fast-math programs turn on before their `main`.
    if (sample.rounding != os::FloatMode::current().rounding) watched().float_mode_changed = true;
  }
  compare_with_first(quirks, now);
}

void watch_float_mode() {
  const os::FloatMode now = os::FloatMode::current();
  const std::lock_guard lock(watched().mutex);
  if (std::exchange(watched().float_mode, now).value_or(now) != now)
    watched().float_mode_changed = true;
}

std::optional<os::FloatMode> float_mode_at_start() {
  const std::lock_guard lock(watched().mutex);
  if (!watched().float_mode) watched().float_mode = os::FloatMode::current();
  return watched().float_mode_changed ? std::nullopt : watched().float_mode;
}

std::string changed_variable(const Quirks& quirks) {
  std::string unclear = os::variable_with_two_values(
      [&](std::string_view name) { return changes_code(quirks, name); });
  if (!unclear.empty()) return unclear;
  const std::lock_guard lock(watched().mutex);
  const auto found = watched().changed.find(&quirks);
  return found == watched().changed.end() ? "" : found->second;
}

}  // namespace clkiln::cl
