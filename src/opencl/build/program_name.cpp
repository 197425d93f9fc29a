#include "opencl/build/program_name.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/text.hpp"

namespace clkiln::opencl {
namespace {

constexpr std::size_t kMostNames = 4;

bool is_in_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

/// Of "kernel", any attributes, "void NAME(". Empty if `text` does not start so.
std::string_view declared_name(std::string_view text) {
  constexpr std::size_t kLongestHead = 256;
  text = text.substr(0, kLongestHead);
  text = text.substr(0, text.find_first_of(";{"));
  const std::size_t type = text.find("void");
  const std::size_t bracket = text.find('(', type);
  if (bracket == std::string_view::npos) return {};
  const std::size_t start = type + std::string_view("void").size();
  const std::string_view name = base::trim(text.substr(start, bracket - start));
  return std::ranges::all_of(name, is_in_name) ? name : std::string_view();
}

void add_kernel_names(const scan::Recipe& recipe, std::vector<std::string>& names) {
  constexpr std::string_view kKeyword = "kernel";
  constexpr std::size_t kMostBytes = 1 << 20;
  const std::string_view text =
      std::string_view(recipe.text).substr(0, recipe.is_il ? 0 : kMostBytes);
  for (std::size_t at = text.find(kKeyword);
       at != std::string_view::npos && names.size() < kMostNames;
       at = text.find(kKeyword, at + 1)) {
    const std::string_view rest = text.substr(at + kKeyword.size());
    if (rest.empty() || is_in_name(rest.front())) continue;
    const std::string_view name = declared_name(rest);
    if (!name.empty() && std::ranges::count(names, name) == 0) names.emplace_back(name);
  }
  for (const scan::RecipePtr& input : recipe.inputs) {
    if (input && input->kind != key::Kind::kLink) add_kernel_names(*input, names);
  }
}

}  // namespace

std::string name_of_program(const scan::Recipe& recipe) {
  std::vector<std::string> names;
  add_kernel_names(recipe, names);
  if (!names.empty()) return base::join(names, ", ");
  if (recipe.text.size() > 0) {
    return base::concat(std::to_string(recipe.text.size()), " bytes of ",
                        recipe.is_il ? "IL" : "source");
  }
  const std::size_t inputs = recipe.inputs.size();
  if (inputs == 0) return "a program with no source";
  return base::concat(std::to_string(inputs), inputs == 1 ? " input" : " inputs");
}

}  // namespace clkiln::opencl
