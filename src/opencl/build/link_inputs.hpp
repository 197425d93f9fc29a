// The inputs of a link that reaches the driver.
#pragma once

#include <span>
#include <vector>

#include "opencl/cl/handle.hpp"
#include "opencl/scan/recipe.hpp"

namespace clkiln::opencl {

/// Programs that link as the inputs would have, had none been loaded from an entry.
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

}  // namespace clkiln::opencl
