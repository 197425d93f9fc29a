#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/digest.hpp"
#include "base/path.hpp"
#include "base/shared_text.hpp"
#include "core/key/key.hpp"
#include "opencl/cl/device_macros.hpp"
#include "os/float_mode.hpp"

namespace clkiln::scan {

using key::Kind;

/// A header handed to clCompileProgram.
struct EmbeddedHeader {
  std::string name;
  std::string text;
};

/// One place where a driver could look for a header.
struct Lookup {
  std::string path;                    ///< A relative one starts from the working folder.
  std::optional<base::Digest> digest;  ///< Nothing if no file is there.
  std::string content;                 ///< Only if the scan was asked to keep it.
};

/// What a program's includes led to.
struct Includes {
  std::vector<Lookup> lookups;
  /// Covers which file each directive found in each place, and its content, but no path.
  base::Digest digest{};
  /// Paths reach the code, through __FILE__ or debug information: the headers may not be moved.
  bool paths_matter = false;
  /// The lookups leave out places that a folder's listing has shown to be empty.
  bool lacks_empty_places = false;
  std::set<std::string> listed_names;  ///< The names of those places. They are not encoded.

  std::string time_macro;  ///< The first that the code may use. It is not encoded.
};

/// Like the digests of the texts, but the same for all that differ only in comments, spacing and
/// line ends.
struct TokenDigests {
  base::Digest source{};
  base::Digest embedded_headers{};
  base::Digest includes{};
};

/// A compiler folds constants in the mode of its thread. That is the caller's, or one that the
/// driver has made, which has inherited the mode in which the driver was started.
struct FloatModes {
  os::FloatMode at_start;
  os::FloatMode at_build;

  bool operator==(const FloatModes&) const = default;
};

/// All that a compile depends on but the device.
struct Recipe {
  Kind kind = Kind::kBuild;
  bool is_il = false;
  base::SharedText text;  ///< Source or IL; empty for a link.
  std::optional<std::string> options;
  std::map<std::uint32_t, std::string> constants;  ///< Specialization constants by id.
  std::vector<EmbeddedHeader> headers;
  std::vector<std::shared_ptr<const Recipe>> inputs;  ///< Of a link; each is resolved.

  // `add_driver` sets these three. The first two are not encoded; what the scan finds with them is.
  bool sees_system_headers = false;
  std::string driver_options;      ///< From the drivers' variables.
  cl::DeviceMacros device_macros;  ///< What holds on all the devices. Empty with none.

  // `resolve` fills in the rest. From then on the key needs no file and no setting.
  std::string name_space;
  std::optional<std::string> keyed_options;  ///< With the -I paths taken out.
  bool ignores_marker = false;  ///< The key leaves out the random part of the source's marker.
  base::Path working_folder;
  FloatModes float_modes;
  Includes includes;
  /// Of the text without any marker's random part, where a scan has needed that. It is not encoded.
  std::optional<base::Digest> text_digest;
  std::optional<TokenDigests> tokens;  ///< Nothing where the layout could show.

  /// The builder sets this if the entry for the tokens serves only another layout of them.
  bool is_keyed_as_written = false;
};

using RecipePtr = std::shared_ptr<const Recipe>;

/// Whether the outcome is an executable, not an object or a library.
bool makes_executable(const Recipe& recipe);

inline constexpr std::uint64_t kRecipeVersion = 3;

/// The encoding is part of the formats that hold a recipe, and has their version. `read_recipe`
/// throws base::FormatError.
void write_recipe(base::Writer& writer, const Recipe& recipe);
Recipe read_recipe(base::Reader& reader, std::uint64_t version = kRecipeVersion);

void write_macros(base::Writer& writer, const cl::DeviceMacros& macros);
void write_token_digests(base::Writer& writer, const TokenDigests& tokens);
TokenDigests read_token_digests(base::Reader& reader);

void write_float_modes(base::Writer& writer, const FloatModes& modes);
FloatModes read_float_modes(base::Reader& reader);

}  // namespace clkiln::scan
