#include "opencl/scan/forgotten_options.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "opencl/scan/options.hpp"
#include "os/host.hpp"

namespace clkiln::scan {
namespace {

/// As the driver reads them for a build or a compile.
std::string all_options(const Recipe& recipe) {
  std::string options = recipe.options.value_or("");
  for (const char* name : {"AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND"}) {
    if (const auto more = os::get_variable(name)) options += " " + *more;
  }
  return options;
}

/// The last such option counts. Its value reads "CL1.2", "CL2.0" or "CLC++".
bool is_opencl_c_1(const std::vector<Word>& options) {
  constexpr std::string_view kStandard = "-cl-std=";
  bool is_first_version = true;
  for (const Word& word : options) {
    if (word.text.starts_with(kStandard))
      is_first_version = word.text.find('1', kStandard.size()) == kStandard.size() + 2;
  }
  return is_first_version;
}

}  // namespace

bool load_may_forget_uniform(const Recipe& recipe, const cl::Quirks::DeviceKind& device) {
  if (!device.loads_forget_uniform || !makes_executable(recipe)) return false;
  const std::vector<Word> options = split_options(all_options(first_object(recipe)));
  if (recipe.kind == Kind::kBuild) return is_opencl_c_1(options);
  // A link does not go by the language.
  return std::ranges::count(options, "-cl-uniform-work-group-size", &Word::text) > 0;
}

std::optional<std::string> options_for_load(const Recipe& recipe,
                                            const cl::Quirks::DeviceKind& device) {
  if (!load_may_forget_uniform(recipe, device)) return recipe.options;
  // The driver must not add its variables at the end: they could name the older language again.
  return base::concat("-ignore-env ", all_options(recipe), " ", device.uniform_options);
}

const Recipe& first_object(const Recipe& recipe) {
  const Recipe* first = &recipe;
  while (!first->inputs.empty()) first = first->inputs.front().get();
  return *first;
}

bool options_reach_link(const Recipe& input) {
  if (input.kind == Kind::kLink && input.options != "-create-library") return true;
  return std::ranges::any_of(split_options(all_options(first_object(input))), [](const Word& word) {
    // Even -I shows, as a warning. A word with no dash is an operand.
    return word.text.starts_with('-') && !word.text.starts_with("-D");
  });
}

}  // namespace clkiln::scan
