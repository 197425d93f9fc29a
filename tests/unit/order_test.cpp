#include "core/store/order.hpp"

#include <gmock/gmock.h>

#include "unit/scratch.hpp"

namespace clkiln::store {
namespace {

Order order_of(std::size_t count) {
  Order order;
  for (std::size_t i = 0; i < count; ++i) {
    order.programs.push_back({{{.name = "source", .digest = base::digest_of(std::to_string(i))}},
                              base::digest_of("recording")});
  }
  return order;
}

TEST(Formats, AnOrderOfVersionOneOpens) {
  const auto id =
      base::digest_from_hex("94aece4ad534171ca85e601ec0062a5c1264596877e91fa4d1450a06c4429f7f");
  const Order order = decode_order(read_sample("v1.order"), id.value());
  ASSERT_EQ(order.programs.size(), 4U);
  EXPECT_TRUE(order.compiled_here);
  EXPECT_EQ(order.programs[3].fields.at(1).name, "namespace");
  EXPECT_EQ(order.programs[3].recording, key::recipe_fingerprint(order.programs[3].fields));
}

TEST(Order, OneThatIsCutShortOrMisnamedOrOutOfBoundsIsRefused) {
  const base::Digest id = order_of(4).id();
  const std::string bytes = encode_order(order_of(4));
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(decode_order(bytes.substr(0, size), id), base::FormatError);
  EXPECT_THROW(decode_order(bytes, {}), base::FormatError);
  EXPECT_THROW(decode_order(encode_order(order_of(3)), id), base::FormatError);
  EXPECT_THROW(decode_order(encode_order(order_of(513)), id), base::FormatError);
  EXPECT_NO_THROW(decode_order(encode_order(order_of(512)), id));
}

TEST(Order, OneThatIsCutToFitKeepsItsIdAndTakesLittleOfTheCache) {
  const Order whole = order_of(512);
  EXPECT_EQ(cut_to_fit(whole, 0).programs.size(), 512U);
  const Order cut = cut_to_fit(whole, 1 << 20);
  EXPECT_EQ(cut.id(), whole.id());
  EXPECT_THAT(encode_order(cut).size(), testing::AllOf(testing::Gt(2048U), testing::Le(4096U)));
  EXPECT_TRUE(cut_to_fit(whole, 1 << 16).programs.empty());
}

}  // namespace
}  // namespace clkiln::store
