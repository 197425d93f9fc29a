#include "opencl/scan/recipe.hpp"

#include <algorithm>

#include "opencl/scan/limits.hpp"
#include "opencl/scan/options.hpp"

namespace clkiln::scan {
namespace {

enum class TextForm { kSource, kIl, kMarkedSource };

void write_includes(base::Writer& writer, const Includes& includes) {
  writer.digest(includes.digest).number(includes.paths_matter ? 1 : 0);
  writer.number(includes.lookups.size());
  for (const Lookup& lookup : includes.lookups) {
    writer.text(lookup.path).number(lookup.digest ? 1 : 0);
    if (lookup.digest) writer.digest(*lookup.digest).text(lookup.content);
  }
}

Includes read_includes(base::Reader& reader) {
  Includes includes;
  includes.digest = reader.digest();
  includes.paths_matter = reader.number() != 0;
  for (std::size_t left = reader.count(); left > 0; --left) {
    Lookup& lookup = includes.lookups.emplace_back();
    lookup.path = reader.text();
    if (reader.number() == 0) continue;
    lookup.digest = reader.digest();
    lookup.content = reader.text();
  }
  return includes;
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
  recipe.includes = read_includes(reader);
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
  write_includes(writer, recipe.includes);
  write_float_modes(writer, recipe.float_modes);
}

Recipe read_recipe(base::Reader& reader, std::uint64_t version) {
  return read_recipe_at(reader, version, 0);
}

void write_float_modes(base::Writer& writer, const FloatModes& modes) {
  modes.at_start.write(writer);
  modes.at_build.write(writer);
}

FloatModes read_float_modes(base::Reader& reader) {
  return {os::FloatMode::read(reader), os::FloatMode::read(reader)};
}

}  // namespace clkiln::scan
