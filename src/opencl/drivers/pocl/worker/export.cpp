// Asking for a binary where that is slow.

#include <optional>
#include <string>

#include "opencl/build/driver.hpp"
#include "opencl/drivers/pocl/lean_binary.hpp"
#include "opencl/worker/requests.hpp"

namespace clkiln::worker {
namespace {

bool loads(const cl::Dispatch& cl, const Drivers::Device& device, const Export& wanted,
           const std::string& binary) {
  return opencl::load_binaries(cl, device.context, {&device.id, 1}, {&binary, 1},
                               {.options = wanted.options})
             .status == CL_SUCCESS;
}

}  // namespace

std::string export_slowly(Drivers& drivers, const Drivers::Device& device, const Export& wanted) {
  const cl::Dispatch& cl = drivers.engine().dispatch();
  const base::Path folder =
      pocl::folder_of(cl, wanted.program, device.id, *device.identity->quirks);
  // Also if the export throws: the next program of this folder must find no placeholder.
  const os::TreeRemoval removal(folder);
  cl::Program again;
  if (!folder.empty()) {
    for (const auto& [name, content] : wanted.launch_code) os::write_file(folder / name, content);
    const std::optional<std::string> lean =
        pocl::lean_binary_of(cl, wanted.program, device.id, folder, wanted.entry.kernels);
    if (lean && loads(cl, device, wanted, *lean)) return *lean;
    again = wanted.build_again();  // A program keeps the first binary that it gave.
  }
  std::string binary = cl::binary_of(cl, again ? again.get() : wanted.program, device.id);
  if (loads(cl, device, wanted, binary)) return binary;
  drivers.store().cache.refuse(wanted.entry.key.digest);
  throw base::Error("the driver refuses the binary that it has just made");
}

}  // namespace clkiln::worker
