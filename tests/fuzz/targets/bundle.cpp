// Bundles, and the parcels that they and remotes hold.
#include "core/remote/bundle.hpp"

#include "base/path.hpp"
#include "fuzz/target.hpp"

namespace clkiln::fuzz {
namespace {

void check_bundle(std::string_view bytes) {
  const std::string path = scratch_folder() / "bundle";
  os::write_file(path, bytes);
  std::size_t size = 0;
  try {
    remote::BundleReader reader(os::File::open(path, os::File::Access::kRead));
    while (const std::optional<std::string> parcel = reader.next()) {
      size += parcel->size();
      require(size < bytes.size(), "a bundle gives no more than it holds");
      check_format(*parcel, remote::decode_parcel, remote::encode_parcel);
    }
  } catch (const base::FormatError&) {
    return;
  }
}

const bool kBundleAdded = add_target("bundle", [](std::string_view input) {
  check_sealed_format(input, remote::decode_parcel, remote::encode_parcel);
  check_bundle(input);
});

}  // namespace
}  // namespace clkiln::fuzz
