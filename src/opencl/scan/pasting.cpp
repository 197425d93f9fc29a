#include "opencl/scan/pasting.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace clkiln::scan {
namespace {

class Pieces {
 public:
  void add(std::string_view options) { texts_.push_back({options, nullptr}); }
  void add(const SourceText& source) { texts_.push_back({source.text(), &source}); }

  [[nodiscard]] bool has_paste() const {
    return std::ranges::any_of(texts_, [](const Text& each) {
      if (each.source != nullptr) return each.source->has_paste();
      return base::contains(each.text, "##") || base::contains(each.text, "%:%:") ||
             base::contains(each.text, "?\?=");
    });
  }

  /// Whether two or more of them spell the name.
  bool spell(std::string_view name) {
    std::set<std::size_t> ends = {0};
    for (std::size_t at = 0; at + 2 <= name.size(); ++at) {
      if (!ends.contains(at)) continue;
      const std::set<std::string_view>& words = starting_with(name.substr(at, 2));
      for (std::size_t size = 2; at + size <= name.size() && size < name.size(); ++size) {
        if (words.contains(name.substr(at, size))) ends.insert(at + size);
      }
    }
    return ends.contains(name.size());
  }

 private:
  struct Text {
    std::string_view text;
    const SourceText* source;
  };

  const std::set<std::string_view>& starting_with(std::string_view start) {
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

  std::vector<Text> texts_;
  std::map<std::string_view, std::set<std::string_view>> words_;
};

}  // namespace

Pasted find_pasted(const Recipe& recipe, const OwnTexts& texts, const Headers& headers) {
  Pieces pieces;
  if (recipe.options) pieces.add(*recipe.options);
  pieces.add(recipe.driver_options);
  for (const SourceText& text : texts.all) pieces.add(text);
  for (const Header* header : headers.found()) pieces.add(header->text);
  if (!pieces.has_paste()) return {};

  Pasted pasted{.pops_macros = pieces.spell("pop_macro")};
  for (const auto& [name, kind] : kReservedWords) {
    if (!pieces.spell(name)) continue;
    pasted.findings.add(Mark{kind == Mark::Kind::kProbe ? Mark::Kind::kOpaque : kind, 0, name});
  }
  return pasted;
}

}  // namespace clkiln::scan
