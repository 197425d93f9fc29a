// How a test steers the fake driver: FAKECL_* variables and markers in the source.
#pragma once

#include <string>
#include <string_view>

namespace fake {

// The value of FAKECL_<name>.
std::string setting(const char* name, const char* fallback = "");

// Whether the comma-separated list in FAKECL_<name> holds `item`.
bool setting_lists(const char* name, std::string_view item);

// Does what FAKECL_ON_<stage>, and then a marker FAKECL_ON_<stage>=<action> in `source`, ask for.
// Returns false if the stage is to fail.
bool pass_stage(const char* stage, std::string_view source);

}  // namespace fake
