// A capture that is left to a worker, as its task carries it. docs/dev/formats.md gives the layout.
#pragma once

#include "core/store/store.hpp"
#include "opencl/build/entry.hpp"
#include "opencl/build/symlinks.hpp"
#include "opencl/cl/identity.hpp"

namespace clkiln::opencl {

struct PendingCapture {
  std::string platform_name;  ///< For the quirks that apply before the driver is loaded.
  scan::Recipe recipe;
  std::vector<std::string> input_binaries;  ///< Of a link.
  Entry entry;                              ///< With all but the binary.
  Symlinks symlinks;
  base::Path folder;  ///< The program's, in the driver's cache. Empty if it is not known.
  std::string salt;   ///< Of a compile whose inputs were those of the key.
};

std::string encode_capture(const PendingCapture& capture);
/// Throws base::FormatError.
PendingCapture decode_capture(std::string_view payload, const base::Digest& key);

/// Queues it with a copy of its headers. Takes over one that is pending already. Throws
/// base::Error.
void queue_capture(const store::Store& store, const cl::Identity& device, PendingCapture capture,
                   base::Duration delay);

/// Whether the key's capture has failed so often that it is not tried for now.
bool capture_is_given_up(const store::Store& store, const base::Digest& key);

/// The salt of the key's pending capture, if the driver's own cache still has that compile as it
/// was made, and would serve this build with it. Empty otherwise.
std::string pending_salt(const store::Store& store, const base::Digest& key,
                         const scan::Recipe& recipe, const cl::Quirks& quirks);

/// What a pending capture will store, but for the binary.
std::optional<Entry> pending_entry(const store::Store& store, const base::Digest& key);

}  // namespace clkiln::opencl
