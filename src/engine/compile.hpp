// Turning a recipe, or its entries, into a program.
#pragma once

#include <span>

#include "cl/program.hpp"
#include "key/recipe.hpp"
#include "store/entry.hpp"

namespace clkiln::engine {

/// Builds, compiles or links a new program with the driver alone. `inputs` are a link's programs.
cl::Built compile(const cl::Dispatch& cl, cl_context context, std::span<const cl_device_id> devices,
                  const key::Recipe& recipe, std::span<const cl_program> inputs = {});

/// Builds or compiles a program that already holds the recipe's source or IL.
cl_int compile_into(const cl::Dispatch& cl, cl_context context, cl_program program,
                    std::span<const cl_device_id> devices, const key::Recipe& recipe);

/// Which of an entry's two forms of code to load.
enum class Code { kBinary, kMachineCode };

/// Makes a new program from one entry for each device, and builds it if it is an executable.
cl::Built load(const cl::Dispatch& cl, cl_context context, std::span<const cl_device_id> devices,
               std::span<const store::EntryPtr> entries, const key::Recipe& recipe, Code code);

}  // namespace clkiln::engine
