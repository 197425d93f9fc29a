// What the commands say of an entry, whichever front has made it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/json.hpp"
#include "core/store/disk.hpp"
#include "core/store/explain/history.hpp"

namespace clkiln::cli {

/// The entries on disk, the most recently used first.
std::vector<store::Stored> stored_entries(const store::Disk& disk);

/// With what its front can say of it.
struct DescribedEntry : store::Entry {
  std::vector<std::string> kernels;
  std::string log;
};
/// Throws base::FormatError.
DescribedEntry describe_entry(const store::Entry& entry);

/// As store::EntryOrProblem.
struct DescriptionOrProblem {
  std::optional<DescribedEntry> entry;
  std::string problem;
  bool is_damaged = false;
};
DescriptionOrProblem find_and_describe(const store::Disk& disk, const base::Digest& key);

/// Only of the most recently used, so that a large cache does not make `explain` slow.
std::vector<explain::History::PastBuild> builds_in_entries(const store::Disk& disk);

Json entry_json(const store::Stored& stored, const DescribedEntry& entry);

/// Enough of a key to name it to `show`.
std::string short_key(const base::Digest& key);

}  // namespace clkiln::cli
