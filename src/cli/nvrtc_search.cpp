#include "cli/nvrtc_search.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.hpp"
#include "cli/run/interception.hpp"
#include "os/module.hpp"

namespace clkiln::cli {
namespace {

constexpr auto kNvrtcNames =
    std::to_array<const char*>({"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12"});

std::vector<std::string> names_in_folder(const base::Path& folder) {
  return base::default_on<os::Error>([&] { return os::list_folder(folder); });
}

std::vector<base::Path> folders_of_environment() {
  const std::string search_path = os::get_variable("LD_LIBRARY_PATH").value_or("");
  std::vector<base::Path> folders;
  for (const std::string_view each : base::split(search_path, ":;")) folders.emplace_back(each);
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const base::Path prefix = os::get_variable(variable).value_or("");
    if (prefix.empty()) continue;
    folders.push_back(prefix / "lib");
    for (const std::string& python : names_in_folder(prefix / "lib")) {
      if (!python.starts_with("python")) continue;
      const base::Path wheels = prefix / "lib" / python / "site-packages/nvidia";
      for (const std::string& name : names_in_folder(wheels))
        folders.push_back(wheels / name / "lib");
    }
  }
  return folders;
}

}  // namespace

NvrtcSearch find_nvrtc(const settings::Settings& settings) {
  if (!kHasNvrtcFront || !settings.nvrtc) return {};
  std::set<base::Path> found;
  const auto look_in = [&](const base::Path& folder) {
    for (const char* name : kNvrtcNames) {
      // The toolkit's stub, which is only for linking, needs no library.
      if (!os::linkage_of(folder / name).needed.empty()) found.insert(os::real_path(folder / name));
    }
  };
  std::ranges::for_each(folders_of_environment(), look_in);
  if (!found.empty()) return {{found.begin(), found.end()}, true};

  for (const char* name : kNvrtcNames) {
    for (const base::Path& path : os::library_candidates(name, {})) look_in(path.parent_path());
  }
  if (found.empty())
    look_in(base::Path(os::get_variable("CUDA_HOME").value_or("/usr/local/cuda")) / "lib64");
  return {{found.begin(), found.end()},
          !found.empty() && !os::library_candidates("libcuda.so.1", {}).empty()};
}

}  // namespace clkiln::cli
