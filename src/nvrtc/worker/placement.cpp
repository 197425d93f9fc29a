#include "nvrtc/worker/placement.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/service/worker_process.hpp"

namespace clkiln::nvrtc {
namespace {

using Folders = std::vector<std::string>;

bool exists(const std::string& path) {
  return base::default_on<os::Error>([&] { return os::file_info(path).has_value(); });
}

std::string as_root(const base::Path& folder) {
  return (folder / "").string();
}

bool is_below(const std::string& root, const RecordedHeader& header) {
  return header.path.starts_with(root) && !(root.empty() && header.path.starts_with('/'));
}

/// The path below `root` of the first header that was read there. Empty if none was.
std::string first_header_below(const std::string& root, const Recipe& recipe) {
  for (const RecordedHeader& header : recipe.headers) {
    if (is_below(root, header)) return header.path.substr(root.size());
  }
  return "";
}

Folders in_installed_packages(const std::string& root) {
  Folders folders;
  const std::string recorded = package_folder_of(root);
  const std::string present = os::get_variable(kPackagesVariable).value_or("");
  if (recorded.empty()) return folders;
  for (const std::string_view packages : base::split(present, "\n"))
    folders.push_back(as_root(packages) + root.substr(recorded.size()));
  return folders;
}

/// Before CUDA 13 each part of the toolkit has a wheel of its own, and CCCL no folder of its own.
Folders in_toolkit(const base::Path& library) {
  const base::Path prefix = os::real_path(library).parent_path().parent_path();
  std::vector<base::Path> toolkits = {prefix, prefix.parent_path() / "cuda_runtime",
                                      prefix.parent_path() / "cuda_cccl"};
  for (const char* variable : {"CUDA_PATH", "CUDA_HOME"}) {
    if (const auto home = os::get_variable(variable)) toolkits.emplace_back(*home);
  }
  Folders folders;
  for (const base::Path& toolkit : toolkits) {
    for (const char* name : {"include", "include/cccl"}) folders.push_back(as_root(toolkit / name));
  }
  return folders;
}

/// A project may have a CUB of its own. Of a folder that has gone, only the name can tell.
bool was_in_toolkit(const std::string& root) {
  if (!root.ends_with("/include/") && !root.ends_with("/include/cccl/")) return false;
  const std::string headers = root.substr(0, root.rfind("/include/")) + "/include/";
  return !exists(root) || exists(headers + "cuda_runtime.h") ||
         exists(headers + "../../cuda_runtime");
}

/// `folder` with each end of `root` appended, the longest first.
Folders ends_below(const base::Path& folder, const std::string& root) {
  Folders folders;
  for (std::size_t at = root.find('/'); at != std::string::npos; at = root.find('/', at + 1))
    folders.push_back(as_root(folder) + root.substr(at + 1));
  return folders;
}

}  // namespace

Placement::Placement(const Recipe& recipe, Purpose purpose, Headers headers,
                     const base::Path& library, const base::Path& scratch)
    : recipe_(recipe), library_(library), copy_(scratch) {
  const Reading reading = read_request(recipe.request);
  enter_working_folder(purpose, reading);
  if (headers == Headers::kRecorded) os::set_working_folder(copy_of(""));
  std::vector<std::string> roots = reading.roots;
  for (std::string& root : roots) {
    if (root.starts_with('/')) root = headers == Headers::kRecorded ? copy_of(root) : place(root);
  }
  for (const RecordedHeader& header : recipe.headers) {
    for (std::size_t i = 0; i < roots.size(); ++i) {
      const std::string& recorded = reading.roots[i];
      if (is_below(recorded, header) && !exists(roots[i] + header.path.substr(recorded.size())))
        lacks_some_ = true;
    }
  }
  request_ = with_roots(recipe.request, roots);
}

void Placement::enter_working_folder(Purpose purpose, const Reading& reading) {
  const Folders& recorded = recipe_.working_folders;
  const std::string header = first_header_below("", recipe_);
  if (purpose == Purpose::kWarming && !recorded.empty() && exists(recorded.front() + header) &&
      os::try_working_folder(recorded.front()))
    return os::set_variable("PWD", base::Path(recorded.back()).parent_path().string());
  if (purpose == Purpose::kWarming && reading.name_is_in_key)
    throw service::Unreproducible(
        "its options put its working folder into the code, and that is not here");
  if (!header.empty() && !exists(header)) os::set_working_folder(copy_of(""));
}

std::string Placement::place(const std::string& root) {
  const std::string header = first_header_below(root, recipe_);
  Folders folders = in_installed_packages(root);
  const auto add = [&](Folders more) {
    if (!header.empty()) std::ranges::move(more, std::back_inserter(folders));
  };
  if (was_in_toolkit(root)) add(in_toolkit(library_));
  folders.push_back(root);
  add(ends_below(first_folder_, root));
  const auto found =
      std::ranges::find_if(folders, [&](const std::string& each) { return exists(each + header); });
  if (found == folders.end()) return header.empty() ? root : copy_of(root);
  // The application's own spelling may be in the code.
  return exists(root) && os::real_path(*found) == os::real_path(root) ? root : *found;
}

// Normalized from the root, so that no ".." leads out of the copy.
std::string Placement::in_copy(const std::string& path) const {
  const std::string working =
      recipe_.working_folders.empty() ? "" : recipe_.working_folders.front();
  return copy_.path().string() + (base::Path("/") / working / path).lexically_normal().string();
}

std::string Placement::copy_of(const std::string& folder) {
  if (!std::exchange(has_copies_, true)) {
    for (const auto& [path, text] : recipe_.headers) {
      if (!exists(in_copy(path)))
        os::create_with_folders(in_copy(path), os::File::Access::kCreate).write(text);
    }
  }
  os::make_folders(in_copy(folder));
  return as_root(in_copy(folder));
}

void Placement::check(const Facts& facts) const {
  if (!has_copies_) return;
  const Reading reading = read_request(request_);
  const auto is_copy = [&](const std::string& path) {
    return path.starts_with(copy_.path().string());
  };
  const auto is_spelt_copy = [&](const PathCondition& path) {
    return path.spelling && std::ranges::any_of(path.paths_among(reading.roots), is_copy);
  };
  if (facts.folders || reading.name_is_in_key || (facts.name && is_copy(request_.name)) ||
      std::ranges::any_of(facts.paths, is_spelt_copy))
    throw service::Unreproducible("its headers are not here, and their paths are in the code");
}

}  // namespace clkiln::nvrtc
