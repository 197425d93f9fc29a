// What an entry gains after it was made. It is an item of its own, so that the entry's signed bytes
// never change. docs/formats.md gives the layout.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/packed.hpp"
#include "base/time.hpp"
#include "cl/program.hpp"
#include "cl/program_folder.hpp"
#include "store/provenance.hpp"

namespace clkiln::store {

struct Supplement {
  base::Digest key{};
  base::Time entry_created;  ///< It serves no other entry of the key.
  Provenance provenance = Provenance::kOwn;
  std::string signature;  ///< As in Entry.

  base::Packed machine_code;
  base::Packed launch_code;
  std::vector<cl::KernelFacts> kernels;  ///< If the entry's own have proved incomplete.
  /// The public keys that signed what it was made from, so that revoking one of them finds it.
  std::set<base::Digest> sources;

  /// An empty signature adds none.
  void add_source(std::string_view its_signature);
};

using SupplementPtr = std::shared_ptr<const Supplement>;

/// The name under which it travels. It is no key, so a reader that wants entries never meets it.
base::Digest supplement_id(const base::Digest& key, base::Time entry_created);
/// A second name on a server, for the last one that was sent for any entry of the key. A reader
/// can ask for that before it has the entry.
base::Digest latest_supplement_id(const base::Digest& key);

/// Throws base::TooLarge past kMaxEntrySize.
std::string encode_supplement(const Supplement& supplement);
/// Throws base::FormatError.
Supplement decode_supplement(const base::SharedText& bytes);

base::Packed pack_launch_code(const cl::LaunchCode& code);
/// Throws base::FormatError.
cl::LaunchCode unpack_launch_code(const base::Packed& packed);
inline constexpr std::size_t kMostLaunchFiles = 256;
/// Whether a supplement that holds this takes no more. Every hit unpacks all of it.
bool is_full(const cl::LaunchCode& code);

}  // namespace clkiln::store
