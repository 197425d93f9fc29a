// All that clkiln's processes say to each other. A message is its length, the protocol's version
// and its fields.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "key/key.hpp"
#include "key/recipe.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"
#include "store/miss.hpp"
#include "store/provenance.hpp"
#include "store/queue.hpp"
#include "store/symlinks.hpp"

namespace clkiln::client {

// These throw os::Error if the other side goes, and base::Error if it stalls for `patience` in the
// middle of a message.
void send_message(const os::Socket& socket, std::string_view message, base::Duration patience);
/// Nothing if none begins within `patience`.
std::optional<std::string> receive_message(const os::Socket& socket, base::Duration patience);
/// Nothing if none begins within `to_begin`.
std::optional<std::string> receive_message(const os::Socket& socket, base::Duration to_begin,
                                           base::Duration patience);

/// What a helper needs to work ahead of a program that is not on disk.
struct Outlook {
  base::Digest order{};
  base::Digest program{};  ///< Its name in the order.
  std::vector<key::Field> device_fields;
  bool wants_supplements = false;

  [[nodiscard]] base::Digest device() const { return key::digest_of(device_fields); }
  /// The same for all of one order's programs on one model of device.
  [[nodiscard]] base::Digest id() const;
};

// With the fetch server. Each build has a connection of its own: a request, any number of kWorking
// replies, and a last reply. If that gives the fleet's lease, kLeaseDone follows the build.

/// What to do about the fleet's lease if no remote has the entry.
enum class LeaseUse {
  kNone,
  kWait,  ///< For a host that holds it.
  kTake,  ///< The same, but take it if it is free.
};

struct FetchRequest {
  base::Digest key{};
  LeaseUse lease = LeaseUse::kNone;
  base::Duration patience{};  ///< For another host's compile.
  os::ProcessId asker;
  bool wants_supplement = false;  ///< It costs a second request, and most drivers have none.
  std::optional<Outlook> outlook;
};

struct FetchReply {
  enum class Kind { kWorking, kMiss, kLeased, kHit };
  Kind kind = Kind::kMiss;
  std::string entry;      ///< Encoded. The server has checked its signature.
  std::string signature;  ///< As in store::Entry.
  store::Provenance provenance = store::Provenance::kUntrusted;
  store::Miss miss;
  std::vector<std::string> errors;  ///< For the journal.
  std::string supplement;  ///< Checked, and encoded as it is to be stored. Empty if there is none.
};

inline constexpr std::string_view kLeaseDone = "done";
/// The server sends kWorking this often, so that the application can tell waiting from hanging.
inline constexpr base::Duration kHeartbeat = std::chrono::milliseconds(250);

// With a scout: a request, then progress, each on a connection of its own. Nothing comes back.

struct ScoutRequest {
  Outlook outlook;
  base::Digest key{};               ///< Of the outlook's program.
  base::Digest device{};            ///< Its fingerprint.
  std::uint64_t device_memory = 0;  ///< 0 if it has none of its own.
  os::ProcessId application;
};

struct Progress {
  enum class Kind {
    kNeeds,     ///< The program, under `key`, and has not found it on disk.
    kCompiled,  ///< The program itself, in `time`.
    kStop,
  };
  Kind kind = Kind::kStop;
  base::Digest program{};
  base::Digest key{};
  base::Duration time{};
};

// With a worker: one reply to each request.

/// Where a recipe comes from.
enum class Origin {
  /// A running application, which holds the lease, has asked the remotes and waits to build it. The
  /// worker shares its driver cache.
  kApplication,
  kFile,
  /// The recipe holds its headers' content, to stand in for files that have gone.
  kRecording,
  /// A recording that an application is expected to ask for. Headers that are in place are read as
  /// they are now.
  kGuess,
};

/// To put the entry of one recipe for one device into the cache.
struct CompileRequest {
  Origin origin = Origin::kApplication;
  key::Recipe recipe;  ///< Resolved.
  store::Symlinks symlinks;
  base::Digest device{};  ///< Its fingerprint.
  std::string salt;       ///< From an application, which may then compile with it too.
};

/// To load the driver for the task that adds this entry's machine code, but make no context. It
/// alone has no reply.
struct PrepareRequest {
  base::Digest key{};
};

/// A task's id asks for that task to be done.
using WorkerRequest = std::variant<CompileRequest, store::TaskId, PrepareRequest>;

struct CompileReply {
  enum class Status {
    kCompiled,
    kCached,   ///< The entry was there, or another process or a remote supplied it.
    kSkipped,  ///< No entry can be made that is sure to be right.

    kFailed,
    kCrashed,
    kTimedOut,
    kKilled,          ///< From outside, as at the end of a container.
    kLater,           ///< It was not tried: the device is not here, or no worker could be had.
    kNeedsNewWorker,  ///< Its drivers are loaded, and were not set up as this request needs.
  };
  Status status = Status::kFailed;
  std::string reason;
  std::string log;  ///< Of a build that failed.
  base::Duration compile_time{};
  bool is_last = false;  ///< The worker takes no further request.
};

// The decoders throw base::FormatError, as for a message from another release.
std::string encode_fetch_request(const FetchRequest& request);
FetchRequest decode_fetch_request(std::string_view bytes);
std::string encode_fetch_reply(const FetchReply& reply);
FetchReply decode_fetch_reply(std::string_view bytes);
std::string encode_scout_request(const ScoutRequest& request);
ScoutRequest decode_scout_request(std::string_view bytes);
std::string encode_progress(const Progress& progress);
Progress decode_progress(std::string_view bytes);
std::string encode_worker_request(const WorkerRequest& request);
WorkerRequest decode_worker_request(std::string_view bytes);
std::string encode_compile_reply(const CompileReply& reply);
CompileReply decode_compile_reply(std::string_view bytes);

}  // namespace clkiln::client
