// All that differs between drivers, as data. No other file tests for a vendor.
#pragma once

#include <string_view>
#include <vector>

namespace clkiln::cl {

/// In the lists of variables, a name that ends in "*" is a prefix.
struct Quirks {
  using Names = std::vector<std::string_view>;

  std::string_view name;
  /// A driver gets this row if its platform's name contains this.
  std::string_view platform;

  /// Variables that change compiled code, but for the `harmless` among them.
  Names variables;
  Names harmless;
  /// Those of `variables` that hold compiler options.
  Names option_variables;
  /// Variables under which no key can be trusted.
  Names forbidden;

  /// Compilers that the driver loads late, and its configuration, relative to its own folder.
  Names companions;

  /// Asking for an executable's binary is slow, so the helper does it.
  bool dear_capture = false;
  /// The variable that moves the driver's own cache, and the switch that turns it on.
  std::string_view cache_variable;
  std::string_view cache_switch;

  /// Kernel attributes are not text, and differ from one query to the next.
  bool garbled_attributes = false;
};

/// A row with no quirks for an unknown driver.
const Quirks& quirks_of(std::string_view platform_name);

/// Whether `name` is in a list of variables.
bool is_listed(const Quirks::Names& list, std::string_view name);

/// Whether a library that a driver links against is part of its compiler.
bool is_compiler_library(std::string_view file_name);

}  // namespace clkiln::cl
