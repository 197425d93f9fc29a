#include "store/recording.hpp"

#include <algorithm>

#include "base/packed.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "key/key.hpp"
#include "os/file.hpp"
#include "os/process.hpp"

namespace clkiln::store {
namespace {

constexpr base::Format kRecordingFormat{"CLKILN-R", key::kRecipeVersion};

/// A key is made from what a recipe states, so this takes none of that on trust, and an earlier
/// release may have chosen otherwise. `Includes::digest` needs files, so a worker checks it.
void check_statements(key::Recipe& recipe) {
  key::choose_what_is_keyed(recipe);
  for (const key::Lookup& lookup : recipe.includes.lookups) {
    if (lookup.digest && lookup.digest != base::digest_of(lookup.content)) {
      throw base::FormatError(base::concat("header ", lookup.path, " does not match its digest"));
    }
  }
  for (key::RecipePtr& input : recipe.inputs) {
    const auto checked = std::make_shared<key::Recipe>(*input);
    check_statements(*checked);
    input = checked;
  }
}

}  // namespace

std::string encode_recording(const Recording& recording) {
  base::Writer content;
  content.text(recording.application).text(recording.name);
  content.number(recording.compile_time.count());
  key::write_recipe(content, recording.recipe);
  write_symlinks(content, recording.symlinks);
  if (content.bytes().size() > store::kMaxEntrySize) {
    throw base::TooLarge("the program is too large to record");
  }
  base::Writer body;
  base::Packed(content.bytes(), base::Packed::Aim::kSize).write(body);
  return base::seal(kRecordingFormat, body.bytes());
}

Recording decode_recording(std::string_view bytes, const base::Digest& id) {
  base::Reader body(base::unseal(kRecordingFormat, bytes));
  const std::string unpacked = base::Packed::read(body, store::kMaxEntrySize).unpack();
  base::Reader content(unpacked);
  Recording recording;
  recording.application = content.text();
  recording.name = content.text();
  recording.compile_time = content.duration();
  recording.recipe = key::read_recipe(content, base::version_of(bytes));
  recording.symlinks = read_symlinks(content);
  if (!body.at_end() || !content.at_end()) throw base::FormatError("it has bytes to spare");
  if (key::fingerprint_of(recording.recipe) != id)
    throw base::FormatError("it is another's recording");
  check_statements(recording.recipe);
  return recording;
}

void keep_recording(const Store& store, const key::Recipe& recipe, const std::string& name,
                    base::Duration compile_time) {
  if (!store.settings.record || !store.cache.writable()) return;
  try {
    const base::Digest id = key::fingerprint_of(recipe);
    const base::Path path = store.cache.disk().path_of(store::Item::kRecording, id);
    const os::File present = os::File::open(path, os::File::Access::kRead);
    if (present && store.settings.mode != settings::Mode::kRecache) {
      present.touch();
      return;
    }
    const Recording recording{recipe, find_symlinks(recipe), os::program_name(), name,
                              compile_time};
    store.cache.disk().write(store::Item::kRecording, id, encode_recording(recording));
  } catch (const std::exception& error) {  // Not even a lack of memory may fail the build.
    store.log.record_error(error.what());
  }
}

}  // namespace clkiln::store
