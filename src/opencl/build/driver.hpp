// What the steps ask of the driver for a recipe. Nothing here knows of a cache.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "opencl/build/entry.hpp"
#include "opencl/cl/dispatch.hpp"
#include "opencl/cl/handle.hpp"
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

/// The inputs of a link that reaches the driver: programs that link as the inputs would have, had
/// none been loaded from an entry.
class LinkInputs {
 public:
  /// `recipes` has one for each input, which may be null for one that was not loaded from an entry.
  /// Throws cl::Error.
  LinkInputs(const cl::Dispatch& cl, cl_context context, std::span<const cl_program> inputs,
             std::span<const scan::RecipePtr> recipes);

  [[nodiscard]] cl_uint size() const { return static_cast<cl_uint>(handles_.size()); }
  [[nodiscard]] const cl_program* data() const { return handles_.data(); }

 private:
  std::vector<cl_program> handles_;
  std::vector<cl::Program> made_here_;
};

// Keeps two engines, one above the other, from both caching a build.

/// The layer gives this function to clGetExtensionFunctionAddressForPlatform. While it is on, the
/// layer hands the calling thread's builds straight to the driver and counts nothing. It returns
/// whether it was on before.
inline constexpr const char* kPassThroughFunction = "clSetThreadPassThroughCLKILN";
using PassThroughFunction = cl_bool(CL_API_CALL*)(cl_bool on);

/// Turns pass-through on while it lives, if a clkiln layer lies below `cl`.
class PassThrough {
 public:
  PassThrough(const cl::Dispatch& cl, cl_device_id device);
  PassThrough(const PassThrough&) = delete;
  PassThrough& operator=(const PassThrough&) = delete;
  ~PassThrough();

 private:
  PassThroughFunction set_ = nullptr;
  cl_bool before_ = CL_FALSE;
};

}  // namespace clkiln::opencl
