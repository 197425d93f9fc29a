// Turning a compiled program into an entry, at once or in the helper.
#pragma once

#include <string>
#include <vector>

#include "cl/identity.hpp"
#include "engine/links.hpp"
#include "engine/tiers.hpp"
#include "key/recipe.hpp"
#include "store/entry.hpp"

namespace clkiln::engine {

/// An entry with all but the binary. Cheap on every driver. Throws cl::Error.
store::Entry describe(const cl::Dispatch& cl, cl_program program, cl_device_id device,
                      const cl::Identity& identity, const key::Recipe& recipe, key::Key key,
                      base::Duration compile_time);

/// Separated by ";", as the journal has them.
std::string kernel_names(const store::Entry& entry);

/// The payload of a capture task.
struct PendingCapture {
  std::string platform_name;  ///< For the quirks that apply before the driver is loaded.
  key::Recipe recipe;
  std::vector<std::string> input_binaries;  ///< Of a link.
  store::Entry entry;                       ///< As the build that missed described itself.
  Links links;                              ///< On the way to the recipe's headers.
};

std::string encode_capture(const PendingCapture& capture);
/// Throws base::FormatError.
PendingCapture decode_capture(std::string_view payload, const base::Digest& key);

/// Queues the capture for `helper`, with a copy of its headers. Takes over one that is pending
/// already, and keeps its log: the driver's own cache may have served this build without one.
void defer_capture(const Tiers& tiers, const std::string& helper, PendingCapture capture);

}  // namespace clkiln::engine
