// Where a build comes from: its application, and the job that it belongs to.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace clkiln::store {

/// `clkiln run` says in this variable what its processes could not find out cheaply.
inline constexpr const char* kOriginVariable = "CLKILN_RUN_ORIGIN";

/// Enough for `explain` to tell its own job's runs from those of others that share the cache.
struct Origin {
  std::uint64_t job =
      0;  ///< A checksum of the host's name, and of the ids that CI and batch systems set.
  std::uint64_t folder = 0;  ///< One of the working folder.
  std::string ancestors;     ///< Process ids, the nearest first, with spaces between.
  bool waits = false;        ///< For its pending work, as under `clkiln run --wait`.
};

/// For kOriginVariable.
std::string origin_of_run(bool waits);
/// As it was at the first call.
const Origin& this_origin();

/// The program's name; for Python, that of its script or module.
const std::string& application_name();
std::string application_in(const std::string& program, const std::vector<std::string>& words);

}  // namespace clkiln::store
