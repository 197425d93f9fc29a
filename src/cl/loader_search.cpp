#include "cl/loader_search.hpp"

#include <exception>

#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace clkiln::cl {

std::string find_loader(std::string_view name, const base::Linkage& linkage) {
  for (const std::string& path : base::library_candidates(name, linkage)) {
    if (!base::file_name_of(base::real_path(path)).starts_with("libclkiln-shim")) return path;
  }
  return {};
}

bool takes_layers(const std::string& loader) {
  constexpr std::size_t kMaxLoaderSize = std::size_t{64} << 20;
  try {
    const std::string bytes = base::read_file(loader, kMaxLoaderSize).value_or("");
    return base::contains(bytes, "OPENCL_LAYERS") && base::contains(bytes, "clInitLayer");
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace clkiln::cl
