// The fake driver's compiler. It follows plain #include lines, finds kernels, and digests the rest.
#pragma once

#include <CL/cl.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fake {

// What a binary holds.
struct Code {
  cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_NONE;
  std::string text;  // The source with its includes expanded.
  std::string log;
  uint32_t digest = 0;  // Of everything that a real compiler's output would depend on.
  bool linked = false;
  std::optional<std::string> assembled_with;  // In machine code, the options that made it.
};

struct KernelDeclaration {
  std::string name;
  std::string attributes;
  std::vector<std::string> arguments;  // Their names.
};

using Headers = std::map<std::string, std::string>;

// A failure leaves the type at CL_PROGRAM_BINARY_TYPE_NONE, and says why in the log.
Code compile(const std::string& source, const std::string& options, const Headers& headers,
             const std::string& device, cl_program_binary_type type);
Code link(const std::vector<Code>& inputs, const std::string& options);

std::string to_binary(const Code& code, const std::string& device);
std::optional<Code> from_binary(std::string_view binary, const std::string& device);

std::vector<KernelDeclaration> kernels_of(const Code& code);

// What a launch writes. As on PoCL, the options given when a binary is built still count.
uint32_t result_of(const Code& code, const std::string& options, const std::string& kernel);

}  // namespace fake
