#pragma once

#include "base/text.hpp"
#include "cli/json.hpp"
#include "core/store/disk.hpp"

namespace clkiln::cli {

/// The output of `prune` and `clear`.
inline void print_removal(const Invocation& invocation, const store::Removed& removed) {
  if (invocation.has("--json")) {
    print_json({{"removed_entries", removed.entries}, {"removed_bytes", removed.bytes}});
  } else {
    print(base::concat("Removed ", counted(removed.entries, "entry", "entries"), ", ",
                       rounded_size(removed.bytes), ".\n"));
  }
}

}  // namespace clkiln::cli
