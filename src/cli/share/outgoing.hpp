// What `export` and `push` have in common: which of the cache's items go, and signed by whom.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "core/remote/trust.hpp"

namespace clkiln::cli {

/// One item of the cache, ready to travel.
struct Outgoing {
  std::vector<remote::Parcel> parcels;  ///< An entry's supplement follows it.
  store::EntryPtr entry;                ///< Null for another kind of item.
};

Outgoing pack_entry(const remote::Trust& trust, const store::EntryPtr& entry);

Option since_option();
/// What that option gives; without it, the beginning of time.
base::Time earliest_use(const Invocation& invocation);

/// Prints the problems, and throws, if there are any: a command does not guess at keys or URLs.
void refuse_problems(const std::vector<base::Error>& problems);

/// Finishes pending work, then gives `take` each entry, and each recording if `--recordings` was
/// given, that `--since` and the rules of trust let through. Returns how many items had to stay
/// behind, and has said why.
std::uint64_t for_each_outgoing(const Invocation& invocation, const remote::Trust& trust,
                                const std::function<void(const Outgoing&)>& take);

}  // namespace clkiln::cli
