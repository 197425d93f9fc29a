#include "core/remote/bundle.hpp"

#include "base/bytes.hpp"
#include "core/store/entry.hpp"

namespace clkiln::remote {
namespace {

constexpr base::Format kBundleFormat{"CLKILN-B", 1};
constexpr std::size_t kMaxParcelSize = store::kMaxEntrySize + 4096;

}  // namespace

BundleWriter::BundleWriter(const base::Path& path) : file_(path) {
  write(base::Writer().raw(kBundleFormat.magic).number(kBundleFormat.version).bytes());
}

void BundleWriter::add(const Parcel& parcel) {
  write(base::Writer().text(encode_parcel(parcel)).bytes());
  ++count_;
}

std::uint64_t BundleWriter::finish() {
  write(base::Writer().number(0).number(count_).bytes());
  file_.commit();
  return size_;
}

void BundleWriter::write(std::string_view bytes) {
  file_.write(bytes);
  size_ += bytes.size();
}

BundleReader::BundleReader(os::File file) : file_(std::move(file)), size_(file_.info().size) {
  if (size_ < kBundleFormat.magic.size() ||
      read(kBundleFormat.magic.size()) != kBundleFormat.magic) {
    throw base::FormatError("it is not a bundle");
  }
  if (const std::uint64_t version = read_number(); version != kBundleFormat.version) {
    throw base::FormatError("it has format version " + std::to_string(version) +
                            ", which needs a later clkiln");
  }
}

std::optional<std::string> BundleReader::next() {
  const std::uint64_t size = read_number();
  if (size > kMaxParcelSize) throw base::FormatError("it is damaged");
  if (size > 0) {
    ++count_;
    return read(size);
  }
  if (read_number() != count_ || offset_ != size_) throw base::FormatError("its end is damaged");
  return std::nullopt;
}

std::string BundleReader::read(std::size_t size) {
  std::string bytes = size <= size_ - offset_ ? file_.read_at(offset_, size) : "";
  if (bytes.size() != size) throw base::FormatError("it is cut short");
  offset_ += size;
  return bytes;
}

std::uint64_t BundleReader::read_number() {
  return base::Reader(read(sizeof(std::uint64_t))).number();
}

}  // namespace clkiln::remote
