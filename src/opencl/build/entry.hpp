// An entry with OpenCL's facts: all that a program's binary forgets. docs/dev/formats.md gives the
// layout.
#pragma once

#include "core/store/disk.hpp"
#include "opencl/cl/program.hpp"

namespace clkiln::opencl {

struct Entry : store::Entry {
  cl::Answer log;
  /// For each -I of the build, its folder if the log names that, and else nothing.
  std::vector<std::string> folders_in_log;
  cl::Answer options;       ///< As the driver repeats them, in the form of answers.hpp.
  cl::Answer kernel_names;  ///< Some drivers answer for objects too.
  cl_program_binary_type binary_type = CL_PROGRAM_BINARY_TYPE_NONE;
  std::vector<cl::KernelFacts> kernels;  ///< Of an executable.
  /// From the supplement, if those have proved incomplete.
  std::vector<cl::KernelFacts> corrected_kernels;
};
using EntryPtr = std::shared_ptr<const Entry>;

/// Throws base::FormatError.
Entry with_facts(const store::Entry& stored);
/// With the facts encoded, but for the supplement's.
store::Entry to_store(const Entry& entry);

/// For a supplement's facts.
std::string encode_kernels(const std::vector<cl::KernelFacts>& kernels);

/// The corrected ones, if there are any.
const std::vector<cl::KernelFacts>& kernels_of(const Entry& entry);
std::vector<std::string> kernel_names(const Entry& entry);

}  // namespace clkiln::opencl
