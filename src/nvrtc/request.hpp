// What an application asks NVRTC to compile, and the part of the key that is known beforehand.
#pragma once

#include <string>
#include <vector>

#include "core/key/key.hpp"

namespace clkiln::nvrtc {

struct EmbeddedHeader {
  std::string name;
  std::string text;
};

struct Request {
  std::string source;
  std::string name;  ///< As NVRTC spells it in a log.
  std::vector<EmbeddedHeader> headers;
  std::vector<std::string> name_expressions;
  std::vector<std::string> options;
};

/// What the name and the options of a request mean for the cache.
struct Reading {
  /// The folders in which NVRTC starts to look for a header: the name's, and then each -I. The path
  /// that it tries is one of these with a name appended, so each is empty or ends in a slash.
  std::vector<std::string> roots;
  std::vector<std::size_t>
      folder_options;  ///< For each -I, the index of the option with its folder.
  /// As the system spells it, and as PWD does if that differs. Each ends in a slash.
  std::vector<std::string> working_folders;
  /// The options with the folder of each -I left out, and then those that a variable adds.
  std::vector<std::string> options;
  std::string architecture;
  bool has_debug_info = false;  ///< That holds the name and absolute paths.
  bool name_is_in_key = false;  ///< And the working folder: intermediate code holds both.

  [[nodiscard]] base::Digest digest_of_folders() const;
};

/// Throws key::Bypass.
Reading read_request(const Request& request);

/// With these in place of Reading::roots, one for each.
Request with_roots(Request request, const std::vector<std::string>& roots);

/// "sm_80", "compute_90a" and their like.
bool is_architecture(std::string_view name);
/// Each option that names an architecture gets the number of this one. It keeps its "sm_" or
/// "compute_", by which the application has chosen between a cubin and PTX.
Request with_architecture(Request request, std::string_view architecture);

/// `compiler` are the fields that stand for NVRTC itself.
key::Key make_key(std::vector<key::Field> compiler, const Request& request, const Reading& reading,
                  const std::string& name_space);

}  // namespace clkiln::nvrtc
