// The include scan's pass over every byte. What it finds is looked at more closely.
#pragma once

#include <cstddef>
#include <string_view>

namespace clkiln::key {

/// The first place from `from` on, or `npos`, where one of these begins: "#" or "%:", as in a
/// directive; "__", as in a reserved word; ".i" or ".I", as in the assembler's inclusions. A "#"
/// may be passed over if the letters after it cannot name a file, as in "#if".
std::size_t find_mark(std::string_view text, std::size_t from);

}  // namespace clkiln::key
