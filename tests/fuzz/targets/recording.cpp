#include "opencl/build/recording.hpp"

#include "base/packed.hpp"
#include "fuzz/target.hpp"
#include "opencl/scan/key.hpp"

namespace clkiln::fuzz {
namespace {

/// With its recipe as this release would encode it.
store::Recording decode_with_recipe(std::string_view bytes) {
  store::Recording stored = store::decode_recording(bytes);
  base::Reader reader(stored.recipe);
  const scan::Recipe recipe =
      scan::read_recipe(reader, std::min(stored.version, scan::kRecipeVersion));
  const opencl::Recording own = opencl::decode_recording(stored, scan::fingerprint_of(recipe));
  stored.recipe = opencl::encode_recipe(recipe, own.symlinks);
  return stored;
}

const bool kRecordingAdded = add_target("recording", [](std::string_view input) {
  check_sealed_format(input, decode_with_recipe, store::encode_recording);
  base::Writer body;
  base::Packed(input).write(body);
  check_sealed_format(body.bytes(), decode_with_recipe, store::encode_recording);
  check_format(base::seal({"CLKILN-R", 3}, body.bytes()), decode_with_recipe,
               store::encode_recording);
});

}  // namespace
}  // namespace clkiln::fuzz
