#include "store/entry.hpp"

#include <algorithm>

namespace clkiln::store {
namespace {

constexpr base::Format kEntryFormat{"CLKILN-E", 2};

std::string encode_facts(const Entry& entry) {
  base::Writer writer;
  key::write_fields(writer, entry.key.fields);
  writer.number(static_cast<std::uint64_t>(entry.kind)).text(entry.device_name);
  writer.number(entry.created.time_since_epoch().count()).number(entry.compile_time.count());
  cl::write_answer(writer, entry.log);
  cl::write_answer(writer, entry.options);
  cl::write_answer(writer, entry.kernel_names);
  write_kernels(writer.number(entry.binary_type), entry.kernels);
  for (const std::string& folder : entry.folders_in_log) writer.text(folder);
  return writer.take();
}

void decode_facts(const base::SharedText& bytes, Entry& entry) {
  base::Reader reader(bytes);
  entry.key.fields = key::read_fields(reader);
  entry.kind = reader.choice(key::Kind::kLink);
  entry.device_name = reader.text();
  entry.created = base::Time(reader.duration());
  entry.compile_time = reader.duration();
  entry.log = cl::read_answer(reader);
  entry.options = cl::read_answer(reader);
  entry.kernel_names = cl::read_answer(reader);
  entry.binary_type = static_cast<cl_program_binary_type>(reader.number());
  entry.kernels = read_kernels(reader, bytes);
  while (!reader.at_end()) entry.folders_in_log.emplace_back(reader.text());
}

}  // namespace

void write_kernels(base::Writer& writer, const std::vector<cl::KernelFacts>& kernels) {
  writer.number(kernels.size());
  for (const cl::KernelFacts& kernel : kernels) {
    cl::write_answer(writer.text(kernel.name), kernel.attributes);
    kernel.arguments.write(writer);
  }
}

std::vector<cl::KernelFacts> read_kernels(base::Reader& reader, const base::SharedText& owner) {
  std::vector<cl::KernelFacts> kernels;
  for (std::size_t left = reader.count(); left > 0; --left) {
    cl::KernelFacts& kernel = kernels.emplace_back();
    kernel.name = reader.text();
    kernel.attributes = cl::read_answer(reader);
    kernel.arguments = cl::ArgumentAnswers::read(reader, owner);
  }
  return kernels;
}

const base::Packed& machine_code_of(const Entry& entry) {
  const bool is_apart = entry.supplement && entry.machine_code.empty();
  return is_apart ? entry.supplement->machine_code : entry.machine_code;
}

const std::vector<cl::KernelFacts>& kernels_of(const Entry& entry) {
  const bool is_apart = entry.supplement && !entry.supplement->kernels.empty();
  return is_apart ? entry.supplement->kernels : entry.kernels;
}

cl::LaunchCode launch_code_of(const Entry& entry) {
  return entry.supplement ? unpack_launch_code(entry.supplement->launch_code) : cl::LaunchCode();
}

bool belongs_to(const Supplement& supplement, const Entry& entry) {
  return supplement.key == entry.key.digest && supplement.entry_created == entry.created;
}

bool has_own_work(const Entry& entry) {
  return entry.provenance == Provenance::kOwn ||
         (entry.supplement && entry.supplement->provenance == Provenance::kOwn);
}

std::vector<std::string> kernel_names(const Entry& entry) {
  std::vector<std::string> names(entry.kernels.size());
  std::ranges::transform(entry.kernels, names.begin(), &cl::KernelFacts::name);
  return names;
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
