#include "core/store/entry.hpp"

namespace clkiln::store {
namespace {

constexpr base::Format kEntryFormat{"CLKILN-E", 2};
// These are added to the kind.
constexpr std::uint64_t kStartedCompiler = 256;
constexpr std::uint64_t kHasConditions = 512;

std::string encode_facts(const Entry& entry) {
  base::Writer writer;
  key::write_fields(writer, entry.key.fields);
  writer
      .number(static_cast<std::uint64_t>(entry.kind) +
              (entry.started_compiler ? kStartedCompiler : 0) +
              (entry.conditions ? kHasConditions : 0))
      .text(entry.device_name);
  writer.number(entry.created.time_since_epoch().count()).number(entry.compile_time.count());
  if (entry.conditions) writer.digest(*entry.conditions);
  return writer.raw(entry.facts).take();
}

void decode_facts(std::string_view bytes, Entry& entry) {
  base::Reader reader(bytes);
  entry.key.fields = key::read_fields(reader);
  const std::uint64_t kind = reader.number();
  entry.started_compiler = (kind & kStartedCompiler) != 0;
  entry.kind =
      base::Reader(base::Writer().number(kind & ~(kStartedCompiler | kHasConditions)).bytes())
          .choice(key::Kind::kLink);
  entry.device_name = reader.text();
  entry.created = base::Time(reader.duration());
  entry.compile_time = reader.duration();
  if ((kind & kHasConditions) != 0) entry.conditions = reader.digest();
  entry.facts = reader.rest();
}

}  // namespace

const base::Packed& machine_code_of(const Entry& entry) {
  const bool is_apart = entry.supplement && entry.machine_code.empty();
  return is_apart ? entry.supplement->machine_code : entry.machine_code;
}

bool belongs_to(const Supplement& supplement, const Entry& entry) {
  return supplement.key == entry.key.digest && supplement.entry_created == entry.created;
}

bool has_own_work(const Entry& entry) {
  return entry.provenance == Provenance::kOwn ||
         (entry.supplement && entry.supplement->provenance == Provenance::kOwn);
}

std::string encode_entry(const Entry& entry) {
  // A signature is passed on only if these come out as they did on the host that signed.
  const base::Packed facts(encode_facts(entry), base::Packed::Aim::kSize);
  if (facts.size() + entry.binary.size() + entry.machine_code.size() > kMaxEntrySize) {
    throw base::TooLarge("the binary is larger than an entry may be");
  }
  base::Writer writer;
  writer.digest(entry.key.digest).number(static_cast<std::uint64_t>(entry.provenance));
  facts.write(writer);
  entry.binary.write(writer);
  entry.machine_code.write(writer);
  if (!entry.signature.empty()) writer.text(entry.signature);
  return base::seal(kEntryFormat, writer.bytes());
}

Entry decode_entry(const base::SharedText& bytes, const base::Digest& key) {
  base::Reader reader(base::unseal(kEntryFormat, bytes));
  Entry entry;
  entry.key.digest = reader.digest();
  if (entry.key.digest != key) throw base::FormatError("it is the entry of another key");
  entry.provenance = reader.choice(Provenance::kTrusted);
  const base::Packed facts = base::Packed::read(reader, kMaxEntrySize);
  entry.binary = base::Packed::read(reader, kMaxEntrySize - facts.size(), bytes);
  entry.machine_code =
      base::Packed::read(reader, kMaxEntrySize - facts.size() - entry.binary.size(), bytes);
  if (!reader.at_end()) entry.signature = reader.text();
  decode_facts(facts.unpack(), entry);
  return entry;
}

}  // namespace clkiln::store
