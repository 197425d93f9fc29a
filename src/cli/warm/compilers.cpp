#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/nvrtc_search.hpp"
#include "cli/warm/warm_plan.hpp"
#include "nvrtc/request.hpp"
#include "opencl/cl/query.hpp"
#include "opencl/scan/key.hpp"

namespace clkiln::cli {
namespace {

/// The words of `--device`, and which of them have named something.
class Choices {
 public:
  explicit Choices(const std::vector<std::string>& words)
      : words_(words), unmatched_(words.begin(), words.end()) {}

  bool takes(const std::string& device, const std::string& platform, cl_device_type type) {
    const std::map<std::string, cl_device_type> types = {
        {"cpu", CL_DEVICE_TYPE_CPU},
        {"gpu", CL_DEVICE_TYPE_GPU},
        {"accelerator", CL_DEVICE_TYPE_ACCELERATOR}};
    present_.push_back(base::concat(device, " (", platform, ")"));
    bool is_taken = words_.empty();
    for (const std::string& given : words_) {
      const std::string word = base::lower(base::trim(given));
      if (types.contains(word) ? (types.at(word) & type) == 0
                               : !base::contains(base::lower(device), word) &&
                                     !base::contains(base::lower(platform), word))
        continue;
      is_taken = true;
      unmatched_.erase(given);
    }
    return is_taken;
  }

  void check() const {
    if (present_.empty())
      throw base::Error("there is no OpenCL device, and no NVRTC", "run clkiln doctor");
    if (unmatched_.empty()) return;
    throw base::Error(base::concat("--device: \"", *unmatched_.begin(),
                                   "\" is none of the devices: ", base::join(present_, ", ")));
  }

 private:
  const std::vector<std::string>& words_;
  std::set<std::string> unmatched_;
  std::vector<std::string> present_;
};

std::vector<cl::Identity> choose_devices(Choices& choices) {
  const cl::Dispatch& cl = cl::open_loader();
  std::vector<cl::Identity> chosen;
  std::set<base::Digest> models;
  for (cl_device_id device : cl::all_devices(cl)) {
    cl::Identity identity = cl::identify(cl, device);
    if (choices.takes(identity.device_name, identity.platform_name,
                      cl::value<cl_device_type>(cl.clGetDeviceInfo, device, CL_DEVICE_TYPE)) &&
        models.insert(scan::fingerprint_of(identity)).second)
      chosen.push_back(std::move(identity));
  }
  return chosen;
}

}  // namespace

Compilers choose_compilers(const settings::Settings& settings,
                           const std::vector<std::string>& choices,
                           const std::vector<std::string>& architectures) {
  Compilers compilers{.package_folders = python_package_folders(), .are_chosen = !choices.empty()};
  for (const std::string& given : architectures) {
    const std::string name = base::lower(base::trim(given));
    if (!nvrtc::is_architecture(name))
      throw UsageError(base::concat("--arch: \"", given, "\" is no architecture"),
                       "write one such as sm_80");
    if (std::ranges::count(compilers.architectures, name) == 0)
      compilers.architectures.push_back(name);
  }
  Choices chosen(choices);
  const std::vector<base::Path> libraries = find_nvrtc(settings).libraries;
  for (const base::Path& library : libraries) {
    if (chosen.takes(base::file_name_of(library), "NVRTC", CL_DEVICE_TYPE_GPU))
      compilers.nvrtcs.push_back(library);
  }
  if (!architectures.empty() && compilers.nvrtcs.empty()) {
    throw base::Error(
        "--arch is for NVRTC, and there is none to use",
        "activate the application's environment, or put NVRTC's folder on LD_LIBRARY_PATH");
  }
  // NVRTC needs no loader of OpenCL's.
  if (libraries.empty() || !base::error_from<base::Error>([] { cl::open_loader(); }))
    compilers.devices = choose_devices(chosen);
  chosen.check();
  return compilers;
}

}  // namespace clkiln::cli
