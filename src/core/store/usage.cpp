#include "core/store/usage.hpp"

#include <algorithm>
#include <numeric>

#include "base/bytes.hpp"

namespace clkiln::store {

Usage::Usage(const Folder& folder)
    : file_(os::create_with_folders(folder.path("shards.usage"), os::File::Access::kUpdate)) {
  constexpr std::uint64_t kLargestShard = std::uint64_t{1} << 54U;  // So that the sum fits.
  std::string bytes = file_.read_at(0, sizeof sizes_);
  bytes.resize(sizeof sizes_);
  base::Reader reader(bytes);
  for (std::uint64_t& size : sizes_) size = std::min(reader.number(), kLargestShard);
}

std::uint64_t Usage::total() const {
  return std::accumulate(sizes_.begin(), sizes_.end(), std::uint64_t{0});
}

void Usage::set(std::size_t shard, std::uint64_t size) {
  if (sizes_.at(shard) == size) return;
  sizes_.at(shard) = size;
  file_.write_at(shard * sizeof size, base::Writer().number(size).bytes());
}

void Usage::subtract(std::size_t shard, std::uint64_t size) {
  set(shard, of(shard) - std::min(of(shard), size));
}

}  // namespace clkiln::store
