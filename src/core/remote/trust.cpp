#include "core/remote/trust.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/store/candidates.hpp"
#include "core/store/key_note.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "os/text.hpp"
#include "settings/advice.hpp"

namespace clkiln::remote {
namespace {

std::string read_key_file(const base::Path& path) {
  constexpr std::size_t kMaxKeyFileSize = 4 << 20;

  const os::File file = os::File::open(path, os::File::Access::kRead);
  if (!file) throw base::Error("there is no such file", "clkiln keygen makes keys");
  std::string text = os::decode_text_file(file.read_all(kMaxKeyFileSize));
  if (file.info().anyone_writes) {
    throw base::Error("anybody can change it",
                      std::string(os::kSystemName == "Linux" ? "run chmod o-w on it"
                                                             : settings::kHowToMakePrivate));
  }
  return text;
}

/// The entry as the host that compiled it sent it. A signature is passed on only if every later
/// host comes to the same bytes.
store::Entry as_first_sent(store::Entry entry) {
  entry.provenance = store::Provenance::kOwn;
  entry.signature.clear();
  entry.key.fields = key::without_private_text(std::move(entry.key.fields));
  if (entry.conditions) entry.key = key::candidate_key(std::move(entry.key.fields), 0);
  return entry;
}

store::Provenance provenance_of(const Parcel& parcel) {
  return parcel.is_trusted ? store::Provenance::kTrusted : store::Provenance::kUntrusted;
}

}  // namespace

Trust::Trust(const settings::Settings& settings) : takes_unsigned_(settings.trust_remote) {
  const auto note = [&](std::string_view setting, const base::Path& path,
                        const base::Error& error) {
    problems_.push_back(error.about(base::concat(setting, ": ", path, ": ")));
  };
  const auto read = [&](std::string_view setting, const base::Path& path, const auto& take) {
    if (path.empty()) return;
    if (const auto error = base::error_from<base::Error>([&] { take(read_key_file(path)); }))
      note(setting, path, *error);
  };
  read("trusted_keys", settings.trusted_keys, [&](const std::string& text) {
    PublicKeys parsed = parse_public_keys(text);
    if (parsed.keys.empty() && parsed.problems.empty())
      parsed.problems.emplace_back("it holds no key", "add the line of a .pub file");
    for (const auto& problem : parsed.problems)
      note("trusted_keys", settings.trusted_keys, problem);
    trusted_ = std::move(parsed.keys);
  });
  read("signing_key", settings.signing_key, [&](const std::string& text) {
    signing_key_ = SigningKey::parse(text);
    trusted_.push_back(signing_key_->public_key());
  });
}

Parcel Trust::open(std::string_view bytes, std::optional<base::Digest> key,
                   Parcel::Kind kind) const {
  Parcel parcel = decode_or_reject([&] { return decode_parcel(bytes); });
  const auto renamed = [&] {
    return Rejection(store::MissReason::kRenamed,
                     "it was made for the key " + base::to_hex(parcel.key));
  };
  const bool is_elsewhere = key && parcel.key != *key;
  if ((key && parcel.kind != kind) || (is_elsewhere && kind != Parcel::Kind::kEntry))
    throw renamed();
  check_signature(parcel);
  // Only its content, which is not read before that check, says whether it is a candidate.
  if (is_elsewhere && !is_place_for(unpack_entry(parcel), *key)) throw renamed();
  return parcel;
}

void Trust::check_signature(Parcel& parcel) const {
  if (parcel.signature.empty()) {
    if (takes_unsigned_) return;
    throw Rejection(store::MissReason::kUnsigned,
                    "it is not signed; give its writer a signing_key");
  }
  if (!is_valid_signature(parcel.signature, parcel.signed_message())) {
    throw Rejection(store::MissReason::kAltered, "it was changed after it was signed");
  }
  std::string stranger;
  const auto check = [&](std::string_view relation, const PublicKey& signer) {
    if (stranger.empty() && std::ranges::count(trusted_, signer) == 0)
      stranger = base::concat(relation, base::to_hex(signer), ", which is not in trusted_keys");
  };
  check("it is signed by ", signer_of(parcel.signature));
  // Its signer vouches only for what it added.
  if (parcel.kind == Parcel::Kind::kSupplement && stranger.empty()) {
    for (const PublicKey& source : unpack_supplement(parcel).sources)
      check("it holds code that was signed by ", source);
  }
  parcel.is_trusted = stranger.empty();
  if (!parcel.is_trusted && !takes_unsigned_)
    throw Rejection(store::MissReason::kStranger, stranger);
}

void Trust::sign(Parcel& parcel) const {
  if (signing_key_) parcel.signature = signing_key_->sign(parcel.signed_message());
}

bool Trust::may_send(const Parcel& parcel) const {
  return !parcel.signature.empty() || takes_unsigned_ || !signs();
}

Parcel Trust::pack(const store::Entry& entry) const {
  const store::Entry first = as_first_sent(entry);
  Parcel parcel{Parcel::Kind::kEntry, first.key.digest, store::encode_entry(first)};
  if (entry.provenance == store::Provenance::kOwn) {
    sign(parcel);
  } else if (!entry.signature.empty() &&
             is_valid_signature(entry.signature, parcel.signed_message())) {
    parcel.signature = entry.signature;
  }
  return parcel;
}

Parcel Trust::pack(const store::Supplement& supplement) const {
  store::Supplement first = supplement;
  first.provenance = store::Provenance::kOwn;
  first.signature.clear();
  Parcel parcel{Parcel::Kind::kSupplement, store::supplement_id(first.key, first.entry_created),
                store::encode_supplement(first), supplement.signature};
  if (supplement.provenance == store::Provenance::kOwn) sign(parcel);
  return parcel;
}

std::optional<Parcel> Trust::pack_key_note(const store::Entry& entry) const {
  const std::optional<base::Digest> id = store::key_note_id(entry.key);
  if (!id || entry.provenance != store::Provenance::kOwn) return std::nullopt;
  Parcel parcel{Parcel::Kind::kKeyNote, *id, store::encode_key_note(entry)};
  sign(parcel);
  return parcel;
}

store::Supplement unpack_supplement(const Parcel& parcel) {
  return decode_or_reject([&] {
    store::Supplement supplement = store::decode_supplement(parcel.content);
    if (store::supplement_id(supplement.key, supplement.entry_created) != parcel.key)
      throw base::FormatError("it is the supplement of another entry");
    supplement.provenance = provenance_of(parcel);
    supplement.signature = parcel.signature;
    return supplement;
  });
}

store::Entry unpack_entry(const Parcel& parcel) {
  return decode_or_reject([&] {
    store::Entry entry = store::decode_entry(parcel.content, parcel.key);
    if (entry.binary.empty()) throw base::FormatError("it holds no binary");
    entry.provenance = provenance_of(parcel);
    entry.signature = parcel.signature;
    return entry;
  });
}

}  // namespace clkiln::remote
