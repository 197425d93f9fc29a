#include "os/name_watch.hpp"

namespace clkiln::os {

NameWatch::~NameWatch() {}

bool NameWatch::add(const Path& /*folder*/, const std::set<std::string>& /*names*/) {
  return false;
}

bool NameWatch::saw_change() {
  return false;
}

}  // namespace clkiln::os
