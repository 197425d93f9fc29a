// All that clkiln's processes say to each other. A client connects to the service for each request,
// so it keeps no descriptor. A message is its length, the protocol's version and its fields.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/key/key.hpp"
#include "core/store/miss.hpp"
#include "core/store/provenance.hpp"
#include "core/store/queue.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"

namespace clkiln::service {

/// The `helper` setting may name the command of another release.
inline constexpr std::uint64_t kProtocol = 4;

// Requests that have no answer.

/// A task is in the queue. With none, the queue is full.
struct Wake {
  std::optional<store::TaskId> task;
};

/// To queue this task if the sender ends without a Leave.
struct Watch {
  store::Task task;
};
struct Leave {};

/// Where an application stands in an order, at a program that is not on disk.
struct PlaceInOrder {
  base::Digest order{};
  base::Digest program{};  ///< Its name in the order.
  std::vector<key::Field> device_fields;
  bool wants_supplements = false;
  unsigned candidates = 1;    ///< The most that a key may have.
  bool has_rejected = false;  ///< So those that are here for other programs may not serve either.

  [[nodiscard]] base::Digest device() const { return key::digest_of(device_fields); }
  /// The same for all of one order's programs on one model of device.
  [[nodiscard]] base::Digest id() const;
};

/// What a worker needs to compile for an application's device.
struct Device {
  store::Setup setup;
  base::Digest fingerprint{};
  std::uint64_t memory = 0;  ///< 0 if it has none of its own.
};

/// To compile the programs that follow.
struct CompileAhead {
  PlaceInOrder place;
  base::Digest key{};  ///< Of the program at that place.
  Device device;
  bool is_outdated = false;  ///< As in Progress.
};

/// How far the sender of that has come.
struct Progress {
  enum class Kind {
    kNeeds,     ///< The program, under `key`, and has not found it on disk.
    kCompiled,  ///< The program itself, in `time`.
    kOutdated,  ///< Its key has entries, but for other headers.
    kStop,      ///< For every device.
  };
  Kind kind = Kind::kStop;
  base::Digest device{};  ///< As PlaceInOrder gives it.
  base::Digest program{};
  base::Digest key{};
  base::Duration time{};
};

// Requests with an answer. Until it comes, the service sends an empty message at each kHeartbeat.

inline constexpr base::Duration kHeartbeat = std::chrono::milliseconds(250);

/// To do the tasks of a run now, and those that they lead to; with none, of every run that has any.
struct Finish {
  std::optional<std::string> run;
};
struct Unfinished {
  std::uint64_t left = 0;             ///< Tasks that are still pending.
  std::vector<std::string> problems;  ///< Why.
};

/// What to do about the fleet's lease if no remote has the entry.
enum class LeaseUse {
  kNone,
  kWait,  ///< For a host that holds it.
  kTake,  ///< The same, but take it if it is free.
};

/// If the answer gives the fleet's lease, the client sends kLeaseDone after its build.
struct FetchRequest {
  base::Digest key{};
  LeaseUse lease = LeaseUse::kNone;
  base::Duration patience{};             ///< For another host's compile.
  bool wants_supplement = false;         ///< It costs a second request, and most drivers have none.
  std::optional<PlaceInOrder> place;     ///< With it, the entries that follow are fetched ahead.
  std::optional<base::Digest> key_note;  ///< The id of one to fetch after a miss.
  std::vector<base::Digest>
      candidates;             ///< All the keys that its compile may get. The lease is the first's.
  unsigned first_remote = 0;  ///< Those before it are not asked.
};
struct FetchReply {
  enum class Kind { kMiss, kLeased, kHit };
  Kind kind = Kind::kMiss;
  std::string entry;      ///< Encoded. The service has checked its signature.
  std::string signature;  ///< As in store::Entry.
  store::Provenance provenance = store::Provenance::kUntrusted;
  store::Miss miss;
  std::vector<std::string> errors;  ///< For the journal.
  std::string supplement;  ///< Checked, and encoded as it is to be stored. Empty if there is none.
  base::Digest key{};      ///< The entry's. A candidate's may differ from the request's.
  unsigned next_remote = 0;  ///< The first that has not been asked, or 0 if there is none.
  bool has_waited = false;   ///< For another host, which has finished.
};
inline constexpr std::string_view kLeaseDone = "done";

/// For a worker that answers each further message on this connection, as a WorkerRequest.
struct Borrow {
  store::Setup setup;
};

struct Message {
  os::ProcessId process;
  /// With all its settings and its run. A worker sends only kCallerVariable.
  os::Environment variables;
  base::Path folder;  ///< Where it works.
  std::variant<Wake, Watch, Leave, CompileAhead, Progress, Finish, FetchRequest, Borrow> request;
};

// With a worker: one reply to each request.

/// To put an entry into the cache. Its front has encoded which.
struct CompileJob {
  std::string bytes;
};
/// The same for a recording that an application is expected to ask for.
struct GuessJob {
  base::Digest recording{};
  base::Digest device{};  ///< Its fingerprint.
};
/// A task's id asks for that task to be done.
using WorkerRequest = std::variant<store::TaskId, CompileJob, GuessJob>;

struct Reply {
  enum class Status {
    kCompiled,
    kCached,   ///< The entry was there, or another process or a remote supplied it.
    kSkipped,  ///< No entry can be made that is sure to be right.
    kFailed,
    kCrashed,
    kTimedOut,
    kKilled,  ///< From outside, as at the end of a container.
    kLater,   ///< Nothing is wrong with the request: the device, room or a worker was lacking.
    kNeedsNewWorker,  ///< Its compilers are loaded, and were not set up as this request needs.
  };
  Status status = Status::kFailed;
  std::string reason;
  std::string log;  ///< Of a build that failed.
  base::Duration compile_time{};
  bool is_last = false;  ///< The worker takes no further request.
};

// For Message, Unfinished, FetchReply, WorkerRequest and Reply.
template <class Value>
std::string encode(const Value& value);
/// Throws base::FormatError, as for a message from another release.
template <class Value>
Value decode(std::string_view bytes);

// These throw os::Error if the other side goes, and base::Error if it stalls for `patience` in the
// middle of a message.

void send_message(const os::Socket& socket, std::string_view message, base::Duration patience);
/// Nothing if none begins within `to_begin`.
std::optional<std::string> receive_message(const os::Socket& socket, base::Duration to_begin,
                                           base::Duration patience);

}  // namespace clkiln::service
