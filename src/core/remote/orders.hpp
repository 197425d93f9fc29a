// Orders as they travel, under the same trust as entries.
#pragma once

#include "core/remote/trust.hpp"
#include "core/store/order.hpp"

namespace clkiln::remote {

/// As Trust::pack does for an entry.
Parcel pack_order(const Trust& trust, store::Order order);
/// For a parcel that Trust::open accepted. Throws Rejection.
store::Order unpack_order(const Parcel& parcel);

}  // namespace clkiln::remote
