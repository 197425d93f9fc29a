// With FAKECL_ASSEMBLES=1 the fake driver ends a build as NVIDIA's does: it turns the binary into
// machine code, leaves that in a file below CUDA_CACHE_PATH, and loads machine code too.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/fake_driver/compiler.hpp"

namespace fake {

// Returns false if the build is to fail.
bool assemble(const Code& code, const std::string& all_options, const std::string& device);

// These two know both forms of code.
std::string export_code(const Code& code, const std::string& device);
std::optional<Code> import_code(std::string_view bytes, const std::string& device);

}  // namespace fake
