#include "opencl/cl/program.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "os/host.hpp"

namespace clkiln::cl {
namespace {

KernelFacts describe_kernel(const Dispatch& cl, cl_kernel kernel, const Quirks& quirks) {
  KernelFacts facts;
  facts.name = text(cl.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  facts.attributes = quirks.garbled_attributes
                         ? Answer{CL_SUCCESS, std::string(1, '\0')}
                         : ask(cl.clGetKernelInfo, kernel, CL_KERNEL_ATTRIBUTES);
  facts.arguments = ArgumentAnswers(cl, kernel);
  return facts;
}

bool is_executable_everywhere(const Dispatch& cl, cl_program program) {
  const auto devices = list<cl_device_id>(cl.clGetProgramInfo, program, CL_PROGRAM_DEVICES);
  return devices.size() == 1 || std::ranges::all_of(devices, [&](cl_device_id device) {
           return value<cl_build_status>(cl.clGetProgramBuildInfo, program, device,
                                         CL_PROGRAM_BUILD_STATUS) == CL_BUILD_SUCCESS &&
                  value<cl_program_binary_type>(cl.clGetProgramBuildInfo, program, device,
                                                CL_PROGRAM_BINARY_TYPE) ==
                      CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
         });
}

std::vector<Kernel> create_all_kernels(const Dispatch& cl, cl_program program) {
  cl_uint count = 0;
  check("clCreateKernelsInProgram", cl.clCreateKernelsInProgram(program, 0, nullptr, &count));
  if (count == 0) return {};
  std::vector<cl_kernel> handles(count);
  std::vector<Kernel> kernels;
  kernels.reserve(count);
  check("clCreateKernelsInProgram",
        cl.clCreateKernelsInProgram(program, count, handles.data(), nullptr));
  for (cl_kernel handle : handles) kernels.emplace_back(cl, handle);
  return kernels;
}

std::vector<Kernel> create_named_kernels(const Dispatch& cl, cl_program program) {
  if (value<std::size_t>(cl.clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS) == 0) return {};
  const std::string names = text(cl.clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
  std::vector<Kernel> kernels;
  for (const std::string_view name : base::split(names, ";")) {
    cl_int status = CL_SUCCESS;
    Kernel kernel(cl, cl.clCreateKernel(program, std::string(name).c_str(), &status));
    check("clCreateKernel", status);
    kernels.push_back(std::move(kernel));
  }
  return kernels;
}

/// With another folder in its header, where the name is two letters, a slash and 37 letters.
std::string with_private_folder(std::string binary) {
  constexpr std::size_t kHeaderSize = 96;
  const std::string id = os::unique_id();
  const std::string_view header = std::string_view(binary).substr(0, kHeaderSize);
  for (std::size_t at = 0; at < header.size(); ++at) {
    if (header[at] == '/' && header.find_first_not_of("ABCDEFGHIJKLMNOP", at + 1) == at + 38) {
      return binary.replace(at + 1, id.size(), id);
    }
  }
  return binary;
}

void skip_answers(base::Reader& reader, std::size_t count) {
  for (; count > 0; --count) {
    reader.number();
    reader.text();
  }
}

}  // namespace

std::vector<KernelFacts> describe_kernels(const Dispatch& cl, cl_program program,
                                          const Quirks& quirks) {
  // clCreateKernelsInProgram may fail, or crash, while one of the devices has no executable.
  const std::vector<Kernel> kernels = is_executable_everywhere(cl, program)
                                          ? create_all_kernels(cl, program)
                                          : create_named_kernels(cl, program);
  std::vector<KernelFacts> facts;
  facts.reserve(kernels.size());
  for (const Kernel& kernel : kernels) facts.push_back(describe_kernel(cl, kernel.get(), quirks));
  return facts;
}

std::vector<cl_device_id> binary_order(const Dispatch& cl, cl_program program,
                                       std::span<const cl_device_id> built) {
  auto devices = list<cl_device_id>(cl.clGetProgramInfo, program, CL_PROGRAM_DEVICES);
  if (devices.size() > 1 && is_listed(quirks_of(cl, built[0]).lists_built_binaries_only,
                                      text(cl.clGetDeviceInfo, built[0], CL_DRIVER_VERSION))) {
    devices.assign(built.begin(), built.end());
  }
  return devices;
}

std::string binary_of(const Dispatch& cl, cl_program program, cl_device_id device,
                      std::span<const cl_device_id> built) {
  const auto devices =
      binary_order(cl, program, built.empty() ? std::span<const cl_device_id>(&device, 1) : built);
  // Room for every device: not all drivers honour a null pointer, or give the size of this list.
  std::vector<std::size_t> sizes(devices.size());
  check("asking for the binary's size",
        cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizes.size() * sizeof sizes[0],
                            sizes.data(), nullptr));
  std::vector<std::string> binaries(devices.size());
  std::vector<char*> pointers(devices.size());
  for (std::size_t i = 0; i < devices.size(); ++i) {
    binaries[i].resize(sizes[i]);
    pointers[i] = sizes[i] > 0 ? binaries[i].data() : nullptr;  // Asking for none can be an error.
  }
  check("asking for the binary",
        cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, pointers.size() * sizeof(char*),
                            pointers.data(), nullptr));

  // A driver may list a sub-device's parent in its place.
  const std::size_t index =
      devices.size() == 1 ? 0 : std::ranges::find(devices, device) - devices.begin();
  if (index == devices.size() || binaries[index].empty()) {
    throw Error("asking for the binary", CL_INVALID_BINARY);
  }
  return std::move(binaries[index]);
}

Built create_from_binaries(const Dispatch& cl, cl_context context,
                           std::span<const cl_device_id> devices,
                           std::span<const std::string> binaries) {
  std::vector<std::string> copies;
  if (const Quirks& quirks = quirks_of(cl, devices[0]);
      quirks.binary_names_folder && own_cache_is_off(quirks)) {
    for (const std::string& binary : binaries) copies.push_back(with_private_folder(binary));
    binaries = copies;
  }
  std::vector<std::size_t> sizes;
  std::vector<const unsigned char*> pointers;
  for (const std::string& binary : binaries) {
    sizes.push_back(binary.size());
    pointers.push_back(reinterpret_cast<const unsigned char*>(binary.data()));
  }
  Built built;
  std::vector<cl_int> statuses(devices.size(), CL_SUCCESS);
  built.program = Program(
      cl, cl.clCreateProgramWithBinary(context, devices.size(), devices.data(), sizes.data(),
                                       pointers.data(), statuses.data(), &built.status));
  for (const cl_int status : statuses) {
    if (built.status == CL_SUCCESS) built.status = status;
  }
  return built;
}

cl_int build(const Dispatch& cl, cl_program program, std::span<const cl_device_id> devices,
             const std::optional<std::string>& options) {
  return cl.clBuildProgram(program, devices.size(), devices.data(), options_pointer(options),
                           nullptr, nullptr);
}

Context create_context(const Dispatch& cl, cl_device_id device) {
  auto* platform = value<cl_platform_id>(cl.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
  cl_int status = CL_SUCCESS;
  Context context(cl, cl.clCreateContext(properties.data(), 1, &device, nullptr, nullptr, &status));
  check("clCreateContext", status);
  return context;
}

void write_answer(base::Writer& writer, const Answer& answer) {
  writer.number(static_cast<std::uint32_t>(answer.status)).text(answer.bytes);
}

Answer read_answer(base::Reader& reader) {
  return {static_cast<cl_int>(reader.number()), std::string(reader.text())};
}

ArgumentAnswers::ArgumentAnswers(const Dispatch& cl, cl_kernel kernel)
    : size_(value<cl_uint>(cl.clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS)) {
  base::Writer writer;
  for (cl_uint index = 0; index < size_; ++index) {
    for (const cl_kernel_arg_info query : kArgumentQueries) {
      write_answer(writer, ask(cl.clGetKernelArgInfo, kernel, index, query));
    }
  }
  owner_ = writer.take();
  bytes_ = owner_;
}

ArgumentAnswers ArgumentAnswers::read(base::Reader& reader, base::SharedText owner) {
  ArgumentAnswers answers;
  answers.size_ = reader.count();
  answers.owner_ = std::move(owner);
  const std::string_view rest = reader.rest();
  skip_answers(reader, answers.size_ * kArgumentQueries.size());
  answers.bytes_ = rest.substr(0, rest.size() - reader.rest().size());
  return answers;
}

Answer ArgumentAnswers::at(std::size_t index, cl_kernel_arg_info query) const {
  const std::size_t place = std::ranges::find(kArgumentQueries, query) - kArgumentQueries.begin();
  base::Reader reader(bytes_);
  skip_answers(reader, index * kArgumentQueries.size() + place);
  return read_answer(reader);
}

}  // namespace clkiln::cl
