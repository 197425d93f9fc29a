// Data goes to standard output, messages to standard error.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/path.hpp"
#include "base/words.hpp"

namespace clkiln::cli {

void print(std::string_view data);
/// "clkiln: <message>" on a line of its own, with control characters spelt out.
void say(std::string_view message);

struct Invocation;
/// The file that an option's value leads to, through any symlink. Throws UsageError for none.
base::Path output_file(const Invocation& invocation, std::string_view option);

enum class Colour { kRed = 31, kGreen = 32, kYellow = 33 };
/// For `print`: plain unless the output is a terminal that wants colour.
std::string coloured(std::string_view text, Colour colour);

/// For people: "1.2 MB".
std::string rounded_size(std::uint64_t bytes);
using base::counted;

}  // namespace clkiln::cli
