// What an entry gains after it was made. It is an item of its own, so that the entry's signed bytes
// never change. docs/dev/formats.md gives the layout.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "base/packed.hpp"
#include "base/shared_text.hpp"
#include "base/time.hpp"
#include "core/store/provenance.hpp"

namespace clkiln::store {

struct Supplement {
  base::Digest key{};
  base::Time entry_created;  ///< It serves no other entry of the key.
  Provenance provenance = Provenance::kOwn;
  std::string signature;  ///< As in Entry.

  base::Packed machine_code;
  base::Packed launch_code;
  base::SharedText facts;  ///< Corrections to the entry's, as its front has encoded them.
  /// The public keys that signed what it was made from, so that revoking one of them finds it.
  std::set<base::Digest> sources;

  /// An empty signature adds none.
  void add_source(std::string_view its_signature);
};

using SupplementPtr = std::shared_ptr<const Supplement>;

/// The name under which it travels. It is no key, so a reader that wants entries never meets it.
base::Digest supplement_id(const base::Digest& key, base::Time entry_created);

/// Throws base::TooLarge past kMaxEntrySize.
std::string encode_supplement(const Supplement& supplement);
/// Throws base::FormatError.
Supplement decode_supplement(const base::SharedText& bytes);

}  // namespace clkiln::store
