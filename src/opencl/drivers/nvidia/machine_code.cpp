#include "opencl/drivers/nvidia/machine_code.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "core/service/client/launch.hpp"
#include "core/service/client/tasks.hpp"
#include "opencl/build/setup.hpp"
#include "opencl/cl/program.hpp"
#include "opencl/scan/key.hpp"
#include "os/file.hpp"

namespace clkiln::nvidia {
namespace {

constexpr std::size_t kTagSize = 4;
constexpr std::size_t kMaxDriverCacheFile = std::size_t{1} << 30;

constexpr std::array<cl_kernel_work_group_info, 5> kLimitQueries = {
    CL_KERNEL_WORK_GROUP_SIZE, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE,
    CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, CL_KERNEL_PRIVATE_MEM_SIZE};

std::vector<cl::Answer> limits_of(const cl::Dispatch& cl, cl_program program, cl_device_id device,
                                  const std::string& kernel_name) {
  cl_int status = CL_SUCCESS;
  const cl::Kernel kernel(cl, cl.clCreateKernel(program, kernel_name.c_str(), &status));
  cl::check("clCreateKernel", status);
  std::vector<cl::Answer> limits;
  limits.reserve(kLimitQueries.size());
  for (const cl_kernel_work_group_info query : kLimitQueries) {
    limits.push_back(cl::ask(cl.clGetKernelWorkGroupInfo, kernel.get(), device, query));
  }
  return limits;
}

}  // namespace

// A file is a 32-bit tag, then as 64-bit numbers the sizes of the input and the output and a hash,
// then the two. The input is the binary, between the driver's build date and the options.
std::optional<std::string_view> machine_code_in(std::string_view file, std::string_view binary) {
  constexpr std::string_view kElfMagic = "\177ELF";
  const std::string_view text = binary.substr(0, binary.find_last_not_of('\0') + 1);
  if (file.size() < kTagSize + 3 * sizeof(std::uint64_t) || text.empty()) return std::nullopt;
  base::Reader reader(file.substr(kTagSize));
  const std::uint64_t input_size = reader.number();
  const std::uint64_t output_size = reader.number();
  reader.number();
  if (input_size > reader.rest().size()) return std::nullopt;
  const std::string_view input = reader.raw(input_size);
  const std::string_view output = reader.rest();
  const bool fits = output.size() == output_size && output.starts_with(kElfMagic);
  return fits && base::contains(input, text) ? std::optional(output) : std::nullopt;
}

void MachineCodeCache::read_headers() {
  constexpr std::size_t kHeaderSize = kTagSize + sizeof(std::uint64_t);
  for (std::vector<base::Path> paths{folder_}; !paths.empty();) {
    const base::Path path = std::move(paths.back());
    paths.pop_back();
    if (input_sizes_.contains(path)) continue;
    const os::File file = os::File::open(path, os::File::Access::kRead);
    if (!file) continue;
    if (file.info().type == os::FileInfo::Type::kFolder) {
      for (const auto& name : os::list_folder(path)) paths.push_back(path / name);
    } else if (const std::string header = file.read_at(0, kHeaderSize);
               header.size() == kHeaderSize) {
      input_sizes_[path] = base::Reader(std::string_view(header).substr(kTagSize)).number();
    }
  }
}

std::optional<std::string> MachineCodeCache::find(std::string_view binary,
                                                  const std::optional<std::string>& options,
                                                  base::Time since) {
  const std::size_t slack = 4096 + options.value_or("").size();  // For the rest of the input.
  read_headers();
  std::optional<std::string> found;
  for (const auto& [path, size] : input_sizes_) {
    if (!is_private_ && (size + slack < binary.size() || size > binary.size() + slack)) continue;
    const std::string file = os::read_file(path, kMaxDriverCacheFile).value_or("");
    const auto code = machine_code_in(file, binary);
    if (!code) continue;
    if (found || os::file_info(path).value_or(os::FileInfo{}).modified < since) return std::nullopt;
    found = *code;
  }
  return found;
}

bool have_same_kernels(const cl::Dispatch& cl, cl_device_id device, const cl::Quirks& quirks,
                       cl_program first, cl_program second) {
  const std::vector<cl::KernelFacts> kernels = cl::describe_kernels(cl, first, quirks);
  return kernels == cl::describe_kernels(cl, second, quirks) &&
         std::ranges::all_of(kernels, [&](const cl::KernelFacts& kernel) {
           return limits_of(cl, first, device, kernel.name) ==
                  limits_of(cl, second, device, kernel.name);
         });
}

std::string encode_machine_code_task(const PendingMachineCode& pending) {
  base::Writer writer;
  writer.text(pending.platform_name).digest(pending.device).optional_text(pending.options);
  return writer.take();
}

PendingMachineCode decode_machine_code_task(std::string_view payload) {
  base::Reader reader(payload);
  return {std::string(reader.text()), reader.digest(), reader.optional_text()};
}

bool wants_machine_code(const settings::Settings& settings, const cl::Identity& device,
                        const opencl::Entry& entry) {
  return settings.machine_code && device.quirks->takes_machine_code && !entry.kernels.empty() &&
         machine_code_of(entry).empty();
}

void queue_machine_code(store::Store& store, const cl::Identity& device, const opencl::Entry& entry,
                        const std::optional<std::string>& options, Age age) {
  const settings::Settings& settings = store.settings;
  if (!wants_machine_code(settings, device, entry) || !store.cache.writable()) return;
  const store::TaskId id{store::TaskKind::kMachineCode, entry.key.digest};
  store.log.record_failure("machine code: ", id.key, [&] {
    if (service::find_helper(settings).empty()) return;
    if (age == Age::kOld && (store.queue.contains(id) || !store.cache.take_attempt(id.key))) return;
    // The worker needs a context of its own on the card, so it lets the application start first.
    store::Task task = service::make_task(id, opencl::setup_for(settings, device.driver_library),
                                          settings.capture_delay);
    task.payload =
        encode_machine_code_task({device.platform_name, scan::fingerprint_of(device), options});
    service::queue_task(store, task);
  });
}

}  // namespace clkiln::nvidia
