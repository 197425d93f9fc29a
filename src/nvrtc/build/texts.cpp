#include "nvrtc/build/texts.hpp"

#include <algorithm>
#include <cctype>
#include <functional>

#include "base/text.hpp"

namespace clkiln::nvrtc {
namespace {

bool is_word_at(std::string_view text, std::size_t start, std::size_t size) {
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  const std::string_view before = base::trim(text.substr(0, start));
  const std::string_view after = base::trim(text.substr(start + size));
  const bool is_directive =
      before.ends_with('#') && (after.starts_with('<') || after.starts_with('"'));
  return !is_directive && !(is_letter(start) && is_letter(start - 1)) && !is_letter(start + size);
}

}  // namespace

bool Texts::search(std::string_view part, bool as_word) {
  const auto [known, is_new] = known_.emplace(std::pair(part, as_word), part.empty());
  if (!is_new || part.empty()) return known->second;
  const std::boyer_moore_horspool_searcher searcher(part.begin(), part.end());
  for (const std::string_view text : texts_) {
    for (const auto* at = text.begin(); (at = std::search(at, text.end(), searcher)) != text.end();
         ++at) {
      if (!as_word || is_word_at(text, at - text.begin(), part.size())) return known->second = true;
    }
  }
  return false;
}

}  // namespace clkiln::nvrtc
