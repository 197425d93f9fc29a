#include "opencl/build/link_inputs.hpp"

#include <array>
#include <memory>
#include <string>

#include "opencl/build/driver.hpp"
#include "opencl/cl/program.hpp"
#include "opencl/scan/forgotten_options.hpp"

namespace clkiln::opencl {
namespace {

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

}  // namespace clkiln::opencl
