#include "opencl/build/driver.hpp"

#include <array>
#include <memory>
#include <utility>

#include "opencl/cl/salt.hpp"
#include "opencl/scan/forgotten_options.hpp"

namespace clkiln::opencl {
namespace {

/// A NUL must follow `text`: to the driver, a size of 0 means "up to the NUL".
cl::Built create_from_source(const cl::Dispatch& cl, cl_context context, std::string_view text) {
  cl::Built built;
  const char* pointer = text.data();
  const std::size_t size = text.size();
  built.program =
      cl::Program(cl, cl.clCreateProgramWithSource(context, 1, &pointer, &size, &built.status));
  return built;
}

cl::Built create_from_il(const cl::Dispatch& cl, cl_context context, const scan::Recipe& recipe) {
  if (cl.clCreateProgramWithIL == nullptr ||
      (!recipe.constants.empty() && cl.clSetProgramSpecializationConstant == nullptr)) {
    return {CL_INVALID_OPERATION};
  }
  cl::Built built;
  built.program = cl::Program(
      cl, cl.clCreateProgramWithIL(context, recipe.text.data(), recipe.text.size(), &built.status));
  for (const auto& [id, value] : recipe.constants) {
    if (built.status != CL_SUCCESS) break;
    built.status =
        cl.clSetProgramSpecializationConstant(built.program.get(), id, value.size(), value.data());
  }
  return built;
}

cl_int compile_object(const cl::Dispatch& cl, cl_context context, cl_program program,
                      std::span<const cl_device_id> devices, const scan::Recipe& recipe) {
  if (cl.clCompileProgram == nullptr) return CL_INVALID_OPERATION;
  std::vector<cl::Program> owners;
  std::vector<cl_program> headers;
  std::vector<const char*> names;
  for (const scan::EmbeddedHeader& header : recipe.headers) {
    cl::Built created = create_from_source(cl, context, header.text);
    if (created.status != CL_SUCCESS) return created.status;
    headers.push_back(owners.emplace_back(std::move(created.program)).get());
    names.push_back(header.name.c_str());
  }
  return cl.clCompileProgram(program, devices.size(), devices.data(),
                             cl::options_pointer(recipe.options), headers.size(),
                             headers.empty() ? nullptr : headers.data(),
                             names.empty() ? nullptr : names.data(), nullptr, nullptr);
}

/// Where the question would crash the driver, the answer that it should have given.
cl::Answer ask_kernel_names(const cl::Dispatch& cl, cl_program program, const cl::Quirks& quirks,
                            bool is_empty_executable) {
  if (is_empty_executable && quirks.names_need_kernels) return {CL_SUCCESS, std::string(1, '\0')};
  if (quirks.names_need_count) {
    const cl_int status = cl::ask(cl.clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS).status;
    if (status != CL_SUCCESS) return {status, {}};
  }
  return cl::ask(cl.clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
}

/// A library takes the options of its first input, so an empty object in front brings them back.
/// To compile the input itself again would take longer, and its headers may have changed or gone.
cl::Program with_options_restored(const cl::Dispatch& cl, cl_context context,
                                  const std::vector<cl_device_id>& devices, cl_program input,
                                  const scan::Recipe& recipe) {
  scan::Recipe nothing{.kind = key::Kind::kCompile,
                       .text = std::make_shared<const std::string>("\n")};
  nothing.options = scan::first_object(recipe).options;
  const cl::Built empty = compile(cl, context, devices, nothing);
  cl::check("clCompileProgram", empty.status);

  // A link's options always apply to an object.
  const char* options = recipe.kind == key::Kind::kLink ? cl::options_pointer(recipe.options)
                                                        : "-create-library -enable-link-options";
  const std::array parts = {empty.program.get(), input};
  cl_int status = CL_SUCCESS;
  cl::Program library(cl, cl.clLinkProgram(context, devices.size(), devices.data(), options,
                                           parts.size(), parts.data(), nullptr, nullptr, &status));
  cl::check("clLinkProgram", status);
  return library;
}

}  // namespace

std::string new_salt(const scan::Recipe& recipe, const cl::Identity& device) {
  return cl::new_salt(device, recipe.options, recipe.kind == key::Kind::kLink);
}

cl::Built compile(const cl::Dispatch& cl, cl_context context, std::span<const cl_device_id> devices,
                  const scan::Recipe& unsalted, std::span<const cl_program> inputs,
                  const std::string& salt) {
  scan::Recipe recipe = unsalted;
  recipe.options = cl::with_salt(recipe.options, salt);
  cl::Built built;
  if (recipe.kind == key::Kind::kLink) {
    if (cl.clLinkProgram == nullptr) return {CL_INVALID_OPERATION};
    const LinkInputs parts(cl, context, inputs, recipe.inputs);
    built.program =
        cl::Program(cl, cl.clLinkProgram(context, devices.size(), devices.data(),
                                         cl::options_pointer(recipe.options), parts.size(),
                                         parts.data(), nullptr, nullptr, &built.status));
    return built;
  }
  built = recipe.is_il ? create_from_il(cl, context, recipe)
                       : create_from_source(cl, context, recipe.text);
  if (built.status != CL_SUCCESS) return built;
  built.status = compile_into(cl, context, built.program.get(), devices, recipe);
  return built;
}

cl_int compile_into(const cl::Dispatch& cl, cl_context context, cl_program program,
                    std::span<const cl_device_id> devices, const scan::Recipe& recipe) {
  return recipe.kind == key::Kind::kBuild ? cl::build(cl, program, devices, recipe.options)
                                          : compile_object(cl, context, program, devices, recipe);
}

cl::Built load_binaries(const cl::Dispatch& cl, cl_context context,
                        std::span<const cl_device_id> devices,
                        std::span<const std::string> binaries, const scan::Recipe& recipe) {
  cl::Built built = cl::create_from_binaries(cl, context, devices, binaries);
  if (built.status != CL_SUCCESS) return built;
  const cl::Quirks& quirks = cl::quirks_of(cl, devices[0]);
  if (scan::makes_executable(recipe)) {
    // With the options again: some act only when the last code is generated.
    const auto options = scan::options_for_load(recipe, cl::kind_of(cl, devices[0], quirks));
    built.status = cl::build(cl, built.program.get(), devices, options);
  } else if (quirks.loads_objects_as_executables) {
    built.status = cl::build(cl, built.program.get(), devices, "-create-library");
  }
  return built;
}

cl::Answer build_answer(const cl::Dispatch& cl, cl_program program, cl_device_id device,
                        cl_program_build_info name) {
  return cl::without_salt(cl::ask(cl.clGetProgramBuildInfo, program, device, name));
}

Entry describe(const cl::Dispatch& cl, cl_program program, cl_device_id device,
               const cl::Identity& identity, const scan::Recipe& recipe) {
  Entry entry;
  entry.kind = recipe.kind;
  entry.device_name = identity.device_name;
  entry.created = base::now();
  entry.log = build_answer(cl, program, device, CL_PROGRAM_BUILD_LOG);
  entry.options = build_answer(cl, program, device, CL_PROGRAM_BUILD_OPTIONS);
  entry.binary_type = cl::value<cl_program_binary_type>(cl.clGetProgramBuildInfo, program, device,
                                                        CL_PROGRAM_BINARY_TYPE);
  if (scan::makes_executable(recipe)) {
    entry.kernels = cl::describe_kernels(cl, program, *identity.quirks);
  }
  const bool is_empty = scan::makes_executable(recipe) && entry.kernels.empty();
  entry.kernel_names = ask_kernel_names(cl, program, *identity.quirks, is_empty);
  return entry;
}

LinkInputs::LinkInputs(const cl::Dispatch& cl, cl_context context,
                       std::span<const cl_program> inputs, std::span<const scan::RecipePtr> recipes)
    : handles_(inputs.begin(), inputs.end()) {
  for (std::size_t i = 0; i < inputs.size() && i < recipes.size(); ++i) {
    if (!recipes[i] || scan::makes_executable(*recipes[i])) continue;
    const auto devices = cl::list<cl_device_id>(cl.clGetProgramInfo, inputs[i], CL_PROGRAM_DEVICES);
    if (devices.empty() || !cl::quirks_of(cl, devices[0]).objects_forget_options) continue;
    const bool is_loaded =
        cl::value<cl_build_status>(cl.clGetProgramBuildInfo, inputs[i], devices[0],
                                   CL_PROGRAM_BUILD_STATUS) == CL_BUILD_NONE;
    if (!is_loaded || !scan::options_reach_link(*recipes[i])) continue;
    made_here_.push_back(with_options_restored(cl, context, devices, inputs[i], *recipes[i]));
    handles_[i] = made_here_.back().get();
  }
}

PassThrough::PassThrough(const cl::Dispatch& cl, cl_device_id device) {
  std::array<cl_platform_id, 1> platform{};
  if (cl.clGetExtensionFunctionAddressForPlatform == nullptr ||
      cl.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, platform.data(), nullptr) !=
          CL_SUCCESS) {
    return;
  }
  set_ = reinterpret_cast<PassThroughFunction>(
      cl.clGetExtensionFunctionAddressForPlatform(platform[0], kPassThroughFunction));
  if (set_ != nullptr) before_ = set_(CL_TRUE);
}

PassThrough::~PassThrough() {
  if (set_ != nullptr) set_(before_);
}

}  // namespace clkiln::opencl
