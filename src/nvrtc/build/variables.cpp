#include "nvrtc/build/variables.hpp"

#include <mutex>

#include "base/once.hpp"
#include "core/key/bypass.hpp"
#include "os/host.hpp"
#include "os/mutex.hpp"

namespace clkiln::nvrtc {
namespace {

struct ReadVariables {
  os::Mutex mutex;
  std::map<std::string, std::optional<base::Digest>> first_values;
  std::string changed;  ///< One that NVRTC has seen with two values.
  bool is_whole = true;
};

ReadVariables& read_variables() {
  return base::made_once([] { return ReadVariables(); });
}

/// PWD only spells the working folder: see Reading. The others steer NVRTC's own
/// cache, which never serves a compile that is stored.
bool is_harmless(std::string_view name) {
  return name == "PWD" || name.starts_with("CUDA_CACHE_");
}

std::optional<base::Digest> digest_if_set(const char* value) {
  return value != nullptr ? std::optional(base::digest_of(value)) : std::nullopt;
}

}  // namespace

void note_variable(const char* name, const char* value) noexcept {
  if (is_harmless(name)) return;
  ReadVariables& all = read_variables();
  const std::optional<base::Digest> digest = digest_if_set(value);
  const std::lock_guard lock(all.mutex);
  try {
    if (all.first_values.emplace(name, digest).first->second != digest) all.changed = name;
  } catch (const std::bad_alloc&) {
    all.is_whole = false;
  }
}

std::optional<base::Digest> digest_of_variable(const std::string& name) {
  const os::Environment found = os::variables_where([&](auto each) { return each == name; });
  return digest_if_set(found.empty() ? nullptr : found.begin()->second.c_str());
}

std::map<std::string, std::optional<base::Digest>> variables_read() {
  ReadVariables& all = read_variables();
  const std::lock_guard lock(all.mutex);
  if (!all.is_whole) throw std::bad_alloc();
  std::string changed = all.changed;
  for (const auto& [name, first] : all.first_values) {
    if (digest_of_variable(name) != first) changed = name;
  }
  if (!changed.empty()) {
    throw key::Bypass(key::Reason::kDriverEnvironment,
                      changed + " has changed since NVRTC first read it");
  }
  return all.first_values;
}

}  // namespace clkiln::nvrtc
