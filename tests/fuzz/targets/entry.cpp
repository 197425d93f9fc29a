#include "opencl/build/entry.hpp"

#include "fuzz/target.hpp"
#include "opencl/drivers/pocl/folder_binary.hpp"

namespace clkiln::fuzz {
namespace {

store::Entry decode_and_unpack(std::string_view bytes) {
  store::Entry entry = to_store(opencl::with_facts(store::decode_entry(bytes, {})));
  for (const base::Packed* part : {&entry.binary, &entry.machine_code}) {
    require(part->size() <= store::kMaxEntrySize, "no part unpacks past the limit");
    require(part->unpack().size() == part->size(), "a part is as large as it says");
  }
  return entry;
}

/// The body of an entry whose facts are `facts`. Mutations would seldom get through compression.
std::string body_with_facts(std::string_view facts) {
  base::Writer body;
  body.digest({}).number(1);
  for (const std::string_view part : {facts, std::string_view("binary"), std::string_view()}) {
    base::Packed(part).write(body);
  }
  return body.take();
}

const bool kEntryAdded = add_target("entry", [](std::string_view input) {
  check_sealed_format(input, decode_and_unpack, store::encode_entry);
  check_sealed_format(body_with_facts(input), decode_and_unpack, store::encode_entry);
  check_sealed_format(input, store::decode_supplement, store::encode_supplement);
  if (const auto binary = pocl::FolderBinary::open(input))
    require(binary->bytes() == input, "a driver's binary is written as it was read");
});

}  // namespace
}  // namespace clkiln::fuzz
