#include "core/store/order.hpp"

#include <algorithm>

namespace clkiln::store {
namespace {

constexpr base::Format kOrderFormat{"CLKILN-O", 1};
constexpr std::size_t kMostFieldsOfProgram = 24;
constexpr std::size_t kMaxOrderSize = 1 << 20;

auto first_recipe_field(const key::Key& key) {
  return std::ranges::find(key.fields, "kind", &key::Field::name);
}

bool fits(const Order& order, std::uint64_t max_size) {
  constexpr std::uint64_t kPartOfCache = 256;
  return max_size == 0 || encode_order(order).size() <= max_size / kPartOfCache;
}

}  // namespace

base::Digest Order::Program::name() const {
  base::Writer writer;
  for (const key::Field& field : key::as_keyed(fields)) {
    if (field.name != "includes" && field.name != "working folder") writer.digest(field.digest);
  }
  return base::digest_of(writer.bytes());
}

base::Digest Order::Program::key_on(std::vector<key::Field> device, unsigned candidate) const {
  device.insert(device.end(), fields.begin(), fields.end());
  return key::candidate_key(std::move(device), candidate).digest;
}

bool Order::Program::has_includes() const {
  return std::ranges::count(fields, "includes", &key::Field::name) > 0;
}

base::Digest Order::id() const {
  base::Writer writer;
  writer.raw(kOrderFormat.magic).number(kOrderFormat.version).digest(programs.at(0).name());
  return base::digest_of(writer.bytes());
}

std::span<const Order::Program> Order::after(const base::Digest& name) const {
  const auto place = std::ranges::find(programs, name, &Program::name);
  return {place == programs.end() ? place : place + 1, programs.end()};
}

std::vector<key::Field> device_part(const key::Key& key) {
  std::vector<key::Field> fields;
  for (const key::Field& field : std::span(key.fields.begin(), first_recipe_field(key)))
    fields.push_back({.name = field.name, .digest = field.digest});
  return fields;
}

std::optional<Order::Program> program_part(const key::Key& key) {
  Order::Program program;
  for (const key::Field& field : std::span(first_recipe_field(key), key.fields.end())) {
    if (field.name == "header") continue;
    if (field.name == "input" || program.fields.size() == kMostFieldsOfProgram) return std::nullopt;
    program.fields.push_back({.name = field.name, .digest = field.digest});
  }
  return program;
}

Order cut_to_fit(Order order, std::uint64_t max_size) {
  while (order.programs.size() >= kFewestProgramsInOrder && !fits(order, max_size))
    order.programs.resize(order.programs.size() * 3 / 4);
  if (order.programs.size() < kFewestProgramsInOrder) order.programs.clear();
  return order;
}

std::string encode_order(const Order& order) {
  base::Writer writer;
  writer.number(order.compiled_here ? 1 : 0).text(order.signature).number(order.programs.size());
  for (const Order::Program& program : order.programs) {
    writer.digest(program.recording).number(program.fields.size());
    for (const key::Field& field : program.fields) writer.text(field.name).digest(field.digest);
  }
  return base::seal(kOrderFormat, writer.bytes());
}

Order decode_order(std::string_view bytes, const base::Digest& id) {
  if (bytes.size() > kMaxOrderSize) throw base::FormatError("it is larger than an order may be");
  base::Reader reader(base::unseal(kOrderFormat, bytes));
  Order order{.compiled_here = reader.number() != 0, .signature = std::string(reader.text())};
  const std::size_t count = reader.count();
  if (count < kFewestProgramsInOrder || count > kMostProgramsInOrder)
    throw base::FormatError("it has too few programs, or too many");
  order.programs.resize(count);
  for (Order::Program& program : order.programs) {
    program.recording = reader.digest();
    for (std::size_t left = reader.count(); left > 0; --left)
      program.fields.push_back({.name = std::string(reader.text()), .digest = reader.digest()});
  }
  if (!reader.at_end()) throw base::FormatError("it has bytes to spare");
  if (order.id() != id) throw base::FormatError("it is the order of other programs");
  return order;
}

std::optional<Order> read_order(const Disk& disk, const base::Digest& id, Disk::Use use) {
  return base::default_on<base::FormatError>([&] {
    const std::optional<std::string> bytes = disk.read(Item::kOrder, id, use);
    return bytes ? std::optional(decode_order(*bytes, id)) : std::nullopt;
  });
}

void write_order(const Disk& disk, const Order& order) {
  disk.write(Item::kOrder, order.id(), encode_order(order));
}

void adopt_order(const Disk& disk, const Order& order, std::uint64_t max_size) {
  const std::optional<Order> present = read_order(disk, order.id(), Disk::Use::kNo);
  if (fits(order, max_size) && !(present && present->compiled_here)) write_order(disk, order);
}

}  // namespace clkiln::store
