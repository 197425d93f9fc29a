// The binary of a driver that keeps program folders is an archive of one, which the driver unpacks
// when it loads it. It overwrites no file, and checks no name or length.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "opencl/drivers/pocl/program_folder.hpp"

namespace clkiln::pocl {

/// Refers to the bytes that it is given.
class FolderBinary {
 public:
  /// Nothing unless it is an executable in the layout of PoCL 3.1 to 7.2, to the last byte.
  static std::optional<FolderBinary> open(std::string_view binary);

  /// Its name in the driver's cache.
  [[nodiscard]] std::string_view folder() const { return folder_; }
  /// Empty if it has none.
  [[nodiscard]] std::string_view bitcode() const;
  /// Of all its files.
  [[nodiscard]] std::set<std::string> names() const;
  /// The launch code, by name. With its bitcode, the program runs without it.
  using Libraries = std::map<std::string_view, std::string_view>;
  [[nodiscard]] Libraries libraries() const;

  /// Throws base::FormatError for a name that is not a folder's.
  void set_folder(std::string_view name);
  /// Throws base::FormatError for a name that is not one of launch code.
  void add(const LaunchCode& code);
  void remove(const std::set<std::string>& names);
  [[nodiscard]] std::string bytes() const;

 private:
  struct File {
    std::string_view name;
    std::string_view content;
  };
  struct Kernel {
    std::string_view facts;
    std::vector<File> files;
  };

  static std::vector<File> read_files(std::string_view bytes);

  std::string_view start_;  ///< All that comes before the folder's name.
  std::string_view folder_;
  std::string_view head_;  ///< From there to the kernels.
  std::vector<File> head_files_;
  std::vector<Kernel> kernels_;
};

}  // namespace clkiln::pocl
