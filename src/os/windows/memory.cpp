#include "os/memory.hpp"

namespace clkiln::os {

std::string string_with_room(std::size_t size) {
  std::string text;
  text.reserve(size);
  return text;
}

}  // namespace clkiln::os
