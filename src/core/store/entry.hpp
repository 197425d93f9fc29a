// An entry: a binary, and all that the binary forgets. docs/dev/formats.md gives the layout.
#pragma once

#include <memory>
#include <string>

#include "base/packed.hpp"
#include "base/time.hpp"
#include "core/key/key.hpp"
#include "core/store/supplement.hpp"

namespace clkiln::store {

/// For the file, and for each part of it once unpacked.
inline constexpr std::size_t kMaxEntrySize = std::size_t{512} << 20;

struct Entry {
  key::Key key;
  key::Kind kind = key::Kind::kBuild;
  std::string device_name;
  base::Time created;
  base::Duration compile_time{};
  bool started_compiler = false;  ///< That time includes the start of the compiler.
  Provenance provenance = Provenance::kOwn;
  /// The signature that it came with, if any, so that it can be passed on.
  std::string signature;

  /// Only a candidate has it: a digest of the conditions in its facts.
  std::optional<base::Digest> conditions;
  /// What the binary forgets, as its front has encoded it.
  base::SharedText facts;

  base::Packed binary;        ///< As the compiler gave it.
  base::Packed machine_code;  ///< Loads faster than `binary`. Only if it was made with the entry.

  SupplementPtr supplement;  ///< Null if it has none. It is encoded apart.
};

using EntryPtr = std::shared_ptr<const Entry>;

/// Whether this host may sign the entry or its supplement.
bool has_own_work(const Entry& entry);

/// It counts the supplement in.
const base::Packed& machine_code_of(const Entry& entry);

/// Throws base::TooLarge past kMaxEntrySize.
std::string encode_entry(const Entry& entry);
/// Throws base::FormatError for any damage, and for the entry of another key.
Entry decode_entry(const base::SharedText& bytes, const base::Digest& key);

bool belongs_to(const Supplement& supplement, const Entry& entry);

}  // namespace clkiln::store
