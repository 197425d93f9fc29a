#include "store/supplement.hpp"

#include "store/entry.hpp"

namespace clkiln::store {
namespace {

constexpr base::Format kSupplementFormat{"CLKILN-S", 2};
constexpr std::uint64_t kSupplementIdVersion = 1;

base::Writer start_of_id(const base::Digest& key) {
  base::Writer writer;
  writer.raw(kSupplementFormat.magic).number(kSupplementIdVersion).digest(key);
  return writer;
}

}  // namespace

void Supplement::add_source(std::string_view its_signature) {
  if (!its_signature.empty()) sources.insert(base::Reader(its_signature).digest());
}

base::Digest supplement_id(const base::Digest& key, base::Time entry_created) {
  return base::digest_of(start_of_id(key).number(entry_created.time_since_epoch().count()).bytes());
}

base::Digest latest_supplement_id(const base::Digest& key) {
  return base::digest_of(start_of_id(key).bytes());
}

std::string encode_supplement(const Supplement& supplement) {
  if (supplement.machine_code.size() + supplement.launch_code.size() > kMaxEntrySize)
    throw base::TooLarge("the code is larger than an entry may be");
  base::Writer writer;
  writer.digest(supplement.key).number(supplement.entry_created.time_since_epoch().count());
  writer.number(static_cast<std::uint64_t>(supplement.provenance)).text(supplement.signature);
  supplement.machine_code.write(writer);
  supplement.launch_code.write(writer);
  write_kernels(writer, supplement.kernels);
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
  supplement.kernels = read_kernels(reader, bytes);
  while (!reader.at_end()) supplement.sources.insert(reader.digest());
  return supplement;
}

base::Packed pack_launch_code(const cl::LaunchCode& code) {
  base::Writer writer;
  for (const auto& [name, content] : code) writer.text(name).text(content);
  return base::Packed(writer.bytes());
}

cl::LaunchCode unpack_launch_code(const base::Packed& packed) {
  const std::string bytes = packed.unpack();
  cl::LaunchCode code;
  for (base::Reader reader(bytes); !reader.at_end();) {
    const std::string name(reader.text());
    if (!cl::is_launch_code_name(name))
      throw base::FormatError("it holds a file that is not launch code");
    code[name] = reader.text();
  }
  return code;
}

bool is_full(const cl::LaunchCode& code) {
  constexpr std::size_t kMostBytes = std::size_t{16} << 20;
  std::size_t bytes = 0;
  for (const auto& [name, content] : code) bytes += content.size();
  return code.size() >= kMostLaunchFiles || bytes >= kMostBytes;
}

}  // namespace clkiln::store
