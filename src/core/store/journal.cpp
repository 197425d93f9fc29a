#include "core/store/journal.hpp"

#include <algorithm>
#include <numeric>

#include "os/file.hpp"
#include "os/lock.hpp"

namespace clkiln::store {
namespace {

constexpr base::Format kTotalsFormat{"CLKILN-T", 1};
constexpr std::string_view kNewSegment = "new.journal";
constexpr std::string_view kOldSegment = "old.journal";
constexpr std::string_view kTotalsFile = "journal.totals";

/// The totals of the segments that are gone.
struct Folded {
  Totals totals;
  /// The checksum of the last one, which a crash may have left in place.
  std::uint64_t last_segment = 0;
  /// The remark at which the counters start has been met. Until then, and if a release that writes
  /// none has zeroed them, the events' times tell, which a wrong clock spoils.
  bool is_past_zero = false;
};

void write_folded(const Folder& folder, const Folded& folded) {
  const Totals& totals = folded.totals;
  base::Writer writer;
  writer.number(folded.last_segment).number(totals.since.time_since_epoch().count());
  writer.number(totals.misses).number(totals.errors).number(totals.saved.count());
  for (const auto* counts : {&totals.hits, &totals.bypassed}) {
    writer.number(counts->size());
    for (const auto& [name, count] : *counts) writer.text(name).number(count);
  }
  writer.number(folded.is_past_zero ? 1 : 0).number(totals.lost.size());
  for (const auto& [reason, time] : totals.lost) writer.text(reason).number(time.count());
  folder.write(folder.path(kTotalsFile), base::seal(kTotalsFormat, writer.bytes()));
}

std::string read_journal_file(const Folder& folder, std::string_view name) {
  if (!folder.readable()) return {};
  const os::File file = os::File::open(folder.path(name), os::File::Access::kRead);
  if (!file) return {};
  return file.read_at(0, std::min(file.info().size, 4 * Journal::kSegmentSize));
}

/// Counters are not worth an error: without a whole file they start again.
Folded read_folded(const Folder& folder) {
  const std::string bytes = read_journal_file(folder, kTotalsFile);
  if (bytes.empty()) return {};
  return base::default_on<base::FormatError>([&] {
    base::Reader reader(base::unseal(kTotalsFormat, bytes));
    Folded folded;
    folded.last_segment = reader.number();
    Totals& totals = folded.totals;
    totals.since = base::Time(reader.duration());
    totals.misses = reader.number();
    totals.errors = reader.number();
    totals.saved = reader.duration();
    for (auto* counts : {&totals.hits, &totals.bypassed}) {
      for (std::size_t left = reader.count(); left > 0; --left) {
        const std::string name(reader.text());
        (*counts)[name] = reader.number();
      }
    }
    if (reader.at_end()) return folded;
    folded.is_past_zero = reader.number() != 0;
    for (std::size_t left = reader.count(); left > 0; --left) {
      const std::string reason(reader.text());
      totals.lost[reason] = reader.duration();
    }
    return folded;
  });
}

void add_time(base::Duration& sum, base::Duration more) {
  constexpr base::Duration kMost = base::Duration::max() / 4;  // So that it can be read back.
  sum = std::min(sum + more, kMost);
}

void count_event(const Event& event, Totals& totals) {
  switch (event.outcome) {
    case Outcome::kHit:
      ++totals.hits[std::string(name_of(event.tier))];
      add_time(totals.saved, event.saved);
      break;
    case Outcome::kMiss:
      ++totals.misses;
      break;
    case Outcome::kBypass:
      ++totals.bypassed[event.reason];
      add_time(totals.lost[event.reason], event.compile_time);
      break;
    case Outcome::kError:
      if (event.error != ErrorKind::kNoBuild) ++totals.errors;
      break;
  }
}

void count_segment(std::string_view segment, Folded& folded) {
  const Records records = decode_records(segment);
  Totals& totals = folded.totals;
  const auto counts = [&](base::Time time) { return folded.is_past_zero || time >= totals.since; };
  std::size_t next = 0;
  const auto count_events_before = [&](std::size_t end) {
    for (; next < end; ++next) {
      if (counts(records.events[next].time)) count_event(records.events[next], totals);
    }
  };
  for (const Remark& remark : records.remarks) {
    count_events_before(remark.events_before);
    if (counts(remark.time)) add_time(totals.saved, remark.saved);
    if (remark.kind == Remark::Kind::kZeroed && remark.time == totals.since) {
      totals = {.since = remark.time};
      folded.is_past_zero = true;
    }
  }
  count_events_before(records.events.size());
}

Folded fold_old_segment(const Folder& folder) {
  Folded folded = read_folded(folder);
  const std::string segment = read_journal_file(folder, kOldSegment);
  const std::uint64_t checksum = base::checksum(segment);
  if (std::exchange(folded.last_segment, checksum) != checksum) count_segment(segment, folded);
  return folded;
}

/// Keeps a rotation out of the way of a command.
std::optional<os::FileLock> hold_journal(const Folder& folder) {
  if (!folder.writable()) return std::nullopt;
  return os::queue_for_lock(folder.lock_path("journal"), std::chrono::seconds(2));
}

}  // namespace

Totals totals_of(const Records& records) {
  Totals totals;
  for (const Event& event : records.events) count_event(event, totals);
  for (const Remark& remark : records.remarks) add_time(totals.saved, remark.saved);
  // Not in the cache's own totals: a counter must never fall.
  for (const Event& event : records.events) {
    if (event.outcome == Outcome::kMiss) totals.saved -= std::min(totals.saved, event.saved);
  }
  return totals;
}

std::uint64_t sum_of(const std::map<std::string, std::uint64_t>& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0},
                         [](std::uint64_t sum, const auto& count) { return sum + count.second; });
}

Journal::Journal(Folder folder, std::uint64_t max_size)
    : folder_(std::move(folder)),
      segment_size_(max_size == 0
                        ? kSegmentSize
                        : std::clamp<std::uint64_t>(max_size / 32, 64 << 10, kSegmentSize)) {}

void Journal::append(const Event& event) const {
  if (folder_.writable()) append_record(encode_event(event));
}

void Journal::remark(const Remark& remark) const {
  if (folder_.writable()) append_record(encode_remark(remark));
}

void Journal::append_record(std::string_view record) const {
  const os::File file =
      os::create_with_folders(folder_.path(kNewSegment), os::File::Access::kAppendHere);
  const std::uint64_t size = file.info().size + record.size();
  // Where rotation keeps failing, events are lost rather than the disk filled.
  if (size <= 4 * kSegmentSize) file.write(record);
  if (size > segment_size_) rotate();
}

// A writer that opened the new segment before it became the old one loses nothing, because the old
// one is counted only at the next rotation.
void Journal::rotate() const {
  const os::FileLock lock(folder_.lock_path("journal"));
  const auto segment = os::file_info(folder_.path(kNewSegment));
  if (!segment || segment->size <= (lock.may_proceed() ? 1 : 2) * segment_size_) return;
  write_folded(folder_, fold_old_segment(folder_));
  os::rename_file(folder_.path(kNewSegment), folder_.path(kOldSegment));
}

Records Journal::records() const {
  const auto lock = hold_journal(folder_);
  Records records = decode_records(read_journal_file(folder_, kOldSegment) +
                                   read_journal_file(folder_, kNewSegment));
  const std::uint64_t last_gone = read_folded(folder_).last_segment;
  records.lacks_older = last_gone != 0 && last_gone != base::checksum("");
  return records;
}

Records Journal::latest_records(std::uint64_t bytes) const {
  std::string tail;
  for (const std::string_view name : {kNewSegment, kOldSegment}) {
    const os::File file = folder_.readable()
                              ? os::File::open(folder_.path(name), os::File::Access::kRead)
                              : os::File();
    const std::uint64_t size = file ? file.info().size : 0;
    const std::uint64_t wanted = std::min(size, bytes - tail.size());
    if (wanted > 0) tail.insert(0, file.read_at(size - wanted, wanted));
  }
  return decode_records(tail);
}

Journal::Mark Journal::end() const {
  if (!folder_.readable()) return {};
  return {os::file_info(folder_.path(kOldSegment)).value_or(os::FileInfo{}).modified,
          os::file_info(folder_.path(kNewSegment)).value_or(os::FileInfo{}).size};
}

std::vector<Event> Journal::few_events_after(const Mark& mark) const {
  constexpr std::uint64_t kMostBytes = 256 << 10;
  const Mark now = end();
  if (now.rotated != mark.rotated || now.size <= mark.size || now.size - mark.size > kMostBytes)
    return {};
  const os::File file = os::File::open(folder_.path(kNewSegment), os::File::Access::kRead);
  return decode_events(file ? file.read_at(mark.size, now.size - mark.size) : "");
}

Totals Journal::totals() const {
  const auto lock = hold_journal(folder_);
  Folded folded = fold_old_segment(folder_);
  count_segment(read_journal_file(folder_, kNewSegment), folded);
  return folded.totals;
}

void Journal::zero() const {
  const auto lock = hold_journal(folder_);
  if (!folder_.writable()) return;
  const base::Time now = base::now();
  write_folded(folder_, {{.since = now}});
  remark({.kind = Remark::Kind::kZeroed, .time = now});
}

}  // namespace clkiln::store
