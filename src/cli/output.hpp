// Data goes to standard output, messages to standard error.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace clkiln::cli {

void print(std::string_view data);
/// "clkiln: <message>" on a line of its own, with control characters spelt out.
void say(std::string_view message);

enum class Colour { kRed = 31, kGreen = 32, kYellow = 33 };
/// For `print`: plain unless the output is a terminal that wants colour.
std::string coloured(std::string_view text, Colour colour);

/// For people: "1.2 MB".
std::string rounded_size(std::uint64_t bytes);
/// "1 entry", "2 entries".
std::string counted(std::uint64_t count, std::string_view one, std::string_view many);

}  // namespace clkiln::cli
