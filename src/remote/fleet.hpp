#pragma once

#include <list>
#include <string>
#include <vector>

#include "base/settings.hpp"
#include "remote/remote.hpp"
#include "remote/trust.hpp"

namespace clkiln::remote {

/// The remotes and the keys that one set of settings names.
struct Fleet {
  /// URLs and keys that cannot be used are left out, and are among the `problems`.
  Fleet(const base::Settings& settings, const store::Folder& folder, Remote::Rest rest)
      : trust(settings), problems(trust.problems()) {
    Addresses addresses = parse_addresses(settings.remote, base::current_environment());
    for (Address& address : addresses.usable)
      remotes.emplace_back(std::move(address), folder, rest);
    problems.insert(problems.end(), addresses.problems.begin(), addresses.problems.end());
  }

  Trust trust;
  std::list<Remote> remotes;  ///< In the order in which they are tried.
  std::vector<std::string> problems;
};

}  // namespace clkiln::remote
