// What tells one key from another, in words.
#pragma once

#include <string>
#include <vector>

#include "core/key/key.hpp"

namespace clkiln::explain {

struct Difference {
  const key::Field* before = nullptr;  ///< Null if the field is new.
  const key::Field* after = nullptr;   ///< Null if it is gone.

  [[nodiscard]] const key::Field& field() const { return after != nullptr ? *after : *before; }
};

/// Leaves out a difference that only follows from another. The result points into the arguments.
/// If a list `may_lack_headers`, no header is called new or gone.
std::vector<Difference> differences_between(const std::vector<key::Field>& before,
                                            const std::vector<key::Field>& after,
                                            bool may_lack_headers);

/// "header src/common.h changed", "option -DN=4 became -DN=8".
std::string in_words(const Difference& difference, bool may_lack_headers);

}  // namespace clkiln::explain
