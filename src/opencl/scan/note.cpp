#include "opencl/scan/note.hpp"

namespace clkiln::scan {
namespace {

/// Its version rises whenever a scan of the same texts would find anything else.
constexpr base::Format kScanFormat{"CLKILN-W", 1};

}  // namespace

base::Digest note_id(const Recipe& recipe) {
  base::Writer all;
  all.raw(kScanFormat.magic).number(kScanFormat.version).text(name_of(recipe.kind));
  all.digest(recipe.text_digest.value()).number(recipe.text.size()).optional_text(recipe.options);
  all.text(recipe.driver_options).number(recipe.sees_system_headers ? 1 : 0);
  write_macros(all, recipe.device_macros);
  for (const EmbeddedHeader& header : recipe.headers) all.text(header.name).text(header.text);
  return base::digest_of(all.bytes());
}

std::optional<Note> read_note(const store::Disk& disk, const base::Digest& id) {
  return base::default_on<base::Error>([&]() -> std::optional<Note> {
    const auto bytes = disk.read(store::Item::kScan, id, store::Disk::Use::kYes);
    if (!bytes) return std::nullopt;
    base::Reader reader(base::unseal(kScanFormat, *bytes));
    if (reader.digest() != id) return std::nullopt;
    Note note{.includes = reader.digest(),
              .paths_matter = reader.number() != 0,
              .time_macro = std::string(reader.text())};
    if (reader.number() != 0) note.tokens = read_token_digests(reader);
    if (reader.at_end()) return note;
    for (Trace::Names& names : note.names.emplace(reader.count())) {
      for (std::size_t left = reader.count(); left > 0; --left) names.emplace_back(reader.text());
    }
    return note;
  });
}

void write_note(const store::Disk& disk, const base::Digest& id, const Note& note) {
  if (!disk.folder().writable()) return;
  base::Writer writer;
  writer.digest(id).digest(note.includes).number(note.paths_matter ? 1 : 0).text(note.time_macro);
  writer.number(note.tokens ? 1 : 0);
  if (note.tokens) write_token_digests(writer, *note.tokens);
  if (note.names) {
    writer.number(note.names->size());
    for (const Trace::Names& names : *note.names) {
      writer.number(names.size());
      for (const std::string& name : names) writer.text(name);
    }
  }
  base::error_from<base::Error>(
      [&] { disk.write(store::Item::kScan, id, base::seal(kScanFormat, writer.bytes())); });
}

}  // namespace clkiln::scan
