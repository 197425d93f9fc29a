// Where a source or a header changed. The journal holds no text, so that must be found elsewhere.
#pragma once

#include <optional>
#include <string>

#include "core/store/disk.hpp"
#include "core/store/explain/differences.hpp"

namespace clkiln::cli {

/// Takes texts from recordings, from the `dump` folder and from a header's own file, if they match
/// the digest in the key.
class ChangedLines {
 public:
  ChangedLines(const store::Disk& disk, base::Path dump) : disk_(disk), dump_(std::move(dump)) {}

  /// "line 3 went from ... to ...". Nothing unless both texts are at hand, and once a hundred have
  /// been looked for.
  std::optional<std::string> first_in(const explain::Difference& difference, const key::Key& before,
                                      const key::Key& after);

 private:
  [[nodiscard]] std::optional<std::string> text_of(const key::Field& field,
                                                   const key::Key& key) const;

  const store::Disk& disk_;
  base::Path dump_;
  std::size_t looked_for_ = 0;
};

}  // namespace clkiln::cli
