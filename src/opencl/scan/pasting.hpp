// Names that matter to a key, and that ## could put together from words of the program.
#pragma once

#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "opencl/scan/walk.hpp"

namespace clkiln::scan {

/// The words of the options, the recipe's texts and the headers read so far, in every branch. A
/// piece is a word outside comments and strings.
class Pieces {
 public:
  Pieces(const Recipe& recipe, const OwnTexts& texts, const Headers& headers);

  /// Whether the program has ##, and two or more of them spell the name. Most programs have
  /// enough words of one letter to spell some name by chance.
  bool spell(std::string_view name, std::size_t shortest_piece = 2);
  /// For the reserved words that they spell.
  Findings findings();

 private:
  struct Text {
    std::string_view text;
    const SourceText* source = nullptr;
  };

  const std::set<std::string_view>& starting_with(std::string_view start);

  std::vector<Text> texts_;
  bool has_paste_ = false;
  std::map<std::string_view, std::set<std::string_view>> words_;
};

}  // namespace clkiln::scan
