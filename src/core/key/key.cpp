#include "core/key/key.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/path.hpp"
#include "base/text.hpp"

namespace clkiln::key {
namespace {
constexpr std::string_view kTokens = " tokens";
}

std::string_view name_of(Kind kind) {
  constexpr std::array<std::string_view, 3> kNames = {"build", "compile", "link"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string shown(std::string_view text) {
  constexpr std::size_t kLongest = 4096;
  return text.size() <= kLongest ? std::string(text)
                                 : base::concat(text.substr(0, kLongest), "...");
}

Field text_field(std::string name, std::string_view value, std::string label) {
  return {std::move(name), std::move(label), base::digest_of(value), shown(value)};
}

Field content_field(std::string name, std::string_view content) {
  return {std::move(name), "", base::digest_of(content), std::to_string(content.size()) + " bytes"};
}

Field tokens_field(std::string_view name, const base::Digest& digest) {
  return {base::concat(name, kTokens), "", digest, ""};
}

bool is_tokens_field(const Field& field) {
  return field.name.ends_with(kTokens);
}

std::vector<Field> as_written(std::vector<Field> fields) {
  std::erase_if(fields, is_tokens_field);
  return fields;
}

std::vector<Field> as_keyed(const std::vector<Field>& fields) {
  const auto stands_for = [](const Field& field) {
    return std::string_view(field.name).substr(0, field.name.size() - kTokens.size());
  };
  // "includes" covers the headers, without the number of paths that lead to each.
  std::set<std::string_view> left_out = {"header"};
  for (const Field& field : fields) {
    if (is_tokens_field(field)) left_out.insert(stands_for(field));
  }
  std::vector<Field> keyed;
  for (const Field& field : fields) {
    if (is_tokens_field(field)) {
      // A second digest sets it apart from a text that is written just as the tokens are.
      keyed.push_back(
          {.name = std::string(stands_for(field)),
           .digest = base::digest_of(base::Writer().text(kTokens).digest(field.digest).bytes())});
    } else if (!left_out.contains(field.name)) {
      keyed.push_back({.name = field.name, .digest = field.digest});
    }
  }
  return keyed;
}

base::Digest digest_of(const std::vector<Field>& fields, std::uint64_t version) {
  base::Writer all;
  all.number(version);
  for (const Field& field : as_keyed(fields)) all.text(field.name).digest(field.digest);
  return base::digest_of(all.bytes());
}

base::Digest recipe_fingerprint(const std::vector<Field>& fields) {
  return digest_of(as_written({std::ranges::find(fields, "kind", &Field::name), fields.end()}),
                   kRecordingIdVersion);
}

Key candidate_key(std::vector<Field> fields, unsigned number) {
  std::erase_if(fields, [](const Field& field) { return field.name == "candidate"; });
  if (number > 0) fields.push_back(text_field("candidate", std::to_string(number)));
  return {digest_of(fields), std::move(fields)};
}

bool is_outdated(const Key& key) {
  return digest_of(key.fields) != key.digest;
}

std::vector<Field> without_private_text(std::vector<Field> fields) {
  constexpr auto kPrivate =
      std::to_array<std::string_view>({"variable", "namespace", "options", "working folder"});
  for (Field& field : fields) {
    if (field.name.ends_with("header")) field.label = base::file_name_of(field.label);
    if (!field.text.empty() && std::ranges::count(kPrivate, field.name) > 0) {
      field.text = kNotShared;
    }
  }
  return fields;
}

void write_fields(base::Writer& writer, const std::vector<Field>& fields) {
  writer.number(fields.size());
  for (const Field& field : fields) {
    writer.text(field.name).text(field.label).digest(field.digest).text(field.text);
  }
}

std::vector<Field> read_fields(base::Reader& reader) {
  std::vector<Field> fields;
  for (std::size_t left = reader.count(); left > 0; --left) {
    Field& field = fields.emplace_back();
    field.name = reader.text();
    field.label = reader.text();
    field.digest = reader.digest();
    field.text = reader.text();
  }
  return fields;
}

}  // namespace clkiln::key
