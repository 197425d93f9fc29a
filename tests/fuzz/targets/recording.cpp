#include "opencl/build/recording.hpp"

#include "base/packed.hpp"
#include "fuzz/target.hpp"
#include "opencl/scan/key.hpp"

namespace clkiln::fuzz {
namespace {

/// The id that a recording with this content would be stored under.
base::Digest id_of_content(std::string_view content) {
  try {
    base::Reader reader(content);
    reader.text();
    reader.text();
    reader.number();
    return scan::fingerprint_of(scan::read_recipe(reader));
  } catch (const base::FormatError&) {
    return {};
  }
}

const bool kRecordingAdded = add_target("recording", [](std::string_view input) {
  const base::Digest id = id_of_content(input);
  const auto decode = [&](std::string_view bytes) { return opencl::decode_recording(bytes, id); };
  check_sealed_format(input, decode, opencl::encode_recording);
  base::Writer body;
  base::Packed(input).write(body);
  check_sealed_format(body.bytes(), decode, opencl::encode_recording);
});

}  // namespace
}  // namespace clkiln::fuzz
