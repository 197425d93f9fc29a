#include "opencl/build/recording.hpp"

#include "base/text.hpp"
#include "core/key/key.hpp"
#include "core/store/recording.hpp"
#include "os/process.hpp"

namespace clkiln::opencl {
namespace {

static_assert(scan::kRecipeVersion == store::kRecordingVersion);

/// A key is made from what a recipe states, so this takes none of that on trust, and an earlier
/// release may have chosen otherwise. `Includes::digest` needs files, so a worker checks it.
void check_statements(scan::Recipe& recipe) {
  scan::choose_what_is_keyed(recipe);
  for (const scan::Lookup& lookup : recipe.includes.lookups) {
    if (lookup.digest && lookup.digest != base::digest_of(lookup.content)) {
      throw base::FormatError(base::concat("header ", lookup.path, " does not match its digest"));
    }
  }
  for (scan::RecipePtr& input : recipe.inputs) {
    const auto checked = std::make_shared<scan::Recipe>(*input);
    check_statements(*checked);
    input = checked;
  }
}

store::Recording for_store(const Recording& recording) {
  base::Writer recipe;
  scan::write_recipe(recipe, recording.recipe);
  write_symlinks(recipe, recording.symlinks);
  return {recording.application, recording.name, recording.compile_time, recipe.take()};
}

}  // namespace

std::string encode_recording(const Recording& recording) {
  return store::encode_recording(for_store(recording));
}

Recording decode_recording(std::string_view bytes, const base::Digest& id) {
  const store::Recording stored = store::decode_recording(bytes);
  base::Reader reader(stored.recipe);
  Recording recording{scan::read_recipe(reader, stored.version), read_symlinks(reader),
                      stored.application, stored.name, stored.compile_time};
  if (!reader.at_end()) throw base::FormatError("it has bytes to spare");
  if (scan::fingerprint_of(recording.recipe) != id)
    throw base::FormatError("it is another's recording");
  check_statements(recording.recipe);
  return recording;
}

void keep_recording(const store::Store& store, const scan::Recipe& recipe, const std::string& name,
                    base::Duration compile_time) {
  if (!store.settings.record) return;  // The id takes as long as a key.
  store::keep_recording(store, scan::fingerprint_of(recipe), [&] {
    return for_store({recipe, find_symlinks(recipe), os::program_name(), name, compile_time});
  });
}

}  // namespace clkiln::opencl
