// What a recording of NVRTC's holds, and how a worker is asked to compile one. Its id is the key
// without NVRTC's own fields. docs/dev/formats.md gives the layout.
#pragma once

#include "core/service/client/protocol.hpp"
#include "nvrtc/request.hpp"
#include "os/float_mode.hpp"
#include "settings/settings.hpp"

namespace clkiln::nvrtc {

inline constexpr std::string_view kFront = "nvrtc";

struct RecordedHeader {
  std::string path;  ///< A root and the rest. A relative one starts in the working folder.
  std::string text;
};

struct Recipe {
  Request request;
  std::string name_space;
  std::vector<std::string> working_folders;  ///< As in Reading.
  os::FloatMode float_mode;
  std::vector<RecordedHeader> headers;  ///< In the order in which they were read.
};

std::string encode_recipe(const Recipe& recipe);
/// Throws base::FormatError.
Recipe decode_recipe(std::string_view bytes);

/// For a worker: the NVRTC to load, and the folders of Python's packages, one to a line. No
/// recording has a say in either.
inline constexpr const char* kLibraryVariable = "CLKILN_APPLICATION_NVRTC";
inline constexpr const char* kPackagesVariable = "CLKILN_APPLICATION_PACKAGES";

store::Setup setup_for(const settings::Settings& settings, const base::Path& library,
                       const std::vector<std::string>& package_folders);

/// The start of `path` up to "site-packages/" or "dist-packages/". Empty if it has neither.
std::string package_folder_of(std::string_view path);

struct WarmRequest {
  base::Digest recording{};
  std::string architecture;  ///< "sm_80", or empty for the recorded one.
};

service::CompileJob to_job(const WarmRequest& request);
/// Throws base::FormatError.
WarmRequest request_in(const service::CompileJob& job);

}  // namespace clkiln::nvrtc
