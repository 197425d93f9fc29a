#include "core/store/supplement.hpp"

#include "core/store/entry.hpp"

namespace clkiln::store {
namespace {

constexpr base::Format kSupplementFormat{"CLKILN-S", 2};
constexpr std::uint64_t kSupplementIdVersion = 1;

}  // namespace

void Supplement::add_source(std::string_view its_signature) {
  if (!its_signature.empty()) sources.insert(base::Reader(its_signature).digest());
}

base::Digest supplement_id(const base::Digest& key, base::Time entry_created) {
  base::Writer writer;
  writer.raw(kSupplementFormat.magic).number(kSupplementIdVersion).digest(key);
  return base::digest_of(writer.number(entry_created.time_since_epoch().count()).bytes());
}

std::string encode_supplement(const Supplement& supplement) {
  if (supplement.machine_code.size() + supplement.launch_code.size() > kMaxEntrySize)
    throw base::TooLarge("the code is larger than an entry may be");
  base::Writer writer;
  writer.digest(supplement.key).number(supplement.entry_created.time_since_epoch().count());
  writer.number(static_cast<std::uint64_t>(supplement.provenance)).text(supplement.signature);
  supplement.machine_code.write(writer);
  supplement.launch_code.write(writer);
  writer.text(supplement.facts);
  for (const base::Digest& source : supplement.sources) writer.digest(source);
  return base::seal(kSupplementFormat, writer.bytes());
}

Supplement decode_supplement(const base::SharedText& bytes) {
  base::Reader reader(base::unseal(kSupplementFormat, bytes));
  Supplement supplement{reader.digest(), base::Time(reader.duration()),
                        reader.choice(Provenance::kTrusted), std::string(reader.text())};
  supplement.machine_code = base::Packed::read(reader, kMaxEntrySize, bytes);
  supplement.launch_code =
      base::Packed::read(reader, kMaxEntrySize - supplement.machine_code.size(), bytes);
  // Version 1 does not say where its facts end. No build uses its entry, whoever signed it.
  supplement.facts =
      base::version_of(bytes) == 1 ? reader.raw(reader.rest().size()) : reader.text();
  while (!reader.at_end()) supplement.sources.insert(reader.digest());
  return supplement;
}

}  // namespace clkiln::store
