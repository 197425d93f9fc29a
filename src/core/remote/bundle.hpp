// A bundle: parcels in one file, written and read one at a time. docs/dev/formats.md gives the
// layout.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/remote/parcel.hpp"
#include "os/file.hpp"

namespace clkiln::remote {

/// The file appears only at `finish`. Failures are os::Error.
class BundleWriter {
 public:
  explicit BundleWriter(const base::Path& path);

  void add(const Parcel& parcel);
  /// Returns the file's size.
  std::uint64_t finish();

 private:
  void write(std::string_view bytes);

  os::NewFile file_;
  std::uint64_t size_ = 0;
  std::uint64_t count_ = 0;
};

/// Throws base::FormatError where the file is not a whole bundle.
class BundleReader {
 public:
  explicit BundleReader(os::File file);

  /// The bytes of the next parcel, unchecked; nothing at the end.
  std::optional<std::string> next();

 private:
  std::string read(std::size_t size);
  std::uint64_t read_number();

  os::File file_;
  std::uint64_t size_;
  std::uint64_t offset_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace clkiln::remote
