#include <algorithm>
#include <iterator>
#include <set>

#include "base/bytes.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/nvrtc_search.hpp"
#include "nvrtc/identity.hpp"
#include "opencl/cl/identity.hpp"
#include "opencl/cl/loader_search.hpp"
#include "opencl/scan/key.hpp"
#include "os/module.hpp"
#include "os/system.hpp"

namespace clkiln::cli {
namespace {

std::string short_fingerprint(const base::Digest& digest) {
  constexpr std::size_t kDigits = 16;
  return base::to_hex(digest).substr(0, kDigits);
}

std::vector<key::Field> fields_of_nvrtc(const base::Path& path) {
  int (*get_version)(int*, int*) = nullptr;
  os::Library(path).bind(get_version, "nvrtcVersion");
  nvrtc::Version version;
  if (get_version == nullptr || get_version(&version.major, &version.minor) != 0)
    throw base::Error(path.string() + " is no NVRTC", "run clkiln doctor");
  std::vector<key::Field> fields = nvrtc::library_fields(path, version);
  std::ranges::copy(nvrtc::loading_variable_fields(), std::back_inserter(fields));
  return fields;
}

int print_fingerprint(const Invocation& invocation) {
  std::set<base::Digest> kinds;  // Neither the order of the devices nor a twin changes the result.
  Json devices = Json::array();
  const auto add = [&](const std::string& platform, const std::string& device,
                       const base::Digest& fingerprint) {
    kinds.insert(fingerprint);
    devices.push_back({{"platform", platform},
                       {"device", device},
                       {"fingerprint", short_fingerprint(fingerprint)}});
  };
  const NvrtcSearch nvrtc = find_nvrtc(invocation.settings.values);
  if (!nvrtc.is_in_use || !cl::find_loader(os::kLoaderNames.front(), {}).empty()) {
    const cl::Dispatch& cl = cl::open_loader();
    for (cl_device_id device : cl::all_devices(cl)) {
      const cl::Identity identity = cl::identify(cl, device);
      add(identity.platform_name, identity.device_name, scan::fingerprint_of(identity));
    }
  }
  if (nvrtc.is_in_use) {
    for (const base::Path& path : nvrtc.libraries) {
      const std::vector<key::Field> fields = fields_of_nvrtc(path);
      add("NVRTC", fields.front().text, key::digest_of(fields));
    }
  }
  if (kinds.empty())
    throw base::Error("there is no OpenCL device, and no NVRTC in use", "run clkiln doctor");

  base::Writer all;
  for (const base::Digest& kind : kinds) all.digest(kind);
  const std::string fingerprint = short_fingerprint(base::digest_of(all.bytes()));
  if (invocation.has("--json")) {
    print_json({{"fingerprint", fingerprint}, {"devices", devices}});
  } else {
    print(fingerprint + "\n");
  }
  return kSuccess;
}

}  // namespace

Command fingerprint_command() {
  return {.name = "fingerprint",
          .summary = "Print a name for this machine's devices and drivers",
          .description =
              "Machines that print the same sixteen digits can use each other's entries, so it "
              "suits as part of a CI cache's name. It changes with the devices, the drivers, "
              "NVRTC, and "
              "the variables that steer their compilers.",
          .examples = {"clkiln export \"kernels-$(clkiln fingerprint).bundle\""},
          .options = {json_option()},
          .run = print_fingerprint};
}

}  // namespace clkiln::cli
