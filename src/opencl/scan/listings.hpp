// With hundreds of -I folders, nearly every place for a header is empty. A folder's listing says so
// for all names at once.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/path.hpp"

namespace clkiln::scan {

class Listings {
 public:
  /// They must outlive this. Each is in all its decodings.
  explicit Listings(const std::vector<std::vector<base::Path>>& folders) : folders_(folders) {}

  /// For each folder, whether it surely lacks the name. Empty while listing would not pay.
  std::vector<bool> lacking(std::string_view name);

 private:
  /// The same subfolder of each folder.
  struct Subfolder {
    std::unordered_set<std::string> asked;  ///< The names, until it is listed.
    std::vector<bool> is_listed;
    std::unordered_multimap<std::string, std::size_t>
        files;  ///< In lower case, with their folders.
  };

  void list(const std::string& name, Subfolder& subfolder) const;

  const std::vector<std::vector<base::Path>>& folders_;
  std::unordered_map<std::string, Subfolder> subfolders_;
};

}  // namespace clkiln::scan
