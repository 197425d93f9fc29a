#include "opencl/scan/recipe.hpp"

#include <algorithm>

#include "opencl/scan/limits.hpp"
#include "opencl/scan/options.hpp"

namespace clkiln::scan {
namespace {

enum class TextForm { kSource, kIl, kMarkedSource };

enum ScanFlag : std::uint64_t {
  kPathsMatter = 1,
  kHasTokens = 2,
  kIsKeyedAsWritten = 4,
  kHasMacros = 8,
  kLacksEmptyPlaces = 16
};

cl::DeviceMacros read_macros(base::Reader& reader) {
  cl::DeviceMacros macros;
  for (std::size_t names = reader.count(); names > 0; --names) {
    std::set<std::string>& values = macros[std::string(reader.text())];
    for (std::size_t left = reader.count(); left > 0; --left) values.emplace(reader.text());
  }
  return macros;
}

void write_scanned(base::Writer& writer, const Recipe& recipe) {
  const Includes& includes = recipe.includes;
  const auto flag = [](bool is_set, ScanFlag value) { return is_set ? value : std::uint64_t{0}; };
  writer.digest(includes.digest)
      .number(flag(includes.paths_matter, kPathsMatter) |
              flag(recipe.tokens.has_value(), kHasTokens) |
              flag(recipe.is_keyed_as_written, kIsKeyedAsWritten) |
              flag(!recipe.device_macros.empty(), kHasMacros) |
              flag(includes.lacks_empty_places, kLacksEmptyPlaces));
  if (recipe.tokens) write_token_digests(writer, *recipe.tokens);
  if (!recipe.device_macros.empty()) write_macros(writer, recipe.device_macros);
  writer.number(includes.lookups.size());
  for (const Lookup& lookup : includes.lookups) {
    writer.text(lookup.path).number(lookup.digest ? 1 : 0);
    if (lookup.digest) writer.digest(*lookup.digest).text(lookup.content);
  }
}

void read_scanned(base::Reader& reader, Recipe& recipe) {
  Includes& includes = recipe.includes;
  includes.digest = reader.digest();
  const std::uint64_t flags = reader.number();
  includes.paths_matter = (flags & kPathsMatter) != 0;
  includes.lacks_empty_places = (flags & kLacksEmptyPlaces) != 0;
  recipe.is_keyed_as_written = (flags & kIsKeyedAsWritten) != 0;
  if ((flags & kHasTokens) != 0) recipe.tokens = read_token_digests(reader);
  if ((flags & kHasMacros) != 0) recipe.device_macros = read_macros(reader);
  for (std::size_t left = reader.count(); left > 0; --left) {
    Lookup& lookup = includes.lookups.emplace_back();
    lookup.path = reader.text();
    if (reader.number() == 0) continue;
    lookup.digest = reader.digest();
    lookup.content = reader.text();
  }
}

Recipe read_recipe_at(base::Reader& reader, std::uint64_t version, std::size_t depth) {
  if (depth > kMaxLinkDepth) throw base::FormatError("its links are nested too deeply");
  Recipe recipe;
  recipe.kind = reader.choice(Kind::kLink);
  const TextForm form = reader.choice(TextForm::kMarkedSource);
  recipe.is_il = form == TextForm::kIl;
  recipe.ignores_marker = form == TextForm::kMarkedSource;
  recipe.text = reader.text();
  recipe.options = reader.optional_text();
  for (std::size_t left = reader.count(); left > 0; --left) {
    const auto id = static_cast<std::uint32_t>(reader.number());
    recipe.constants[id] = reader.text();
  }
  for (std::size_t left = reader.count(); left > 0; --left) {
    EmbeddedHeader& header = recipe.headers.emplace_back();
    header.name = reader.text();
    header.text = reader.text();
  }
  for (std::size_t left = reader.count(); left > 0; --left) {
    recipe.inputs.push_back(
        std::make_shared<const Recipe>(read_recipe_at(reader, version, depth + 1)));
  }
  recipe.name_space = reader.text();
  recipe.keyed_options = reader.optional_text();
  recipe.working_folder = reader.text();
  read_scanned(reader, recipe);
  if (version >= 3) recipe.float_modes = read_float_modes(reader);
  return recipe;
}

}  // namespace

bool makes_executable(const Recipe& recipe) {
  if (recipe.kind != Kind::kLink) return recipe.kind == Kind::kBuild;
  return std::ranges::count(split_options(recipe.options.value_or("")), "-create-library",
                            &Word::text) == 0;
}

void write_recipe(base::Writer& writer, const Recipe& recipe) {
  const TextForm source = recipe.ignores_marker ? TextForm::kMarkedSource : TextForm::kSource;
  writer.number(static_cast<std::uint64_t>(recipe.kind));
  writer.number(static_cast<std::uint64_t>(recipe.is_il ? TextForm::kIl : source));
  writer.text(recipe.text).optional_text(recipe.options);
  writer.number(recipe.constants.size());
  for (const auto& [id, value] : recipe.constants) writer.number(id).text(value);
  writer.number(recipe.headers.size());
  for (const EmbeddedHeader& header : recipe.headers) writer.text(header.name).text(header.text);
  writer.number(recipe.inputs.size());
  for (const RecipePtr& input : recipe.inputs) write_recipe(writer, *input);
  writer.text(recipe.name_space)
      .optional_text(recipe.keyed_options)
      .text(recipe.working_folder.string());
  write_scanned(writer, recipe);
  write_float_modes(writer, recipe.float_modes);
}

Recipe read_recipe(base::Reader& reader, std::uint64_t version) {
  return read_recipe_at(reader, version, 0);
}

void write_macros(base::Writer& writer, const cl::DeviceMacros& macros) {
  writer.number(macros.size());
  for (const auto& [name, values] : macros) {
    writer.text(name).number(values.size());
    for (const std::string& value : values) writer.text(value);
  }
}

void write_token_digests(base::Writer& writer, const TokenDigests& tokens) {
  writer.digest(tokens.source).digest(tokens.embedded_headers).digest(tokens.includes);
}

TokenDigests read_token_digests(base::Reader& reader) {
  return {reader.digest(), reader.digest(), reader.digest()};
}

void write_float_modes(base::Writer& writer, const FloatModes& modes) {
  modes.at_start.write(writer);
  modes.at_build.write(writer);
}

FloatModes read_float_modes(base::Reader& reader) {
  return {os::FloatMode::read(reader), os::FloatMode::read(reader)};
}

}  // namespace clkiln::scan
