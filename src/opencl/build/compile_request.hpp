// What a worker is asked to compile.
#pragma once

#include <set>

#include "core/service/client/protocol.hpp"
#include "opencl/build/symlinks.hpp"

namespace clkiln::opencl {

/// Where a recipe comes from.
enum class Origin {
  /// A running application, which holds the lease, has asked the remotes and waits to build it. The
  /// worker shares its driver cache.
  kApplication,
  kFile,
  /// The recipe holds its headers' content, to stand in for files that have gone.
  kRecording,
  /// A recording that an application is expected to ask for. Headers that are in place are read as
  /// they are now.
  kGuess,
};

/// To put the entry of one recipe for one device into the cache.
struct CompileRequest {
  Origin origin = Origin::kApplication;
  scan::Recipe recipe;  ///< Resolved.
  Symlinks symlinks;
  base::Digest device{};           ///< Its fingerprint.
  std::string salt;                ///< From an application, which may then compile with it too.
  std::set<std::string> launches;  ///< The names of launch code that the entry should have.
};

inline service::CompileJob to_job(const CompileRequest& request) {
  base::Writer writer;
  scan::write_recipe(writer.number(static_cast<std::uint64_t>(request.origin)), request.recipe);
  write_symlinks(writer, request.symlinks);
  writer.digest(request.device).text(request.salt);
  for (const std::string& name : request.launches) writer.text(name);
  return {writer.take()};
}

/// Throws base::FormatError.
inline CompileRequest request_in(const service::CompileJob& job) {
  base::Reader reader(job.bytes);
  CompileRequest request{reader.choice(Origin::kGuess), scan::read_recipe(reader),
                         read_symlinks(reader), reader.digest(), std::string(reader.text())};
  while (!reader.at_end()) request.launches.emplace(reader.text());
  return request;
}

}  // namespace clkiln::opencl
