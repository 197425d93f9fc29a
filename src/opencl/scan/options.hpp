// What build options say about files and macros.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace clkiln::scan {

struct Options {
  /// Every folder that any driver could take the -I options to mean: they differ on quotes.
  std::vector<std::string> include_folders;
  bool debug_info = false;
};

/// Throws Bypass for an option, other than -I, that may name a file.
Options parse_options(std::string_view options);

/// What the -D and -U options may make of one name, on any driver.
struct OptionMacro {
  std::set<std::string> definitions;  ///< As they would follow the name in a #define.
  bool may_be_absent = false;
};

/// `drivers` are options that a driver may add to the program's `own`, before or after them.
std::map<std::string, OptionMacro> macros_in_options(std::string_view own,
                                                     std::string_view drivers);

/// One option, or one option's operand, as a shell would read it. On Windows a backslash escapes
/// nothing.
struct Word {
  std::string text;       ///< Without quotes.
  std::size_t begin = 0;  ///< Where it stands in the options, quotes included.
  std::size_t end = 0;
};

std::vector<Word> split_options(std::string_view options);

/// The operands of the -I options.
std::vector<Word> include_operands(std::string_view options);

/// Whether all are known to ask for OpenCL C with no debug information and no further warning.
bool has_only_plain_options(std::string_view options);

/// "120" if every driver reads just one -cl-std, for CL1.2; else empty.
std::string language_in(std::string_view options);

/// The same for all options that differ only in spacing, or in the order or repetition of -D's with
/// different names. Nothing if a driver might read them in another way.
std::optional<std::string> tidy_options(std::string_view options);

/// `options` with a fixed mark for each -I folder. The key covers what was found in each folder, so
/// its name adds nothing.
std::string without_include_paths(std::string_view options);

}  // namespace clkiln::scan
