// This process's memory.
#pragma once

#include <cstdint>
#include <string>

#include "os/file.hpp"

namespace clkiln::os {

/// An empty string with that capacity, whose pages the system has provided at once. In a virtual
/// machine, a fault for each of them is much of a process's first hit.
std::string string_with_room(std::size_t size);

/// For reading where an address may lead nowhere.
class OwnMemory {
 public:
  /// Throws Error.
  OwnMemory();

  /// Fewer bytes, or none, where they cannot be read. Never a crash.
  [[nodiscard]] std::string read(std::uintptr_t address, std::size_t size) const;

 private:
  File file_;
};

}  // namespace clkiln::os
