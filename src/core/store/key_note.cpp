#include "core/store/key_note.hpp"

namespace clkiln::store {
namespace {

constexpr base::Format kKeyNoteFormat{"CLKILN-K", 1};

}  // namespace

std::optional<base::Digest> key_note_id(const key::Key& key) {
  base::Writer writer;
  writer.raw(kKeyNoteFormat.magic);
  for (const auto& [name, label, digest, text] : key::as_keyed(key.fields)) {
    if (name == "input") return std::nullopt;
    if (name == "kind" || name == "namespace" || name == "source" || name == "il" ||
        name == "options")
      writer.digest(digest);
  }
  return base::digest_of(writer.bytes());
}

std::string encode_key_note(const Entry& entry) {
  const std::vector<key::Field> fields =
      key::without_private_text(key::candidate_key(entry.key.fields, 0).fields);
  base::Writer content;
  key::write_fields(content.number(entry.created.time_since_epoch().count()), fields);
  base::Writer body;
  base::Packed(content.bytes(), base::Packed::Aim::kSize).write(body);
  return base::seal(kKeyNoteFormat, body.bytes());
}

KeyNote decode_key_note(std::string_view bytes) {
  constexpr std::size_t kLargest = std::size_t{16} << 20;
  base::Reader body(base::unseal(kKeyNoteFormat, bytes));
  const std::string unpacked = base::Packed::read(body, kLargest).unpack();
  base::Reader content(unpacked);
  const base::Time created(content.duration());
  return {key::candidate_key(key::read_fields(content), 0), created};
}

std::optional<KeyNote> read_key_note(const Disk& disk, const key::Key& key) {
  return base::default_on<base::Error>([&] {
    const std::optional<base::Digest> id = key_note_id(key);
    const auto bytes = id ? disk.read(Item::kKeyNote, *id, Disk::Use::kNo) : std::nullopt;
    return bytes ? std::optional(decode_key_note(*bytes)) : std::nullopt;
  });
}

}  // namespace clkiln::store
