// The input is a source and, after each form feed, the text of one more header.
#include "opencl/scan/includes.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/path.hpp"
#include "base/text.hpp"
#include "core/key/bypass.hpp"
#include "fuzz/target.hpp"
#include "opencl/scan/directives.hpp"
#include "os/file.hpp"

namespace clkiln::fuzz {
namespace {

constexpr std::array kHeaderPaths = {"a.h", "sub/a.h", "sub/b.h"};

/// Makes a folder the working one for a while; libFuzzer's own paths may be relative.
class Visit {
 public:
  explicit Visit(const base::Path& folder) { os::set_working_folder(folder); }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { std::filesystem::current_path(before_, ignored_); }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
  std::error_code ignored_;
};

/// A macro can spell any path, so such a scan may look outside its folder. It only reads there.
bool stays_in_its_folder(const scan::Includes& includes) {
  return std::ranges::none_of(includes.lookups, [](const scan::Lookup& lookup) {
    return lookup.path.starts_with('/') || base::contains(lookup.path, "..");
  });
}

void check_later_directive_is_found(std::string_view text) {
  const std::string longer = base::concat(text, "\n\n*/\n#include \"last.h\"\n");
  require(std::ranges::count(scan::SourceText(longer).names(), "last.h") > 0,
          "no text hides the directives after it");
}

void check_scan(const std::vector<std::string_view>& texts) {
  if (texts.empty()) return;
  const Visit visit(scratch_folder());
  for (std::size_t i = 0; i < kHeaderPaths.size(); ++i) {
    os::write_file(scratch_folder() / kHeaderPaths.at(i), i + 1 < texts.size() ? texts[i + 1] : "");
  }
  scan::Recipe recipe{.text = std::string(texts[0]),
                      .options = "-I sub -DD=sub -DS(x)=#x -DX(x)=S(x)"};
  recipe.includes = scan::scan_includes(recipe, true);
  if (!stays_in_its_folder(recipe.includes)) return;
  require(scan::includes_unchanged(recipe), "the same files scan the same");

  const std::vector<scan::Lookup>& lookups = recipe.includes.lookups;
  const auto last = std::find_if(lookups.rbegin(), lookups.rend(),
                                 [](const scan::Lookup& lookup) { return lookup.digest; });
  if (last == lookups.rend()) return;
  os::write_file(scratch_folder() / last->path, last->content + " ");
  require(!scan::includes_unchanged(recipe), "an edited header is noticed");
}

const bool kIncludesAdded = add_target("includes", [](std::string_view input) {
  try {
    check_later_directive_is_found(input);
    check_scan(base::split(input, "\f"));
  } catch (const key::Bypass&) {
    // Always a safe answer.
  }
});

}  // namespace
}  // namespace clkiln::fuzz
