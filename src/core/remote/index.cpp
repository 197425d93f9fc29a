#include "core/remote/index.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "base/text.hpp"

namespace clkiln::remote {
namespace {

using namespace std::chrono_literals;

constexpr base::Format kIndexFormat{"CLKILN-I", 1};
/// Stands in for the key of hosts that do not sign.
constexpr PublicKey kNoSigner{};

base::Digest index_id(const PublicKey& signer) {
  return base::digest_of(base::Writer().raw(kIndexFormat.magic).digest(signer).bytes());
}

/// An unsigned index whose ids are public keys. It tells a host with `trust_remote` where to look.
base::Digest signers_id() {
  return base::digest_of(kIndexFormat.magic);
}

/// Throws Rejection.
Index read_index(Remote& remote, const Trust& trust, const base::Digest& id) {
  const Answer bytes = remote.get(id);
  if (!bytes) return {};
  return decode_or_reject([&] {
    return decode_index(id == signers_id() ? decode_parcel(*bytes).content
                                           : trust.open(*bytes, id, Parcel::Kind::kIndex).content);
  });
}

Index merged(Index index, const Index& more) {
  for (const auto& [id, listing] : more) {
    const auto [place, is_new] = index.emplace(id, listing);
    const base::Duration later = listing.used - place->second.used;
    if (later > (listing.revision == place->second.revision ? 1h : 0h)) place->second = listing;
  }
  return index;
}

Index within_limit(Index index) {
  if (index.size() <= kMostListings) return index;
  std::set<std::pair<base::Time, base::Digest>> by_age;
  for (const auto& [id, listing] : index) by_age.emplace(listing.used, id);
  for (auto oldest = by_age.begin(); index.size() > kMostListings; ++oldest)
    index.erase(oldest->second);
  return index;
}

// Not every server can write on a condition, so a writer may undo the write of another. Each waits
// until those who read before its write have written too, and then looks whether its part is there.
void add_to_index(Remote& remote, const Trust& trust, const base::Digest& id, const Index& more) {
  constexpr int kMostWrites = 16;
  std::random_device random;
  for (int writes = 0;; ++writes) {
    const base::Stopwatch watch;
    const Index present =
        base::default_on<Rejection>([&] { return read_index(remote, trust, id); });
    const Index wanted = within_limit(merged(present, more));
    if (wanted == present) return;
    if (writes == kMostWrites) {
      throw Failure(Failure::Kind::kRefused,
                    remote.address().name + ": its index of recordings does not keep what is added",
                    "it must answer a read with what was last written");
    }
    Parcel parcel{Parcel::Kind::kIndex, id, encode_index(wanted)};
    if (id != signers_id()) trust.sign(parcel);
    remote.put(id, encode_parcel(parcel));
    const base::Duration pause = std::clamp<base::Duration>(4 * watch.elapsed(), 250ms, 4s);
    base::sleep_for(pause + pause * (random() % 1000) / 1000);
  }
}

}  // namespace

std::string encode_index(const Index& index) {
  base::Writer writer;
  for (const auto& [id, listing] : index)
    writer.digest(id).digest(listing.revision).number(listing.used.time_since_epoch().count());
  return base::seal(kIndexFormat, writer.bytes());
}

Index decode_index(std::string_view bytes) {
  Index index;
  for (base::Reader reader(base::unseal(kIndexFormat, bytes)); !reader.at_end();) {
    Listing& listing = index[reader.digest()];
    listing = {reader.digest(), base::Time(reader.duration())};
    // Or a wrong clock would keep every later revision out.
    if (listing.used > base::now() + 24h) listing.used = {};
  }
  return index;
}

base::Digest listed_name(const std::optional<PublicKey>& signer, const base::Digest& id) {
  return base::digest_of(
      base::Writer().digest(index_id(signer.value_or(kNoSigner))).digest(id).bytes());
}

Index read_own_index(Remote& remote, const Trust& trust) {
  const base::Digest id = index_id(trust.own_key().value_or(kNoSigner));
  return base::default_on<Rejection>([&] { return read_index(remote, trust, id); });
}

void add_to_own_index(Remote& remote, const Trust& trust, const Index& listings) {
  add_to_index(remote, trust, index_id(trust.own_key().value_or(kNoSigner)), listings);
  if (const auto key = trust.own_key()) add_to_index(remote, trust, signers_id(), {{*key, {}}});
}

Index read_trusted_indexes(Remote& remote, const Trust& trust, std::vector<std::string>& problems) {
  const auto read = [&](const base::Digest& id) {
    Index index;
    if (const auto why =
            base::error_from<Rejection>([&] { index = read_index(remote, trust, id); }))
      problems.push_back(
          base::concat(remote.address().name, ": an index is not used: ", why->what()));
    return index;
  };
  std::set<PublicKey> signers(trust.trusted_keys().begin(), trust.trusted_keys().end());
  if (trust.takes_unsigned()) {
    signers.insert(kNoSigner);
    for (const auto& [signer, listing] : read(signers_id())) signers.insert(signer);
  }
  Index all;
  for (const PublicKey& signer : signers) {
    Index own = read(index_id(signer));
    for (auto& [id, listing] : own) listing.signer = signer;
    all = merged(std::move(all), own);
  }
  return all;
}

}  // namespace clkiln::remote
