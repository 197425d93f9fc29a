// What happened to each build. Processes append to it without a lock; `stats` and `explain` read
// it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "core/key/key.hpp"
#include "core/store/folder.hpp"
#include "core/store/origin.hpp"

namespace clkiln::store {

enum class Outcome {
  kHit,
  kMiss,
  kBypass,
  kError,  ///< A fault of the cache. It is recorded beside the build's own outcome.
};
enum class Tier { kNone, kMemory, kDisk, kRemote };

/// What an error means for its key's entry.
enum class ErrorKind {
  kOther,       ///< It concerns an upload, a remote or machine code, and leaves the entry as it is.
  kNotWritten,  ///< The disk tier did not take the entry.
  kNotCaptured,  ///< The entry could not be made.
  kNoBuild,      ///< No fault of the cache, and not counted: a run that was watched saw no build.
};

std::string_view name_of(Outcome outcome);
std::string_view name_of(Tier tier);

/// A step of a build.
struct Span {
  std::string name;
  base::Time start;
  base::Duration took{};
};

/// One build for one key. Twin devices share an event.
struct Event {
  base::Time time;
  std::string run;  ///< Shared by all the processes of one `clkiln run`; else by one process.
  std::string application;
  Outcome outcome = Outcome::kMiss;
  Tier tier = Tier::kNone;
  key::Kind kind = key::Kind::kBuild;
  std::string device_name;
  std::string kernels;  ///< Their names, separated by ";", cut short if they are many.
  /// Zero for a bypass. Only a miss has the fields: a hit's are in its entry.
  key::Key key;
  base::Duration elapsed{};       ///< As the application saw it.
  base::Duration compile_time{};  ///< Of this compile, or of the one that a hit saved.
  std::string reason;             ///< A bypass's id, or a MissReason's.
  std::string detail;
  std::string program;  ///< For people, where the driver names no kernels.
  ErrorKind error = ErrorKind::kOther;
  /// What a hit spared the application, as far as that is sure. For a miss, what it takes back of
  /// that: it has started the compiler after all.
  base::Duration saved{};
  std::string compiler;  ///< Its name and release.
  std::vector<Span> steps;
  std::string host;
  std::uint64_t process = 0;
  Origin origin;
  bool was_recorded = false;  ///< The `record` setting was on.
  /// It is so long that some of its headers may have been left out. Only the decoder sets this.
  bool may_lack_headers = false;
};

/// What is worth knowing and is no build. Releases that do not know remarks pass over them.
struct Remark {
  enum class Kind {
    kOwnBinary,   ///< The process has built a program from a binary that it had itself.
    kSavedLater,  ///< A hit has `saved` more after its build.
    kZeroed,      ///< The counters start here.
    kFetchedAhead,
    kCompiledAhead,  ///< The compile has begun.
    kWork,           ///< Any other of the service's.
  };

  Kind kind = Kind::kOwnBinary;
  base::Duration saved{};
  base::Time time;
  std::string run;
  std::string application;
  std::size_t events_before = 0;  ///< Its place among the events that were read with it.
  base::Digest key{};             ///< Of the service's work.
  std::string work;               ///< Its name, if it `took` some time up to `time`.
  base::Duration took{};
};

/// Oldest first.
struct Records {
  std::vector<Event> events;
  std::vector<Remark> remarks;
  bool lacks_older = false;  ///< There were events before these.
};

struct Totals {
  base::Time since;                               ///< When the counters were last zeroed.
  std::map<std::string, std::uint64_t> hits;      ///< By tier.
  std::map<std::string, std::uint64_t> bypassed;  ///< By reason.
  std::uint64_t misses = 0;
  std::uint64_t errors = 0;
  base::Duration saved{};
  std::map<std::string, base::Duration> lost;  ///< In bypassed builds, by reason.
};

Totals totals_of(const Records& records);
std::uint64_t sum_of(const std::map<std::string, std::uint64_t>& counts);

std::string encode_event(const Event& event);
std::string encode_remark(const Remark& remark);
/// Passes over damaged records.
Records decode_records(std::string_view bytes);
inline std::vector<Event> decode_events(std::string_view bytes) {
  return decode_records(bytes).events;
}

/// Failures are os::Error.
class Journal {
 public:
  /// Events are kept in two segments of about this size, or smaller ones beside a small cache.
  /// Older ones live on in the totals.
  static constexpr std::uint64_t kSegmentSize = std::uint64_t{2} << 20;

  /// `max_size` is the cache's; it matters only to `append`.
  explicit Journal(Folder folder, std::uint64_t max_size = 0);

  void append(const Event& event) const;
  void remark(const Remark& remark) const;
  [[nodiscard]] Records records() const;
  /// Cheap, and takes no lock: those of about the last `bytes`.
  [[nodiscard]] Records latest_records(std::uint64_t bytes) const;
  [[nodiscard]] std::vector<Event> events() const { return records().events; }

  /// A place in the journal.
  struct Mark {
    base::Time rotated;
    std::uint64_t size = 0;
  };
  [[nodiscard]] Mark end() const;
  /// Cheap: it gives nothing if they are many, or the journal has been rotated since.
  [[nodiscard]] std::vector<Event> few_events_after(const Mark& mark) const;

  [[nodiscard]] Totals totals() const;
  /// Sets the totals to zero, and keeps the events.
  void zero() const;

 private:
  void append_record(std::string_view record) const;
  void rotate() const;

  Folder folder_;
  std::uint64_t segment_size_;
};

}  // namespace clkiln::store
