#include "cli/nvrtc_search.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/once.hpp"
#include "base/text.hpp"
#include "cli/run/interception.hpp"
#include "nvrtc/recording.hpp"
#include "os/command.hpp"
#include "os/module.hpp"
#include "os/system.hpp"

namespace clkiln::cli {
namespace {

constexpr auto kNvrtcNames =
    std::to_array<const char*>({"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12"});

std::vector<std::string> names_in_folder(const base::Path& folder) {
  return base::default_on<os::Error>([&] { return os::list_folder(folder); });
}

std::vector<base::Path> active_prefixes() {
  std::vector<base::Path> prefixes;
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::string prefix = os::get_variable(variable).value_or("");
    if (!prefix.empty()) prefixes.emplace_back(prefix);
  }
  return prefixes;
}

/// The active environment's, or else that of the first Python on PATH.
std::vector<base::Path> prefixes_of_environment() {
  std::vector<base::Path> prefixes = active_prefixes();
  const std::string path = os::get_variable("PATH").value_or("");
  for (const base::Path folder : base::split(path, os::kListSeparator)) {
    if (prefixes.empty() && folder.is_absolute() && os::can_execute(folder / "python3"))
      prefixes.push_back(base::parent_of(folder));
  }
  return prefixes;
}

/// Only Python knows of the user's own packages, and what is behind a shim of pyenv's.
std::string search_path_of_python() {
  constexpr std::size_t kMostBytes = 1 << 20;
  if constexpr (kHasNvrtcFront) {
    return base::default_on<os::Error>([] {
      return os::read_command({"python3", "-c", "import sys; print(*sys.path, sep=':', end='')"},
                              os::current_environment(), kMostBytes, std::chrono::seconds(10))
          .text;
    });
  }
  return "";
}

std::vector<base::Path> folders_of_environment() {
  const std::string search_path = os::get_variable("LD_LIBRARY_PATH").value_or("");
  std::vector<base::Path> folders;
  for (const std::string_view each : base::split(search_path, ":;")) folders.emplace_back(each);
  for (const base::Path& prefix : prefixes_of_environment()) folders.push_back(prefix / "lib");
  for (const base::Path packages : python_package_folders()) {
    for (const std::string& name : names_in_folder(packages / "nvidia"))
      folders.push_back(packages / "nvidia" / name / "lib");
  }
  return folders;
}

}  // namespace

std::vector<std::string> python_package_folders() {
  std::vector<std::string> folders;
  const auto add_list = [&](const std::string& list) {
    for (const std::string_view each : base::split(list, os::kListSeparator)) {
      if (base::Path(each).is_absolute()) folders.emplace_back(each);
    }
  };
  add_list(os::get_variable("PYTHONPATH").value_or(""));
  const std::vector<base::Path> prefixes = active_prefixes();
  for (const base::Path& prefix : prefixes) {
    for (const std::string& python : names_in_folder(prefix / "lib")) {
      if (python.starts_with("python") && !os::is_symbolic_link(prefix / "lib" / python))
        folders.push_back((prefix / "lib" / python / "site-packages").string());
    }
  }
  if (prefixes.empty()) add_list(base::made_once([] { return search_path_of_python(); }));
  // Where pip has installed the command.
  folders.push_back(nvrtc::package_folder_of(os::program_path().string()));
  std::erase_if(folders, [](const std::string& each) { return names_in_folder(each).empty(); });
  return folders;
}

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
