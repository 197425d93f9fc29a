// The size of each shard, so that a build need not scan the cache to know whether it is full.
#pragma once

#include <array>
#include <cstdint>

#include "core/store/folder.hpp"
#include "os/file.hpp"

namespace clkiln::store {

inline constexpr std::size_t kShards = 256;

/// An estimate, kept without a lock. A crash or a race leaves one shard's figure wrong until the
/// next scan of that shard sets it. The file is 256 numbers, and may be deleted at any time.
class Usage {
 public:
  explicit Usage(const Folder& folder);

  [[nodiscard]] std::uint64_t of(std::size_t shard) const { return sizes_.at(shard); }
  [[nodiscard]] std::uint64_t total() const;
  void set(std::size_t shard, std::uint64_t size);
  void subtract(std::size_t shard, std::uint64_t size);

 private:
  os::File file_;
  std::array<std::uint64_t, kShards> sizes_{};
};

}  // namespace clkiln::store
