#include "opencl/scan/layout.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "opencl/scan/macros.hpp"
#include "opencl/scan/markers.hpp"
#include "opencl/scan/options.hpp"
#include "opencl/scan/pasting.hpp"
#include "opencl/scan/tokens.hpp"
#include "os/paths.hpp"

namespace clkiln::scan {
namespace {

using TokensOfTexts = std::map<const SourceText*, TextTokens>;

std::string without_gaps(std::string tokens) {
  std::ranges::replace(tokens, TextTokens::kGap, TextTokens::kNoGap);
  return tokens;
}

/// A macro may be defined again with no warning only if it has gaps in the same places. Returns
/// whether two definitions differ just in that. Makes the gaps matter in those that may repeat one
/// of the driver's or of the options.
bool check_definitions(TokensOfTexts& all, const Recipe& recipe) {
  const auto options = macros_in_options(recipe.options.value_or(""), "");
  std::unordered_map<std::string, std::string> spellings;
  for (auto& [source, text] : all) {
    for (const auto& [name, begin, end] : text.definitions) {
      const std::string own = text.tokens.substr(begin, end - begin);
      if (spellings.try_emplace(without_gaps(own), own).first->second != own) return true;
      if (own.find(TextTokens::kGap) == std::string::npos) continue;
      if (options.contains(std::string(name)) || may_be_driver_macro(name)) {
        std::ranges::replace(std::span(text.tokens).subspan(begin, end - begin), TextTokens::kGap,
                             TextTokens::kGapThatMatters);
      }
    }
  }
  return false;
}

bool definitions_may_warn(std::string_view options) {
  for (const auto& [name, macro] : macros_in_options(options, "")) {
    for (const std::string& definition : macro.definitions) {
      const std::string line = base::concat("#define ", name, definition);
      const std::optional<TextTokens> text = tokens_in(SourceText(line));
      if (text && text->may_warn) return true;
    }
  }
  return false;
}

/// A worker that has only a recording moves such a file, and so changes the source.
bool includes_by_absolute_path(const SourceText& source) {
  return std::ranges::any_of(source.marks(), [](const Mark& mark) {
    return mark.kind == Mark::Kind::kInclude &&
           os::is_absolute(os::decodings_of(mark.name()).front());
  });
}

bool uses_layout_words(const Recipe& recipe, const OwnTexts& texts, const Headers& headers) {
  const std::string options = without_include_paths(recipe.options.value_or(""));
  Pieces pieces(recipe, texts, headers);
  return std::ranges::any_of(kLayoutWords, [&](std::string_view word) {
    return base::contains(options, word) || pieces.spell(word, word.starts_with("__") ? 1 : 2);
  });
}

}  // namespace

std::optional<DigestsOfTexts> digest_tokens(const Recipe& recipe, const OwnTexts& texts,
                                            const Headers& headers) {
  const std::string options = recipe.options.value_or("");
  if (!has_only_plain_options(options) || includes_by_absolute_path(texts.all.front()) ||
      uses_layout_words(recipe, texts, headers))
    return std::nullopt;

  std::vector<const SourceText*> sources;
  for (std::size_t i = 0; i <= recipe.headers.size(); ++i) sources.push_back(&texts.all[i]);
  for (const Header* header : headers.found()) sources.push_back(&header->text);
  TokensOfTexts all;
  bool shows_gaps = base::contains(options, "#") || base::contains(options, "%:");
  const bool warns = std::ranges::count(split_options(options), "-w", &Word::text) == 0;
  if (warns && definitions_may_warn(options)) return std::nullopt;
  for (const SourceText* source : sources) {
    std::optional<TextTokens> text = tokens_in(*source);
    if (!text || (warns && text->may_warn)) return std::nullopt;
    if (!warns) std::ranges::replace(text->tokens, TextTokens::kGapThatMayWarn, TextTokens::kGap);
    shows_gaps = shows_gaps || text->shows_gaps;
    all.emplace(source, *std::move(text));
  }
  if (warns && check_definitions(all, recipe)) return std::nullopt;

  if (const auto marker = recipe.kind == Kind::kBuild ? find_marker(recipe.text) : std::nullopt) {
    std::string& tokens = all[sources.front()].tokens;
    tokens.replace(tokens.rfind(marker->random), marker->random.size(), 1, '\0');
  }
  DigestsOfTexts digests;
  for (auto& [source, text] : all) {
    digests[source] =
        base::digest_of(shows_gaps ? std::move(text.tokens) : without_gaps(std::move(text.tokens)));
  }
  return digests;
}

}  // namespace clkiln::scan
