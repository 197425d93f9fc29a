// This process's memory.
#pragma once

#include <cstdint>
#include <string>

#include "os/file.hpp"

namespace clkiln::os {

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
