// An entry: a binary, and all that the binary forgets. docs/formats.md gives the layout.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/packed.hpp"
#include "base/time.hpp"
#include "cl/program.hpp"
#include "key/key.hpp"
#include "store/supplement.hpp"

namespace clkiln::store {

/// For the file, and for each part of it once unpacked.
inline constexpr std::size_t kMaxEntrySize = std::size_t{512} << 20;

struct Entry {
  key::Key key;
  key::Kind kind = key::Kind::kBuild;
  std::string device_name;
  base::Time created;
  base::Duration compile_time{};
  Provenance provenance = Provenance::kOwn;
  /// The signature that it came with, if any, so that it can be passed on.
  std::string signature;

  cl::Answer log;
  /// For each -I of the build, its folder if the log names that, and else nothing.
  std::vector<std::string> folders_in_log;
  cl::Answer options;       ///< As the driver repeats them, in the form of answers.hpp.
  cl::Answer kernel_names;  ///< Some drivers answer for objects too.
  cl_program_binary_type binary_type = CL_PROGRAM_BINARY_TYPE_NONE;
  std::vector<cl::KernelFacts> kernels;  ///< Of an executable.

  base::Packed binary;        ///< As the driver gave it.
  base::Packed machine_code;  ///< Loads faster than `binary`. Only if it was made with the entry.

  SupplementPtr supplement;  ///< Null if it has none. It is encoded apart.
};

using EntryPtr = std::shared_ptr<const Entry>;

/// Whether this host may sign the entry or its supplement.
bool has_own_work(const Entry& entry);

std::vector<std::string> kernel_names(const Entry& entry);

// These count the supplement in.
const base::Packed& machine_code_of(const Entry& entry);
const std::vector<cl::KernelFacts>& kernels_of(const Entry& entry);
/// What it has gained. Throws base::FormatError.
cl::LaunchCode launch_code_of(const Entry& entry);

void write_kernels(base::Writer& writer, const std::vector<cl::KernelFacts>& kernels);
/// `owner` holds the reader's bytes.
std::vector<cl::KernelFacts> read_kernels(base::Reader& reader, const base::SharedText& owner);

/// Throws base::TooLarge past kMaxEntrySize.
std::string encode_entry(const Entry& entry);
/// Throws base::FormatError for any damage, and for the entry of another key.
Entry decode_entry(const base::SharedText& bytes, const base::Digest& key);

bool belongs_to(const Supplement& supplement, const Entry& entry);

}  // namespace clkiln::store
