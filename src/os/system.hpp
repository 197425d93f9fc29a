// What differs between systems and needs no call to find out.
#pragma once

#include <array>
#include <string_view>

namespace clkiln::os {

#ifdef _WIN32
inline constexpr bool kWindows = true;
#else
inline constexpr bool kWindows = false;
#endif

inline constexpr std::string_view kSystemName = kWindows ? "Windows" : "Linux";

/// Whether the helper can be started and spoken to. Where it cannot, what only it needs of the seam
/// is not defined, and neither the service nor the transports of remotes are built.
inline constexpr bool kHasHelper = !kWindows;
/// Whether a loader of clkiln's can be put in front of the system's.
inline constexpr bool kHasShim = !kWindows;

/// Whether a backslash separates the steps of a path, so that people write it with no escape.
inline constexpr bool kBackslashSeparates = kWindows;
/// In the names of variables, and by default in those of files.
inline constexpr bool kIgnoresCase = kWindows;
/// Between the paths of a list such as PATH.
inline constexpr std::string_view kListSeparator = kWindows ? ";" : ":";

/// Programs link against the first. Some open the second by name.
inline constexpr std::array<std::string_view, 2> kLoaderNames = {
    kWindows ? "OpenCL.dll" : "libOpenCL.so.1", kWindows ? "OpenCL.dll" : "libOpenCL.so"};
inline constexpr std::string_view kLayerFile = kWindows ? "clkiln-layer.dll" : "libclkiln-layer.so";

/// Whether the table of quirks has been checked against this system's real drivers.
inline constexpr bool kDriversAreAudited = !kWindows;

// For messages.
inline constexpr std::string_view kHomeVariable = kWindows ? "USERPROFILE" : "HOME";
inline constexpr std::string_view kCacheVariable = kWindows ? "LOCALAPPDATA" : "HOME";
inline constexpr std::string_view kSettingsVariable = kWindows ? "APPDATA" : "HOME";
inline constexpr std::string_view kTemporaryVariable = kWindows ? "TMP" : "TMPDIR";

}  // namespace clkiln::os

/// Before a function of the layer that loaders call. A DLL has a list of them instead.
#ifdef _WIN32
#define CLKILN_VISIBLE
#else
#define CLKILN_VISIBLE [[gnu::visibility("default")]]
#endif
