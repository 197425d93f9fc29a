#include <set>

#include "base/bytes.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "opencl/cl/identity.hpp"
#include "opencl/scan/key.hpp"

namespace clkiln::cli {
namespace {

std::string short_fingerprint(const base::Digest& digest) {
  constexpr std::size_t kDigits = 16;
  return base::to_hex(digest).substr(0, kDigits);
}

int print_fingerprint(const Invocation& invocation) {
  const cl::Dispatch& cl = cl::open_loader();
  std::set<base::Digest> kinds;  // Neither the order of the devices nor a twin changes the result.
  Json devices = Json::array();
  for (cl_device_id device : cl::all_devices(cl)) {
    const cl::Identity identity = cl::identify(cl, device);
    const base::Digest fingerprint = scan::fingerprint_of(identity);
    kinds.insert(fingerprint);
    devices.push_back({{"platform", identity.platform_name},
                       {"device", identity.device_name},
                       {"fingerprint", short_fingerprint(fingerprint)}});
  }
  if (kinds.empty()) throw base::Error("there is no OpenCL device", "run clkiln doctor");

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
              "suits as part of a CI cache's name. It changes with the devices, the drivers, and "
              "the variables that steer their compilers.",
          .examples = {"clkiln export \"kernels-$(clkiln fingerprint).bundle\""},
          .options = {json_option()},
          .run = print_fingerprint};
}

}  // namespace clkiln::cli
