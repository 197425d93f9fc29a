#pragma once

#include <map>
#include <set>
#include <string>

#include "os/file.hpp"

namespace clkiln::os {

/// Notices when a name in a folder is made, moved or removed by a process of this host.
class NameWatch {
 public:
  NameWatch() = default;
  NameWatch(const NameWatch&) = delete;
  NameWatch& operator=(const NameWatch&) = delete;
  ~NameWatch();

  /// Returns false if the system does not watch this folder.
  bool add(const Path& folder, const std::set<std::string>& names);
  /// The names of `anywhere` count in every folder.
  [[nodiscard]] bool saw_change(const std::set<std::string>& anywhere);

 private:
  Native native_ = -1;
  std::map<int, std::set<std::string>> names_;
};

}  // namespace clkiln::os
