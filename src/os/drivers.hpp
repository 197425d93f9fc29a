// What a driver may be made of and steered by, beyond what the dynamic linker knows of it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "os/file.hpp"

namespace clkiln::os {

/// A DLL that a driver could get by asking for its name.
struct NearbyDll {
  enum class Folder {
    kOwnFolder,  ///< Beside the driver, in a folder that is not the system's.
    kSearched,   ///< In the program's folder or the system's.
    kLoaded,     ///< Elsewhere, but loaded already.
  };
  Folder place = Folder::kOwnFolder;
  Path path;
};

/// In the order of their places, and then of their names. None if the driver is no DLL.
std::vector<NearbyDll> dlls_near(const Path& driver);

/// The texts in a library's file that look like the name or path of a Linux library, sorted.
std::vector<std::string> library_names_in(const Path& library);

/// One that a driver may read with another value than `variables_where` gives; empty if there is
/// none. On Windows each C runtime has a copy of the environment.
std::string variable_with_two_values(const std::function<bool(std::string_view name)>& is_wanted);

/// The names and values under this key of the machine's registry, as bytes; empty if it has none.
std::string registry_values(std::string_view key);

}  // namespace clkiln::os
