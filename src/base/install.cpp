#include "base/install.hpp"

#include "base/file.hpp"
#include "base/library.hpp"
#include "base/path.hpp"
#include "base/process.hpp"

namespace clkiln::base {

std::string installed_command() {
  static const char kMarker = 0;
  const std::string folder = parent_of(real_path(library_holding(&kMarker)));
  // From the library, from the layer one folder further down, and from a program beside it. The
  // build tree has the plain layout whatever the installation's is.
  for (const char* way :
       {CLKILN_LIB_TO_BIN, ("../" CLKILN_LIB_TO_BIN), "../bin", "../../bin", "."}) {
    const std::string path = join_path(join_path(folder, way), "clkiln");
    if (can_execute(path)) return real_path(path);
  }
  return {};
}

std::string installed_module(const std::string& name) {
  const std::string folder = parent_of(program_path());
  for (const char* way : {CLKILN_BIN_TO_LIB, "../lib"}) {
    std::string path = join_path(real_path(join_path(folder, way)), "clkiln/" + name);
    if (file_info(path)) return path;
  }
  return {};
}

}  // namespace clkiln::base
