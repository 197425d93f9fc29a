// The compiles of `doctor`, made in a process that a driver may crash or hang.
#include <array>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "opencl/build/builder.hpp"
#include "opencl/cl/identity.hpp"
#include "opencl/cl/program.hpp"
#include "os/file.hpp"
#include "os/module.hpp"
#include "os/system.hpp"
#include "os/variable_reads.hpp"

namespace clkiln::cli {
namespace {

Json survey_drivers(const cl::Dispatch& cl) {
  Json report = {{"platforms", Json::array()}, {"devices", Json::array()}};
  for (cl_platform_id platform : cl::all_platforms(cl)) {
    report["platforms"].push_back(cl::quirks_of(cl, platform).platform);
  }
  for (cl_device_id device : cl::all_devices(cl)) {
    const cl::Answer compiler = cl::ask(cl.clGetDeviceInfo, device, CL_DEVICE_COMPILER_AVAILABLE);
    report["devices"].push_back(
        {{"name", cl::text(cl.clGetDeviceInfo, device, CL_DEVICE_NAME)},
         {"driver", cl::text(cl.clGetDeviceInfo, device, CL_DRIVER_VERSION)},
         {"compiles", compiler.bytes != std::string(sizeof(cl_bool), '\0')}});
    if (os::kDriversAreAudited) continue;
    Json& files = report["devices"].back()["files"] = Json::array();
    for (const cl::Identity::Fact& fact : cl::identify(cl, device).facts) {
      if (fact.name == "driver file") files.push_back(fact.label);
    }
  }
  return report;
}

cl_uint launch_once(const cl::Dispatch& cl, cl_context context, cl_device_id device,
                    cl_program program) {
  using D = cl::Dispatch;
  cl_int status = CL_SUCCESS;
  const cl::Kernel kernel(cl, cl.clCreateKernel(program, "trial", &status));
  cl::check("clCreateKernel", status);
  const cl::Handle<cl_command_queue, &D::clRetainCommandQueue, &D::clReleaseCommandQueue> queue(
      cl, cl.clCreateCommandQueue(context, device, 0, &status));
  cl::check("clCreateCommandQueue", status);
  cl_uint result = 0;
  const cl::Handle<cl_mem, &D::clRetainMemObject, &D::clReleaseMemObject> buffer(
      cl, cl.clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof result, nullptr, &status));
  cl::check("clCreateBuffer", status);

  const std::array argument = {buffer.get()};
  const std::size_t one = 1;
  cl::check("clSetKernelArg", cl.clSetKernelArg(kernel.get(), 0, sizeof argument, &argument));
  cl::check("clEnqueueNDRangeKernel",
            cl.clEnqueueNDRangeKernel(queue.get(), kernel.get(), 1, nullptr, &one, &one, 0, nullptr,
                                      nullptr));
  cl::check("clEnqueueReadBuffer",
            cl.clEnqueueReadBuffer(queue.get(), buffer.get(), CL_TRUE, 0, sizeof result, &result, 0,
                                   nullptr, nullptr));
  return result;
}

constexpr const char* kTrialSource =
    "kernel void trial(global uint* out) { *out = 42 + get_global_id(0); }";

/// As any application would: it knows nothing of the cache above it.
cl::Built build_plainly(const cl::Dispatch& cl, cl_context context, cl_device_id device) {
  const char* source = kTrialSource;
  cl_int status = CL_SUCCESS;
  cl::Program program(cl, cl.clCreateProgramWithSource(context, 1, &source, nullptr, &status));
  cl::check("clCreateProgramWithSource", status);
  status = cl::build(cl, program.get(), {&device, 1}, std::nullopt);
  return {status, std::move(program)};
}

Json build_and_launch(const cl::Dispatch& cl, const Invocation& invocation) {
  cl_device_id device = cl::all_devices(cl).at(std::stoul(invocation.operands[1]));
  const cl::Context context = cl::create_context(cl, device);
  const cl::Built built = invocation.has("--library")
                              ? opencl::Builder(cl, invocation.settings)
                                    .build({context.get(), {device}, {.text = kTrialSource}})
                                    .built
                              : build_plainly(cl, context.get(), device);
  cl::check("clBuildProgram", built.status);
  return {{"result", launch_once(cl, context.get(), device, built.program.get())}};
}

Json compile_with_nvrtc(const base::Path& path) {
  const os::Library library(path);
  int (*create)(void**, const char*, const char*, int, const void*, const void*) = nullptr;
  int (*compile)(void*, int, const void*) = nullptr;
  library.bind(create, "nvrtcCreateProgram");
  library.bind(compile, "nvrtcCompileProgram");
  void* program = nullptr;
  if (create == nullptr || compile == nullptr ||
      create(&program, "__global__ void trial(int* out) { *out = 42; }", nullptr, 0, nullptr,
             nullptr) != 0 ||
      compile(program, 0, nullptr) != 0)
    throw base::Error("it does not compile the test program");
  return Json::object();
}

int run_trial(const Invocation& invocation) {
  const std::vector<std::string>& operands = invocation.operands;
  Json report;
  try {
    const auto variables = os::variables_read_by([&] {
      if (invocation.has("--with-nvrtc")) {
        report = compile_with_nvrtc(invocation.value("--with-nvrtc"));
        return;
      }
      const cl::Dispatch& cl = cl::open_loader();
      report = operands.size() == 1 ? survey_drivers(cl) : build_and_launch(cl, invocation);
    });
    report["variables"] = variables;
  } catch (const std::exception& error) {
    report = {{"error", error.what()}};
  }
  os::write_file(operands[0], json_text(report));
  return kSuccess;
}

}  // namespace

/// Writes to REPORT what devices there are, or what a kernel computes on one of them, and
/// which variables were read meanwhile.
Command trial_command() {
  return {.name = "trial",
          .operands = {.name = "REPORT [DEVICE]", .least = 1, .most = 2},
          .options = {{.name = "--library", .help = "Build as the library does"},
                      {"--with-nvrtc", "PATH", "Compile with this NVRTC instead"}},
          .run = run_trial,
          .tolerates_bad_settings = true};
}

}  // namespace clkiln::cli
