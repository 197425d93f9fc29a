#include "opencl/build/recording.hpp"

#include "base/text.hpp"
#include "core/engine/recorder.hpp"
#include "core/key/key.hpp"
#include "opencl/build/setup.hpp"
#include "opencl/drivers/quirks.hpp"
#include "os/process.hpp"

namespace clkiln::opencl {
namespace {

/// A key is made from what a recipe states, so this takes none of that on trust, and an earlier
/// release may have chosen otherwise. `Includes::digest` and the tokens need files, so a worker
/// sees to those.
void check_statements(scan::Recipe& recipe) {
  scan::choose_what_is_keyed(recipe);
  recipe.is_keyed_as_written = false;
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

/// Of every driver, since the recording serves them all.
store::OwnVariables own_driver_variables() {
  store::OwnVariables own = store::own_variables(cl::changes_any_code);
  for (auto& [name, variable] : own) {
    const std::string value = os::get_variable(name).value_or("");
    if (cl::may_be_replayed(name, value)) variable.value = value;
  }
  return own;
}

}  // namespace

bool is_opencl_recording(const store::Recording& recording) {
  return recording.front.empty() || recording.front == kFront;
}

std::string encode_recipe(const scan::Recipe& recipe, const Symlinks& symlinks) {
  base::Writer writer;
  scan::write_recipe(writer, recipe);
  write_symlinks(writer, symlinks);
  return writer.take();
}

Recording decode_recording(const store::Recording& stored, const base::Digest& id) {
  if (!is_opencl_recording(stored)) throw base::FormatError("it is for another compiler");
  base::Reader reader(stored.recipe);
  Recording recording{scan::read_recipe(reader, std::min(stored.version, scan::kRecipeVersion)),
                      read_symlinks(reader),
                      stored.application,
                      stored.name,
                      stored.compile_time,
                      stored.variables,
                      stored.extras};
  if (!reader.at_end()) throw base::FormatError("it has bytes to spare");
  const base::Digest own = scan::fingerprint_of(recording.recipe);
  if (id != own && id != store::variant_id(own, stored.conditions()))
    throw base::FormatError("it is another's recording");
  check_statements(recording.recipe);
  return recording;
}

void keep_recording(const store::Store& store, const scan::Recipe& recipe, const std::string& name,
                    base::Duration compile_time) {
  if (!store.settings.record) return;  // The id takes as long as a key.
  engine::keep_recording(store, scan::fingerprint_of(recipe),
                         {.application = store::application_name(),
                          .name = name,
                          .compile_time = compile_time,
                          .front = std::string(kFront),
                          .variables = own_driver_variables()},
                         [&] { return encode_recipe(recipe, find_symlinks(recipe)); });
}

}  // namespace clkiln::opencl
