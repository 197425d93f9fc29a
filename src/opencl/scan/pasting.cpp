#include "opencl/scan/pasting.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace clkiln::scan {

Pieces::Pieces(const Recipe& recipe, const OwnTexts& texts, const Headers& headers) {
  if (recipe.options) texts_.push_back({*recipe.options});
  texts_.push_back({recipe.driver_options});
  for (const SourceText& text : texts.all) texts_.push_back({text.text(), &text});
  for (const Header* header : headers.found())
    texts_.push_back({header->text.text(), &header->text});
  has_paste_ = std::ranges::any_of(texts_, [](const Text& each) {
    if (each.source != nullptr) return each.source->has_paste();
    return base::contains(each.text, "##") || base::contains(each.text, "%:%:") ||
           base::contains(each.text, "?\?=");
  });
}

bool Pieces::spell(std::string_view name, std::size_t shortest_piece) {
  return has_paste_ && base::is_made_of_pieces(name, shortest_piece, [&](std::string_view piece) {
           return starting_with(piece.substr(0, shortest_piece)).contains(piece);
         });
}

Findings Pieces::findings() {
  Findings findings;
  for (const auto& [name, kind] : kReservedWords) {
    if (spell(name))
      findings.add(Mark{kind == Mark::Kind::kProbe ? Mark::Kind::kOpaque : kind, 0, name});
  }
  return findings;
}

const std::set<std::string_view>& Pieces::starting_with(std::string_view start) {
  const auto [known, is_new] = words_.try_emplace(start);
  if (!is_new) return known->second;
  for (const auto& [text, source] : texts_) {
    for (std::size_t at = 0; (at = text.find(start, at)) != std::string_view::npos; ++at) {
      if (at > 0 && is_identifier_char(text[at - 1])) continue;
      if (source != nullptr && source->outline().inert_at(at) != nullptr) continue;
      known->second.insert(first_word(text.substr(at)));
    }
  }
  return known->second;
}

}  // namespace clkiln::scan
