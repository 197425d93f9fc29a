// What `list` and `show` both say of an entry.
#pragma once

#include <string>
#include <vector>

#include "cli/json.hpp"
#include "core/store/disk.hpp"
#include "opencl/build/entry.hpp"

namespace clkiln::cli {

/// The entries on disk, the most recently used first.
std::vector<store::Stored> stored_entries(const store::Disk& disk);

Json entry_json(const store::Stored& stored, const opencl::Entry& entry);

/// Enough of a key to name it to `show`.
std::string short_key(const base::Digest& key);

}  // namespace clkiln::cli
