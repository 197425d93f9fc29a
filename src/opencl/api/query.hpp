// What tells one program from another in the per-context tier.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "opencl/api/defaults.hpp"
#include "opencl/api/target.hpp"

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
  void keep(clkiln_text& text);

  Query query_;
  clkiln_request request_;
  std::vector<cl_device_id> devices_;
  std::vector<clkiln_define> defines_;
  std::vector<clkiln_constant> constants_;
  std::vector<clkiln_header> headers_;
  std::list<std::string> texts_;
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
