// A bundle: parcels in one file, written and read one at a time. docs/formats.md gives the layout.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/file.hpp"
#include "base/shared_file.hpp"
#include "remote/parcel.hpp"

namespace clkiln::remote {

/// The file appears only at `finish`. Failures are std::system_error.
class BundleWriter {
 public:
  explicit BundleWriter(const std::string& path);

  void add(const Parcel& parcel);
  /// Returns the file's size.
  std::uint64_t finish();

 private:
  void write(std::string_view bytes);

  base::SharedFile file_;
  std::uint64_t size_ = 0;
  std::uint64_t count_ = 0;
};

/// Throws base::FormatError where the file is not a whole bundle.
class BundleReader {
 public:
  explicit BundleReader(base::File file);

  /// The bytes of the next parcel, unchecked; nothing at the end.
  std::optional<std::string> next();

 private:
  std::string read(std::size_t size);
  std::uint64_t read_number();

  base::File file_;
  std::uint64_t size_;
  std::uint64_t offset_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace clkiln::remote
