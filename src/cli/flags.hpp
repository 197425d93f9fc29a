// Reads flags from a command line. It knows nothing of clkiln's commands or settings.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace clkiln::cli {

struct Flag {
  std::string name;
  std::string short_name;
  /// Otherwise it is "true" when bare, and can be given a value only after "=".
  bool needs_value = false;
};

struct LeadingFlags {
  /// For each flag that was asked about, the values that it was given.
  std::vector<std::vector<std::string>> values;
  /// The words from the first operand, or from "--".
  std::span<const std::string> rest;
  /// The first word that looks like a flag and is none. If there is one, `rest` means nothing.
  std::string unknown;
};

/// Throws std::invalid_argument, for a flag that lacks its value.
LeadingFlags read_leading_flags(const std::vector<Flag>& flags, std::span<const std::string> words);

}  // namespace clkiln::cli
