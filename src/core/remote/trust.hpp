// What this host takes from others, and what it puts its name to.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/remote/keys.hpp"
#include "core/remote/parcel.hpp"
#include "core/store/entry.hpp"
#include "core/store/miss.hpp"
#include "settings/settings.hpp"

namespace clkiln::remote {

/// A parcel that must not be used.
class Rejection : public base::Error {
 public:
  Rejection(store::MissReason reason, const std::string& message)
      : base::Error(message), reason_(reason) {}
  [[nodiscard]] store::MissReason reason() const { return reason_; }

 private:
  store::MissReason reason_;
};

/// What `decode` gives. Bytes that are not what their format says are rejected as altered.
template <class Decode>
auto decode_or_reject(const Decode& decode) try {
  return decode();
} catch (const base::FormatError& error) {
  throw Rejection(store::MissReason::kAltered, error.what());
}

class Trust {
 public:
  /// Reads the key files. One that cannot be used is a problem, and counts as not set.
  explicit Trust(const settings::Settings& settings);

  [[nodiscard]] const std::vector<base::Error>& problems() const { return problems_; }
  /// Whether anything from elsewhere could be accepted. A host trusts its own signing key.
  [[nodiscard]] bool reads() const { return takes_unsigned_ || !trusted_.empty(); }
  [[nodiscard]] bool signs() const { return signing_key_.has_value(); }
  [[nodiscard]] bool uploads() const { return takes_unsigned_ || signs(); }
  [[nodiscard]] bool takes_unsigned() const { return takes_unsigned_; }
  [[nodiscard]] const std::vector<PublicKey>& trusted_keys() const { return trusted_; }
  [[nodiscard]] std::optional<PublicKey> own_key() const {
    return signs() ? std::optional(signing_key_->public_key()) : std::nullopt;
  }

  /// Throws Rejection. `key` is the name that the bytes were found under, if they had one, and
  /// `kind` is what should lie there.
  [[nodiscard]] Parcel open(std::string_view bytes, std::optional<base::Digest> key,
                            Parcel::Kind kind = Parcel::Kind::kEntry) const;

  /// Signs it, if there is a key. Only for what this host made.
  void sign(Parcel& parcel) const;
  /// Whether it may leave this host as it is: an unsigned one does not where others are signed,
  /// unless `trust_remote` is on.
  [[nodiscard]] bool may_send(const Parcel& parcel) const;
  /// An entry that was compiled here is signed. Any other gets back the signature that it came
  /// with, and never this host's. Its key's fields lose their private text, and a candidate's
  /// number.
  [[nodiscard]] Parcel pack(const store::Entry& entry) const;
  [[nodiscard]] Parcel pack(const store::Supplement& supplement) const;
  /// Nothing unless the entry is this host's own, and has one.
  [[nodiscard]] std::optional<Parcel> pack_key_note(const store::Entry& entry) const;

 private:
  /// Throws Rejection.
  void check_signature(Parcel& parcel) const;

  std::optional<SigningKey> signing_key_;
  std::vector<PublicKey> trusted_;
  bool takes_unsigned_;
  std::vector<base::Error> problems_;
};

/// The entry in a parcel that `open` accepted, marked as another host's. Throws Rejection.
store::Entry unpack_entry(const Parcel& parcel);
store::Supplement unpack_supplement(const Parcel& parcel);

}  // namespace clkiln::remote
