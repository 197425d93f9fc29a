#include "opencl/cl/loader_search.hpp"

#include "base/path.hpp"
#include "base/text.hpp"
#include "os/file.hpp"

namespace clkiln::cl {
namespace {

/// The shim's other names are symlinks, or copies where they came in a wheel.
bool is_shim(const base::Path& loader) {
  return os::file_info(base::parent_of(os::real_path(loader)) / "libclkiln-shim.so").has_value();
}

}  // namespace

base::Path find_loader(std::string_view name, const os::Linkage& linkage) {
  for (const base::Path& path : os::library_candidates(name, linkage)) {
    if (!is_shim(path)) return path;
  }
  return {};
}

base::Path loaded_loader() {
  return os::LoadedLibraries().first_named("libOpenCL");  // A Python wheel adds to the name.
}

bool takes_layers(const base::Path& loader) {
  constexpr std::size_t kMaxLoaderSize = std::size_t{64} << 20;
  const std::string bytes = os::read_if_readable(loader, kMaxLoaderSize);
  return base::contains(bytes, "OPENCL_LAYERS") && base::contains(bytes, "clInitLayer");
}

}  // namespace clkiln::cl
