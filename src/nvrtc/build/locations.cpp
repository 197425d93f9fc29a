#include "nvrtc/build/locations.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace clkiln::nvrtc {
namespace {

/// Whether an include could have named these folders itself, if only by way of macros.
bool could_spell(Texts& inputs, std::string_view folders) {
  const std::vector<std::string_view> steps = base::split(folders, "/");
  if (folders.starts_with('/') && !steps.empty() && !inputs.have(base::concat("/", steps.front())))
    return false;
  return std::ranges::all_of(steps, [&](std::string_view step) { return inputs.have_word(step); });
}

}  // namespace

std::vector<Location> locations_of(const std::string& path, const Reading& reading, Texts& inputs,
                                   bool has_computed_include) {
  // NVRTC 13.4 puts the working folder before a relative path.
  std::vector<std::string> forms = {path};
  for (const std::string& folder : reading.working_folders) {
    if (path.starts_with(folder)) forms.push_back(path.substr(folder.size()));
  }
  std::vector<Location> all;
  for (const std::string& form : forms) {
    for (std::size_t i = 0; i < reading.roots.size(); ++i) {
      const std::string& root = reading.roots[i];
      if (form.starts_with(root) && !(root.empty() && form.starts_with('/')))
        all.push_back({i, form.substr(root.size())});
    }
    all.push_back({Location::kNoRoot, form});
  }
  std::ranges::stable_sort(all, {}, [](const Location& each) { return each.rest.size(); });
  std::erase_if(all, [&, inner = all.front().rest.size()](const Location& each) {
    const bool is_below_option = each.root != 0 && each.root != Location::kNoRoot;
    return !(has_computed_include && is_below_option) &&
           !could_spell(inputs, std::string_view(each.rest).substr(0, each.rest.size() - inner));
  });
  return all;
}

bool is_accounted_for(const std::vector<Location>& locations, Texts& inputs) {
  const std::string& rest = locations.front().rest;
  return could_spell(inputs, rest.substr(0, rest.rfind('/') + 1));
}

}  // namespace clkiln::nvrtc
