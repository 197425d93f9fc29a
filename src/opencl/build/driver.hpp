// What the steps ask of the driver for a recipe. Nothing here knows of a cache.
#pragma once

#include <span>
#include <string>

#include "opencl/build/entry.hpp"
#include "opencl/cl/identity.hpp"
#include "opencl/cl/program.hpp"
#include "opencl/scan/recipe.hpp"

namespace clkiln::opencl {

/// Empty if the driver needs none for it.
std::string new_salt(const scan::Recipe& recipe, const cl::Identity& device);

/// Builds, compiles or links a new program with the driver alone. `inputs` are a link's programs.
cl::Built compile(const cl::Dispatch& cl, cl_context context, std::span<const cl_device_id> devices,
                  const scan::Recipe& unsalted, std::span<const cl_program> inputs = {},
                  const std::string& salt = {});

/// Builds or compiles a program that already holds the recipe's source or IL.
cl_int compile_into(const cl::Dispatch& cl, cl_context context, cl_program program,
                    std::span<const cl_device_id> devices, const scan::Recipe& recipe);

/// Makes a new program from one binary for each device, and builds it if it is an executable.
cl::Built load_binaries(const cl::Dispatch& cl, cl_context context,
                        std::span<const cl_device_id> devices,
                        std::span<const std::string> binaries, const scan::Recipe& recipe);

/// The log or the options of a program's last build, with no trace of a salt.
cl::Answer build_answer(const cl::Dispatch& cl, cl_program program, cl_device_id device,
                        cl_program_build_info name);

/// An entry with all but the key, the compile time and the binary. Cheap on every driver. Throws
/// cl::Error.
Entry describe(const cl::Dispatch& cl, cl_program program, cl_device_id device,
               const cl::Identity& identity, const scan::Recipe& recipe);

}  // namespace clkiln::opencl
