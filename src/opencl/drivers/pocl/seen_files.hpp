// A program's folder lies in the driver's cache, where any process may leave or damage a file. So
// an application notes a checksum of each file that it saw the driver write, and nothing else is
// taken from there. Losing a note costs only the time to compile its file again. Failures are
// os::Error.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "core/store/disk.hpp"
#include "opencl/drivers/pocl/program_folder.hpp"

namespace clkiln::pocl {

class SeenFiles {
 public:
  /// For one folder of the key's program.
  SeenFiles(const store::Disk& disk, const base::Digest& key, base::Path folder);

  /// After a compile with a new salt, whose inputs were those of the key.
  void note_bitcode();
  /// Those of these libraries that the driver has written since then.
  void note_launch_code(const std::set<std::string>& names, base::Time since);

  /// Nothing unless it was noted.
  [[nodiscard]] std::optional<std::string> bitcode() const;
  /// Empty unless it was noted, and made from bitcode that was noted or is `stored_bitcode`.
  [[nodiscard]] std::string launch_code(const std::string& name,
                                        std::string_view stored_bitcode = {}) const;

 private:
  [[nodiscard]] std::uint64_t checksum_of(const std::string& name, std::string_view content) const;
  void write() const;

  const store::Disk& disk_;
  base::Digest key_;
  base::Path folder_;
  std::string bitcode_;
  std::uint64_t bitcode_checksum_;
  std::set<std::uint64_t> noted_;
};

}  // namespace clkiln::pocl
