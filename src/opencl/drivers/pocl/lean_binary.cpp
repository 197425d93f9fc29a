#include "opencl/drivers/pocl/lean_binary.hpp"

#include <memory>
#include <set>

#include "base/text.hpp"
#include "opencl/drivers/pocl/folder_binary.hpp"
#include "opencl/drivers/pocl/launch_time.hpp"
#include "os/file.hpp"
#include "os/host.hpp"
#include "os/module.hpp"

namespace clkiln::pocl {
namespace {

constexpr std::size_t kLargestBitcode = std::size_t{128} << 20;

/// For each kernel in each shape, but for the libraries that are wanted. Returns their names.
std::set<std::string> lay_placeholders(const base::Path& folder,
                                       const std::vector<cl::KernelFacts>& kernels,
                                       const std::set<std::string>& shapes,
                                       const std::set<std::string>& wanted = {}) {
  std::set<std::string> names;
  for (const cl::KernelFacts& kernel : kernels) {
    for (const std::string& shape : shapes) {
      const std::string name = launch_code_name(kernel.name, shape);
      if (!is_launch_code_name(name) || wanted.contains(name) || os::file_info(folder / name))
        continue;
      os::create_with_folders(folder / name, os::File::Access::kCreate)
          .write(os::placeholder_library(launch_symbol(kernel.name)));
      names.insert(name);
    }
  }
  return names;
}

}  // namespace

std::optional<std::string> lean_binary_of(const cl::Dispatch& cl, cl_program program,
                                          cl_device_id device, const base::Path& folder,
                                          const std::vector<cl::KernelFacts>& kernels) {
  const std::set<std::string> placeholders = lay_placeholders(folder, kernels, {kGenericShape});
  const std::string binary = cl::binary_of(cl, program, device);
  for (const std::string& name : placeholders) os::remove_file(folder / name);

  std::optional<FolderBinary> opened = FolderBinary::open(binary);
  if (!opened || !opened->names().contains(std::string(kBitcodeFile))) return std::nullopt;
  opened->remove(placeholders);
  return opened->bytes();
}

LaunchCode compile_launch_code(const cl::Dispatch& cl, cl_program program, cl_device_id device,
                               const base::Path& folder,
                               const std::vector<cl::KernelFacts>& kernels,
                               const std::set<std::string>& names) {
  // An export also compiles every kernel for each shape in this list.
  const std::string variable = "POCL_BINARY_SPECIALIZE_WG";
  std::set<std::string> shapes;
  for (const std::string& name : names) shapes.emplace(base::split(name, "/").at(1));
  shapes.erase(kGenericShape);
  const std::optional<std::string> users = os::get_variable(variable);
  const auto restore = [&](const std::string* name) {
    users ? os::set_variable(*name, *users) : os::unset_variable(*name);
  };
  const std::unique_ptr<const std::string, decltype(restore)> restoration(&variable, restore);
  os::set_variable(variable, base::join({shapes.begin(), shapes.end()}, ","));

  shapes.insert(kGenericShape);
  lay_placeholders(folder, kernels, shapes, names);
  cl::binary_of(cl, program, device);
  LaunchCode code;
  for (const std::string& name : names) {
    if (auto content = os::read_file(folder / name, kLargestLaunchCode))
      code[name] = with_launch_time(*std::move(content), folder / name);
  }
  return code;
}

// A placeholder must never lie where a launch or another export could find it. So the binary is
// asked of a copy: a program with the same bitcode, in a folder that nobody else can name.
std::optional<std::string> lean_binary_from(const cl::Dispatch& cl, cl_context context,
                                            cl_device_id device, const base::Path& folder,
                                            const std::optional<std::string>& options,
                                            const std::vector<cl::KernelFacts>& kernels) {
  const std::optional<std::string> bitcode = os::read_file(folder / kBitcodeFile, kLargestBitcode);
  if (!bitcode || !os::can_hold_code(folder)) return std::nullopt;
  const std::string unique_options =
      base::concat("-DCLKILN_", os::unique_id(), " ", options.value_or(""));
  const cl::Quirks& quirks = cl::quirks_of(cl, device);
  const auto make_copy = [&] {
    cl::Built built = cl::create_from_binaries(cl, context, {&device, 1}, {&*bitcode, 1});
    const bool is_built =
        built.status == CL_SUCCESS &&
        cl::build(cl, built.program.get(), {&device, 1}, unique_options) == CL_SUCCESS;
    const base::Path its_folder =
        is_built ? folder_of(cl, built.program.get(), device, quirks) : "";
    return std::pair(std::move(built.program), its_folder);
  };

  // The first tells the folder's name, but has its bitcode linked again, which may change it. The
  // second is a hit in the driver's cache, and so takes the bitcode that lies there as it is.
  const base::Path scratch = make_copy().second;
  if (scratch.empty() || scratch == folder) return std::nullopt;
  const os::TreeRemoval removal(scratch);
  os::write_file(scratch / kBitcodeFile, *bitcode);
  const auto [program, same_scratch] = make_copy();
  if (same_scratch != scratch) return std::nullopt;

  const std::optional<std::string> lean =
      lean_binary_of(cl, program.get(), device, scratch, kernels);
  std::optional<FolderBinary> opened = lean ? FolderBinary::open(*lean) : std::nullopt;
  if (!opened || opened->bitcode() != *bitcode) return std::nullopt;
  // Under the application's name, it finds the launch code that the driver has already.
  const std::string name = name_of_folder(folder);
  opened->set_folder(name);
  return opened->bytes();
}

}  // namespace clkiln::pocl
