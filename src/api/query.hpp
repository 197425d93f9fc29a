// What tells one program from another in the per-context tier.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <memory_resource>
#include <vector>

#include "api/defaults.hpp"
#include "api/place.hpp"

namespace clkiln::api {

/// Made of references to the caller's own arguments, so that a lookup copies nothing.
struct Query {
  cl_context context;
  Devices devices;
  Stamp defaults;
  const clkiln_request* request;

  [[nodiscard]] std::size_t hash() const;
  bool operator==(const Query& other) const;
};

/// A query that owns all it refers to. While it lives, no new context or device can have the
/// address of one of its own.
class KeptQuery {
 public:
  KeptQuery(const cl::Dispatch& cl, const Query& query);
  KeptQuery(const KeptQuery&) = delete;
  KeptQuery& operator=(const KeptQuery&) = delete;

  [[nodiscard]] const Query& query() const { return query_; }

 private:
  static constexpr std::size_t kNearbyBytes = 256;

  template <class T>
  T* copy(const T* items, std::size_t count);
  void keep(clkiln_text& text);

  // What a lookup reads lies together: a hit's time goes on fetching memory.
  Query query_;
  clkiln_request request_;
  std::array<std::byte, kNearbyBytes> nearby_;
  std::pmr::monotonic_buffer_resource storage_{nearby_.data(), nearby_.size(),
                                               std::pmr::new_delete_resource()};
  std::vector<Device> held_devices_;
  cl::Context context_;
};

using QueryPtr = std::shared_ptr<const KeptQuery>;

inline const Query& query_of(const Query& query) {
  return query;
}
inline const Query& query_of(const QueryPtr& kept) {
  return kept->query();
}

struct QueryHash {
  std::size_t operator()(const auto& key) const { return query_of(key).hash(); }
};
struct QueryEqual {
  bool operator()(const auto& a, const auto& b) const { return query_of(a) == query_of(b); }
};

}  // namespace clkiln::api
