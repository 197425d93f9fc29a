// Named fields, and the key that they make.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/digest.hpp"

namespace clkiln::key {

/// Changes when the same fields would no longer mean the same code.
inline constexpr std::uint64_t kKeyVersion = 2;
/// A recording's id says nothing of code, so it outlasts that version.
inline constexpr std::uint64_t kRecordingIdVersion = 1;

/// What is asked of the compiler: an executable from source, an object, or a link.
enum class Kind { kBuild, kCompile, kLink };
std::string_view name_of(Kind kind);

/// One thing that a key depends on. `label` and `text` do not go into the key.
///
/// A front chooses its own names. The core knows these: the device's fields come first, and the
/// recipe's begin with "kind"; "includes" covers all headers, and a "header" only explains it;
/// an "input" is the key of a link's input; "variable", "namespace", "options" and "working
/// folder" are private to their host. One from `tokens_field` stands in for others.
struct Field {
  std::string name;
  std::string label;  ///< Which header, file or variable.
  base::Digest digest{};
  std::string text;  ///< The value for people, cut short if it is long; never source.
};

struct Key {
  base::Digest digest{};
  std::vector<Field> fields;
};

/// Cuts a long value short, for a field's text or label.
std::string shown(std::string_view text);
Field text_field(std::string name, std::string_view value, std::string label = {});
/// Its text gives only the size.
Field content_field(std::string name, std::string_view content);

/// Takes the place in the key of the fields called `name`, where texts that are written differently
/// make the same code. Those then only say how the text was written.
Field tokens_field(std::string_view name, const base::Digest& digest);
bool is_tokens_field(const Field& field);
/// Without any such field.
std::vector<Field> as_written(std::vector<Field> fields);
/// With no field that is not in the key, and no text. Those for tokens get the names of the fields
/// that they stand for.
std::vector<Field> as_keyed(const std::vector<Field>& fields);

/// The key that these fields make.
base::Digest digest_of(const std::vector<Field>& fields, std::uint64_t version = kKeyVersion);
/// The same as written and without the device's fields, for a recipe that is no link: the id of its
/// recording.
base::Digest recipe_fingerprint(const std::vector<Field>& fields);

/// Each of a key's candidates is stored under a key of its own. That of number 0 is the key itself.
/// The fields may be those of any of them.
Key candidate_key(std::vector<Field> fields, unsigned number);

/// Whether it is of an earlier version. No build asks for such a key, and its entry may be wrong.
bool is_outdated(const Key& key);

inline constexpr std::string_view kNotShared = "(not shared)";
/// With no value that the user has set and no path of this host. The digests stay.
std::vector<Field> without_private_text(std::vector<Field> fields);

void write_fields(base::Writer& writer, const std::vector<Field>& fields);
std::vector<Field> read_fields(base::Reader& reader);

}  // namespace clkiln::key
