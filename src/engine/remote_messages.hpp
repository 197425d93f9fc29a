// What an application and its remote helper say to each other. Each build has a connection of its
// own: a request, any number of kWorking replies, and a last reply. If that one gives the fleet's
// lease, the application sends kLeaseDone when its build is over.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "base/process.hpp"
#include "base/socket.hpp"
#include "base/time.hpp"

namespace clkiln::engine {

/// What to do about the fleet's lease if no remote has the entry.
enum class LeaseWish {
  kNone,
  kWait,  ///< For a host that holds it.
  kTake,  ///< The same, but take it if it is free.
};

struct FetchRequest {
  base::Digest key{};
  LeaseWish lease = LeaseWish::kNone;
  base::Duration patience{};  ///< For another host's compile.
  base::ProcessId asker;
};

struct FetchReply {
  enum class Kind { kWorking, kMiss, kLeased, kHit };

  Kind kind = Kind::kMiss;
  std::string entry;      ///< Encoded. The helper has checked its signature.
  std::string signature;  ///< As in store::Entry.
  std::string reason;     ///< Of a miss: one of store::misses, or empty.
  std::string detail;
  std::vector<std::string> errors;  ///< For the journal.
};

inline constexpr std::string_view kLeaseDone = "done";

/// The helper sends kWorking this often, so that the application can tell waiting from hanging.
inline constexpr base::Duration kHeartbeat = std::chrono::milliseconds(250);

// The decoders throw base::FormatError.
std::string encode_fetch_request(const FetchRequest& request);
FetchRequest decode_fetch_request(std::string_view bytes);
std::string encode_fetch_reply(const FetchReply& reply);
FetchReply decode_fetch_reply(std::string_view bytes);

// A message travels behind its length. These throw std::runtime_error if the other side goes, or
// stalls for `patience` in the middle of one.
void send_message(const base::Socket& socket, std::string_view message, base::Duration patience);
/// Nothing if none begins within `patience`.
std::optional<std::string> receive_message(const base::Socket& socket, base::Duration patience);

}  // namespace clkiln::engine
