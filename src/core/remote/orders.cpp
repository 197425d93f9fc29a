#include "core/remote/orders.hpp"

#include <utility>

namespace clkiln::remote {

Parcel pack_order(const Trust& trust, store::Order order) {
  const bool is_own = std::exchange(order.compiled_here, true);
  std::string signature = std::exchange(order.signature, {});
  Parcel parcel{Parcel::Kind::kOrder, order.id(), store::encode_order(order), std::move(signature)};
  if (is_own) trust.sign(parcel);
  return parcel;
}

store::Order unpack_order(const Parcel& parcel) {
  return decode_or_reject([&] {
    store::Order order = store::decode_order(parcel.content, parcel.key);
    order.compiled_here = false;
    order.signature = parcel.signature;
    return order;
  });
}

}  // namespace clkiln::remote
