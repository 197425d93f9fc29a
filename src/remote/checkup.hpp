// For `clkiln doctor`.
#pragma once

#include <string>
#include <vector>

#include "base/settings.hpp"
#include "store/folder.hpp"

namespace clkiln::remote {

struct Finding {
  std::string topic;  ///< "keys" or "remote".
  std::string text;   ///< Holds no secret.
  std::string fix;    ///< Empty if all is well.
};

/// Checks the key files, and reads from each remote. Where this host would upload, it also writes
/// one small item under a fixed name and reads it back. Empty if no remote and no key is set.
std::vector<Finding> check_remotes(const base::Settings& settings, const store::Folder& folder);

/// What is wrong with the URLs and the keys, as far as can be told without the network.
std::vector<std::string> setting_problems(const base::Settings& settings);

}  // namespace clkiln::remote
