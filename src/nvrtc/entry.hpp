// What an entry of NVRTC's holds. docs/dev/formats.md gives the layout.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/store/entry.hpp"

namespace clkiln::nvrtc {

/// The name of the first field of each key, by which an entry is known to be this front's.
inline constexpr std::string_view kCompilerField = "compiler";

/// One way in which a path may have come about.
struct Location {
  static constexpr std::uint64_t kNoRoot = ~std::uint64_t{0};

  std::uint64_t root = kNoRoot;  ///< An index into Reading::roots.
  std::string rest;

  /// Throws base::FormatError if there is no such root.
  [[nodiscard]] std::string path_among(const std::vector<std::string>& roots) const;
};

/// A path that the compile has tried, and what it found.
struct PathCondition {
  std::vector<Location> locations;      ///< The condition is for each of them. Never empty.
  std::optional<base::Digest> content;  ///< Nothing where there was no file.
  /// Equal where two paths led to one file, which `#pragma once` can tell. Files are numbered in
  /// turn, after those that are named like the program and its embedded headers.
  std::uint64_t file_number = 0;
  std::optional<base::Digest> spelling;  ///< `digest_of_paths`, if one has reached the code.

  [[nodiscard]] std::set<std::string> paths_among(const std::vector<std::string>& roots) const;
  [[nodiscard]] base::Digest digest_of_paths(const std::vector<std::string>& roots) const;
};

/// A log without the paths that a hit fills in.
struct LogPiece {
  static constexpr std::uint64_t kNothing = 0;
  static constexpr std::uint64_t kProgramName = 1;
  static constexpr std::uint64_t kFirstPath = 2;

  std::string text;
  std::uint64_t then = kNothing;  ///< One of the above, or kFirstPath plus an index into `paths`.
};

struct Facts {
  std::vector<std::string> kernels;
  std::vector<LogPiece> log;
  std::map<std::string, std::string> lowered_names;

  // The entry serves a compile for which all of these hold.
  std::vector<PathCondition> paths;
  /// By name. Nothing for one that was not set.
  std::map<std::string, std::optional<base::Digest>> variables;
  std::optional<base::Digest> name;       ///< The program's, if it has reached the code.
  std::optional<base::Digest> file_name;  ///< The same for just its last part.
  /// Reading::digest_of_folders, if NVRTC has done with them what clkiln cannot follow.
  std::optional<base::Digest> folders;
  /// Debug information has the time and the size of the files that it names. By path.
  std::map<std::string, std::string> file_dates;
  bool has_time_macro = false;
};

/// What NVRTC gives, by the name in its functions: "PTX", "CUBIN", "ProgramLog".
using Outputs = std::map<std::string, std::string, std::less<>>;
inline constexpr std::string_view kLogOutput = "ProgramLog";

bool is_nvrtc_entry(const store::Entry& entry);

std::string encode_facts(const Facts& facts);
base::Digest digest_of_conditions(Facts facts);
/// Throws base::FormatError, as does `decode_outputs`.
Facts decode_facts(std::string_view bytes);

/// For an entry's binary.
std::string encode_outputs(const Outputs& outputs);
Outputs decode_outputs(std::string_view bytes);

/// For people, with the last part of each path.
std::string log_in_words(const Facts& facts);

}  // namespace clkiln::nvrtc
