#include "core/store/recording.hpp"

#include "base/error.hpp"

namespace clkiln::store {
namespace {

constexpr base::Format kRecordingFormat{"CLKILN-R", kRecordingVersion};
constexpr base::Format kUseFormat{"CLKILN-U", 1};

void write_conditions(base::Writer& writer, const Recording& recording) {
  writer.digest(recording.state).number(recording.variables.size());
  for (const auto& [name, variable] : recording.variables)
    writer.text(name).digest(variable.digest).optional_text(variable.value);
}

void write_extras(base::Writer& writer, const Recording& recording) {
  writer.number(recording.extras.size());
  for (const std::string& extra : recording.extras) writer.text(extra);
}

}  // namespace

OwnVariables own_variables(const std::function<bool(std::string_view name)>& wanted) {
  OwnVariables own;
  const std::optional<os::Environment>& first = os::first_environment();
  if (!first) return own;
  for (const auto& [name, value] : os::variables_where(wanted)) {
    if (!first->contains(name) || first->at(name) != value) own[name] = {base::digest_of(value)};
  }
  return own;
}

base::Digest variant_id(const base::Digest& id, const base::Digest& conditions) {
  return base::digest_of(
      base::Writer().raw(kRecordingFormat.magic).digest(id).digest(conditions).bytes());
}

bool Recording::add_extras(const std::set<std::string>& more) {
  const std::size_t before = extras.size();
  for (const std::string& extra : more) {
    if (extras.size() < kMostExtras) extras.insert(extra);
  }
  return extras.size() > before;
}

base::Digest Recording::conditions() const {
  base::Writer writer;
  write_conditions(writer, *this);
  return base::digest_of(writer.bytes());
}

base::Digest Recording::revision() const {
  base::Writer writer;
  write_extras(writer.digest(conditions()), *this);
  return base::digest_of(writer.bytes());
}

std::string encode_recording(const Recording& recording) {
  base::Writer content;
  content.text(recording.application).text(recording.name);
  content.number(recording.compile_time.count()).text(recording.front);
  write_conditions(content, recording);
  write_extras(content, recording);
  if (content.raw(recording.recipe).bytes().size() > kMaxEntrySize)
    throw base::TooLarge("the program is too large to record");
  base::Writer body;
  base::Packed(content.bytes(), base::Packed::Aim::kSize).write(body);
  return base::seal(kRecordingFormat, body.bytes());
}

Recording decode_recording(std::string_view bytes) {
  base::Reader body(base::unseal(kRecordingFormat, bytes));
  const std::string unpacked = base::Packed::read(body, kMaxEntrySize).unpack();
  if (!body.at_end()) throw base::FormatError("it has bytes to spare");
  base::Reader content(unpacked);
  Recording recording{std::string(content.text()), std::string(content.text()), content.duration()};
  recording.version = base::version_of(bytes);
  if (recording.version >= 4) {
    recording.front = content.text();
    recording.state = content.digest();
    for (std::size_t left = content.count(); left > 0; --left) {
      const std::string name(content.text());
      recording.variables[name] = {content.digest(), content.optional_text()};
    }
    for (std::size_t left = content.count(); left > 0; --left)
      recording.extras.emplace(content.text());
  }
  recording.recipe = content.rest();
  return recording;
}

std::optional<Recording> read_recording(const Disk& disk, const base::Digest& id, Disk::Use use) {
  return base::default_on<base::FormatError>([&] {
    const std::optional<std::string> bytes = disk.read(Item::kRecording, id, use);
    return bytes ? std::optional(decode_recording(*bytes)) : std::nullopt;
  });
}

std::optional<RecordingUse> read_use(const Disk& disk, const base::Digest& id) {
  return base::default_on<base::FormatError>([&]() -> std::optional<RecordingUse> {
    const std::optional<std::string> bytes = disk.read(Item::kUse, id, Disk::Use::kNo);
    if (!bytes) return std::nullopt;
    base::Reader reader(base::unseal(kUseFormat, *bytes));
    RecordingUse use{reader.digest(), reader.digest()};
    while (!reader.at_end()) use.destinations.insert(reader.digest());
    return use;
  });
}

void write_use(const Disk& disk, const base::Digest& id, const RecordingUse& use) {
  base::Writer writer;
  writer.digest(use.conditions).digest(use.revision);
  for (const base::Digest& destination : use.destinations) writer.digest(destination);
  disk.write(Item::kUse, id, base::seal(kUseFormat, writer.bytes()));
}

}  // namespace clkiln::store
