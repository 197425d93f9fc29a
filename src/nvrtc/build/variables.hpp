// The variables that NVRTC reads. It may keep a value from its first look, in any compile of the
// process, so they are noted for the whole process.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/digest.hpp"

namespace clkiln::nvrtc {

/// For os::observe.
void note_variable(const char* name, const char* value) noexcept;

/// Of its present value; nothing if it is not set.
std::optional<base::Digest> digest_of_variable(const std::string& name);

/// All that NVRTC has asked for and that can change code, in the form of Facts::variables. Throws
/// key::Bypass if one has had another value since NVRTC first asked for it.
std::map<std::string, std::optional<base::Digest>> variables_read();

}  // namespace clkiln::nvrtc
