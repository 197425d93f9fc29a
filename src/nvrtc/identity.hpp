// Telling one NVRTC from another.
#pragma once

#include <string>
#include <vector>

#include "base/path.hpp"
#include "core/key/key.hpp"

namespace clkiln::nvrtc {

struct Version {
  int major = 0;
  int minor = 0;

  auto operator<=>(const Version&) const = default;
  /// "13.0"
  [[nodiscard]] std::string text() const;
};

/// Of the library that the NVRTC at `path` opens for its built-in functions.
std::string builtins_name(const base::Path& path, const Version& version);

/// The fields that stand for the library at `path`, which is loaded. Throws key::Bypass.
std::vector<key::Field> library_fields(const base::Path& path, const Version& version);

/// Whether NVRTC may read this variable as it is loaded, before it can be observed.
bool is_read_at_loading(std::string_view name);
/// Those of such variables.
std::vector<key::Field> loading_variable_fields();

}  // namespace clkiln::nvrtc
