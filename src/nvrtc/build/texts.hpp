#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace clkiln::nvrtc {

/// Several texts, in which the same few words are looked for again and again. It keeps no copies.
class Texts {
 public:
  void add(std::string_view text) { texts_.push_back(text); }
  [[nodiscard]] const std::vector<std::string_view>& all() const { return texts_; }

  bool have(std::string_view part) { return search(part, false); }
  /// With no letter or digit beside it, and not as the name of a directive.
  bool have_word(std::string_view word) { return search(word, true); }

 private:
  bool search(std::string_view part, bool as_word);

  std::vector<std::string_view> texts_;
  std::map<std::pair<std::string, bool>, bool> known_;
};

}  // namespace clkiln::nvrtc
