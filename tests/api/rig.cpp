#include "api/rig.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

namespace api_test {
namespace {

namespace fs = std::filesystem;

fs::path& scratch_root() {
  static fs::path root;
  return root;
}

/// The loader and the driver read these once.
void set_up_process() {
  std::vector<std::string> inherited;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("CLKILN_")) inherited.emplace_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : inherited) unsetenv(name.c_str());

  std::string pattern = (fs::temp_directory_path() / "clkiln-api-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  scratch_root() = pattern;
  setenv("CLKILN_CONFIG", "/dev/null", 1);
  setenv("CLKILN_SYSTEM_CONFIG", "/dev/null", 1);
#ifdef _WIN32
  setenv("OCL_ICD_FILENAMES", CLKILN_SUPPORT_DIR "/libfake_driver.dll", 1);
  setenv("OPENCL_LAYERS", CLKILN_SUPPORT_DIR "/libcompile_counter.dll", 1);
#else
  setenv("OCL_ICD_VENDORS", CLKILN_SUPPORT_DIR "/libfake_driver.so", 1);
  setenv("OPENCL_LAYERS", CLKILN_SUPPORT_DIR "/libcompile_counter.so", 1);
#endif
  setenv("FAKECL_DEVICES", "Card,Card,Processor:cpu,Board:accelerator,Oddity:custom", 1);
}

template <class Function, class... Arguments>
std::string queried_text(Function function, Arguments... arguments) {
  std::size_t size = 0;
  EXPECT_EQ(function(arguments..., 0, nullptr, &size), CL_SUCCESS);
  std::string text(size, '\0');
  function(arguments..., size, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

}  // namespace

cl_device_id device(DeviceNumber number) {
  cl_platform_id platform = nullptr;
  std::array<cl_device_id, kCustom + 1> devices{};
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), nullptr);
  return devices.at(number);
}

Context::Context(const std::vector<DeviceNumber>& numbers) : first_(device(numbers.front())) {
  std::vector<cl_device_id> devices;
  devices.reserve(numbers.size());
  for (const DeviceNumber number : numbers) devices.push_back(device(number));
  context_ = clCreateContext(nullptr, devices.size(), devices.data(), nullptr, nullptr, nullptr);
}

Context::~Context() {
  for (cl_command_queue queue : queues_) clReleaseCommandQueue(queue);
  clReleaseContext(context_);
}

cl_command_queue Context::queue() {
  return queues_.emplace_back(clCreateCommandQueue(context_, first_, 0, nullptr));
}

cl_uint Context::references() const {
  cl_uint count = 0;
  clGetContextInfo(context_, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, nullptr);
  return count;
}

std::string Gate::source() const {
  return "#pragma FAKECL_ON_COMPILE=gate:" + path_.string() + "\n" + kKernel;
}

void Gate::wait_for_compile() const {
  while (!fs::exists(path_.string() + ".reached")) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void Gate::open() const {
  std::ofstream(path_).put('\n');
}

Library::Library() {
  static int number = 0;
  folder_ = scratch_root() / std::to_string(++number);
  fs::create_directory(folder_);
  set_variable("CLKILN_DIR", path("cache").string());
  set_variable("COMPILE_COUNTER_FILE", path("calls").string());
}

Library::~Library() {
  for (const std::string& name : variables_) unsetenv(name.c_str());
}

void Library::set_variable(const std::string& name, const std::string& value) {
  setenv(name.c_str(), value.c_str(), 1);
  variables_.push_back(name);
}

void Library::write(const std::string& name, const std::string& text) const {
  std::ofstream(path(name), std::ios::binary) << text;
}

std::string Library::read(const std::string& name) const {
  std::ostringstream text;
  text << std::ifstream(path(name)).rdbuf();
  return text.str();
}

int Library::calls(const std::string& name) const {
  std::istringstream words(read("calls"));
  int count = 0;
  for (std::string word; words >> word;) count += word == name ? 1 : 0;
  return count;
}

std::string source_of(cl_program program) {
  return queried_text(clGetProgramInfo, program, CL_PROGRAM_SOURCE);
}

std::string options_of(cl_program program, cl_device_id on) {
  std::string all = queried_text(clGetProgramBuildInfo, program, on, CL_PROGRAM_BUILD_OPTIONS);
  if (!all.starts_with("-D__CLKILN_SALT_")) return all;
  return all.substr(std::min(all.find(' '), all.size() - 1) + 1);
}

std::vector<cl_int> statuses(const clkiln::Result& result) {
  std::vector<cl_int> all;
  for (const clkiln::Outcome& outcome : result.outcomes()) all.push_back(outcome.status);
  return all;
}

}  // namespace api_test

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  api_test::set_up_process();
  const int status = RUN_ALL_TESTS();
  std::error_code ignored;
  std::filesystem::remove_all(api_test::scratch_root(), ignored);
  return status;
}
