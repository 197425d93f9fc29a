#include "opencl/scan/options.hpp"

#include <algorithm>

#include "core/key/bypass.hpp"
#include "fuzz/target.hpp"

namespace clkiln::fuzz {
namespace {

void check_positions(const std::vector<scan::Word>& words, std::string_view options) {
  std::size_t end = 0;
  for (const scan::Word& word : words) {
    require(end <= word.begin && word.begin < word.end && word.end <= options.size(),
            "words lie in order within the options");
    end = word.end;
  }
}

const bool kOptionsAdded = add_target("options", [](std::string_view options) {
  const std::vector<scan::Word> operands = scan::include_operands(options);
  check_positions(scan::split_options(options), options);
  check_positions(operands, options);
  require(!operands.empty() || scan::without_include_paths(options) == options,
          "only include folders leave the key");
  for (const auto& [name, macro] : scan::macros_in_options(options, "")) {
    require(macro.may_be_absent || !macro.definitions.empty(), "a macro has some meaning");
  }
  try {
    const scan::Options parsed = scan::parse_options(options);
    for (const scan::Word& operand : operands) {
      require(std::ranges::count(parsed.include_folders, operand.text) == 1,
              "every include folder is searched, once");
    }
  } catch (const key::Bypass&) {
    // Always a safe answer.
  }
});

}  // namespace
}  // namespace clkiln::fuzz
