// Some drivers drop argument info from an object's binary, so a link of objects that were hits has
// none. Few applications ask for it: the objects are compiled after all only when one does.
#pragma once

#include <span>
#include <vector>

#include "opencl/build/builder.hpp"

namespace clkiln::opencl {

/// Has the driver make the program from source, the inputs of a link too. Throws if that fails, or
/// a header is no longer what it was.
cl::Program compile_afresh(const cl::Dispatch& cl, cl_context context,
                           std::span<const cl_device_id> devices, const scan::Recipe& recipe);

/// Whether the program of a recipe that has a key may have lost its argument info in that way.
bool may_have_lost_arguments(const scan::Recipe& recipe, const cl::Quirks& quirks);

/// Compiles and links such a program from source, and corrects its entry. Empty if that cannot be
/// done.
std::vector<cl::KernelFacts> recover_arguments(Builder& builder, cl_context context,
                                               cl_device_id device, const scan::Recipe& recipe);

}  // namespace clkiln::opencl
