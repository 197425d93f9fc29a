#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/remote/transport/remote.hpp"
#include "core/remote/trust.hpp"
#include "settings/settings.hpp"

namespace clkiln::remote {

inline base::Error no_trust_problem() {
  return base::Error("remote is not used, because nothing says whose entries to trust",
                     "set trusted_keys to the writers' .pub file, or turn on trust_remote");
}

/// The remotes and the keys that one set of settings names.
struct Fleet {
  /// URLs and keys that cannot be used are left out, and are among the `problems`.
  Fleet(const settings::Settings& settings, const os::Environment& variables,
        const std::function<std::shared_ptr<Remote>(const Address&)>& open)
      : trust(settings), problems(trust.problems()) {
    const Addresses addresses = parse_addresses(settings.remote, variables);
    std::ranges::transform(addresses.usable, std::back_inserter(remotes), open);
    problems.insert(problems.end(), addresses.problems.begin(), addresses.problems.end());
  }

  /// For a user's own command.
  Fleet(const settings::Settings& settings, const store::Folder& folder)
      : Fleet(settings, os::current_environment(), [&](const Address& address) {
          return std::make_shared<Remote>(address, folder, Remote::Backoff::kIgnore);
        }) {}

  Trust trust;
  std::vector<std::shared_ptr<Remote>> remotes;  ///< In the order in which they are tried.
  std::vector<base::Error> problems;
};

}  // namespace clkiln::remote
