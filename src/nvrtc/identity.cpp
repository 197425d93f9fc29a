#include "nvrtc/identity.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "core/key/bypass.hpp"
#include "nvrtc/entry.hpp"
#include "os/host.hpp"
#include "os/module.hpp"

namespace clkiln::nvrtc {

bool is_read_at_loading(std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"NVRTC_", "LIBNVVM_", "NVVM_", "NV_NVVM_", "LLVM_OVERRIDE_PRODUCER"});
  // These say where NVRTC is installed, and it does not read them.
  constexpr auto kPlaces =
      std::to_array<std::string_view>({"NVRTC_HOME", "NVRTC_PATH", "NVRTC_ROOT", "NVRTC_DIR"});
  return std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); }) &&
         std::ranges::count(kPlaces, name) == 0;
}

std::string Version::text() const {
  return base::concat(std::to_string(major), ".", std::to_string(minor));
}

std::string builtins_name(const base::Path& path, const Version& version) {
  const bool is_alternative = base::contains(base::file_name_of(path), ".alt.");
  return base::concat("libnvrtc-builtins", is_alternative ? ".alt" : "", ".so.", version.text());
}

std::vector<key::Field> library_fields(const base::Path& path, const Version& version) {
  const os::LoadedLibraries loaded;
  const std::string name = builtins_name(path, version);
  const base::Path builtins = loaded.find(name, {path});
  if (builtins.empty()) throw key::Bypass(key::Reason::kUnknownDriver, name + " is not found");
  const auto file = [&](const char* label, const base::Path& place) {
    return key::Field{"compiler file", label, base::digest_of(loaded.fingerprint_of(place))};
  };
  return {key::text_field(std::string(kCompilerField), "NVRTC " + version.text()),
          file("libnvrtc", path), file("libnvrtc-builtins", builtins)};
}

std::vector<key::Field> loading_variable_fields() {
  std::vector<key::Field> fields;
  for (const auto& [name, value] : os::variables_where(is_read_at_loading))
    fields.push_back(key::text_field("variable", base::concat(name, "=", value), name));
  return fields;
}

}  // namespace clkiln::nvrtc
