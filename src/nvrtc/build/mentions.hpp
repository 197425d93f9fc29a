// What the text of a source or a header may make of the time and of its own path. The compiled code
// need not show either: a constant expression can turn them into any number.
#pragma once

#include <string_view>
#include <vector>

namespace clkiln::nvrtc {

struct Mentions {
  std::string_view time_macro;  ///< Empty if there is none.
  /// It uses a file's name in another way than to print it. A printed name shows in the code.
  bool computes_with_path = false;
  /// A macro names a header, and may have pasted that name together.
  bool has_computed_include = false;
};

Mentions mentions_in(const std::vector<std::string_view>& texts);

}  // namespace clkiln::nvrtc
