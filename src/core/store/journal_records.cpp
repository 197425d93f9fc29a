// The encoding of what the journal holds. docs/dev/formats.md gives the layouts.
#include <algorithm>
#include <array>

#include "core/store/journal.hpp"

namespace clkiln::store {
namespace {

constexpr base::Format kEventFormat{"CLKILN-J", 1};
constexpr base::Format kRemarkFormat{"CLKILN-M", 1};
constexpr std::size_t kMaxEventSize = 128 << 10;

std::string_view cut(std::string_view text) {
  constexpr std::size_t kLongestText = 2048;
  return text.substr(0, kLongestText);
}

std::string event_body(const Event& event, const std::vector<key::Field>& fields) {
  base::Writer writer;
  writer.number(event.time.time_since_epoch().count()).text(cut(event.run));
  writer.text(cut(event.application)).number(static_cast<std::uint64_t>(event.outcome));
  writer.number(static_cast<std::uint64_t>(event.tier));
  writer.number(static_cast<std::uint64_t>(event.kind)).text(cut(event.device_name));
  writer.text(cut(event.kernels)).digest(event.key.digest);
  writer.number(event.elapsed.count()).number(event.compile_time.count());
  writer.text(cut(event.reason)).text(cut(event.detail));
  key::write_fields(writer, fields);
  writer.text(cut(event.program)).number(static_cast<std::uint64_t>(event.error));
  writer.number(event.saved.count()).text(cut(event.compiler)).number(event.steps.size());
  for (const auto& [name, start, took] : event.steps)
    writer.text(name).number(start.time_since_epoch().count()).number(took.count());
  writer.text(cut(event.host))
      .number(event.process)
      .number(event.origin.job)
      .number(event.origin.folder);
  writer.text(cut(event.origin.ancestors))
      .number((event.origin.waits ? 1 : 0) + (event.was_recorded ? 2 : 0));
  return writer.take();
}

Event read_event(std::string_view body) {
  base::Reader reader(body);
  Event event;
  event.time = base::Time(reader.duration());
  event.run = reader.text();
  event.application = reader.text();
  event.outcome = reader.choice(Outcome::kError);
  event.tier = reader.choice(Tier::kRemote);
  event.kind = reader.choice(key::Kind::kLink);
  event.device_name = reader.text();
  event.kernels = reader.text();
  event.key.digest = reader.digest();
  event.elapsed = reader.duration();
  event.compile_time = reader.duration();
  event.reason = reader.text();
  event.detail = reader.text();
  event.key.fields = key::read_fields(reader);
  if (!reader.at_end()) event.program = reader.text();
  if (!reader.at_end()) event.error = reader.choice(ErrorKind::kNoBuild);
  event.may_lack_headers = body.size() > kMaxEventSize / 8;
  if (reader.at_end()) {
    if (event.outcome == Outcome::kHit)
      event.saved = std::max(event.compile_time - event.elapsed, base::Duration());
    return event;
  }
  event.saved = reader.duration();
  event.compiler = reader.text();
  for (std::size_t left = reader.count(); left > 0; --left)
    event.steps.push_back(
        {std::string(reader.text()), base::Time(reader.duration()), reader.duration()});
  event.host = reader.text();
  event.process = reader.number();
  event.origin = {reader.number(), reader.number(), std::string(reader.text())};
  const std::uint64_t flags = reader.number();
  event.origin.waits = (flags & 1U) != 0;
  event.was_recorded = (flags & 2U) != 0;
  return event;
}

Remark read_remark(std::string_view body, std::size_t events_before) {
  base::Reader reader(body);
  return {reader.choice(Remark::Kind::kWork),
          reader.duration(),
          base::Time(reader.duration()),
          std::string(reader.text()),
          std::string(reader.text()),
          events_before,
          reader.at_end() ? base::Digest() : reader.digest(),
          std::string(reader.at_end() ? "" : reader.text()),
          reader.at_end() ? base::Duration() : reader.duration()};
}

}  // namespace

std::string_view name_of(Outcome outcome) {
  constexpr std::array<std::string_view, 4> kNames = {"hit", "miss", "bypass", "error"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

std::string_view name_of(Tier tier) {
  constexpr std::array<std::string_view, 4> kNames = {"none", "memory", "disk", "remote"};
  return kNames.at(static_cast<std::size_t>(tier));
}

std::string encode_event(const Event& event) {
  std::vector<key::Field> fields = event.key.fields;
  std::string body = event_body(event, fields);
  while (body.size() > kMaxEventSize) {  // The headers come last, and can best be spared.
    fields.resize(fields.size() / 2);
    body = event_body(event, fields);
  }
  return base::seal(kEventFormat, base::Writer().text(body).bytes());
}

std::string encode_remark(const Remark& remark) {
  base::Writer body;
  body.number(static_cast<std::uint64_t>(remark.kind)).number(remark.saved.count());
  body.number(remark.time.time_since_epoch().count());
  body.text(cut(remark.run)).text(cut(remark.application));
  if (remark.kind > Remark::Kind::kZeroed)
    body.digest(remark.key).text(remark.work).number(remark.took.count());
  return base::seal(kRemarkFormat, base::Writer().text(body.bytes()).bytes());
}

Records decode_records(std::string_view bytes) {
  constexpr std::string_view kStart = "CLKILN-";
  constexpr std::size_t kHeadSize = 16;     // Magic and version.
  constexpr std::size_t kFramingSize = 32;  // Those, the length and the checksum.
  Records records;
  for (std::size_t at = bytes.find(kStart); at != std::string_view::npos;
       at = bytes.find(kStart, at)) {
    try {
      base::Reader framing(bytes.substr(at));
      const bool is_remark = framing.raw(kHeadSize).starts_with(kRemarkFormat.magic);
      const std::size_t size = std::min<std::uint64_t>(framing.number(), kMaxEventSize);
      const std::string_view record = bytes.substr(at, size + kFramingSize);
      const std::string_view body =
          base::Reader(base::unseal(is_remark ? kRemarkFormat : kEventFormat, record)).text();
      if (is_remark) {
        records.remarks.push_back(read_remark(body, records.events.size()));
      } else {
        records.events.push_back(read_event(body));
      }
      at += record.size();
    } catch (const base::FormatError&) {
      ++at;
    }
  }
  return records;
}

}  // namespace clkiln::store
