// What a worker is told and what it answers.
#pragma once

#include <string>
#include <string_view>

#include "base/digest.hpp"
#include "base/time.hpp"
#include "engine/links.hpp"
#include "key/recipe.hpp"

namespace clkiln::engine {

/// Where an order's recipe comes from.
enum class Origin {
  /// A running application, which waits to build it, and whose driver cache the worker shares.
  kApplication,
  kFile,
  /// The recipe holds its headers' content, to stand in for files that have gone.
  kRecording,
};

/// To put the entry of one recipe for one device into the cache.
struct Order {
  Origin origin = Origin::kApplication;
  key::Recipe recipe;  ///< Resolved.
  Links links;
  base::Digest device{};  ///< Its fingerprint.
};

enum class Verdict {
  kCompiled,
  kCached,   ///< The entry was there, or another process or a remote supplied it.
  kSkipped,  ///< No entry can be made that is sure to be right.
  kFailed,
  kCrashed,
  kTimedOut,
};

struct Report {
  Verdict verdict = Verdict::kFailed;
  std::string reason;
  std::string log;  ///< Of a build that failed.
  base::Duration compile_time{};
  /// The worker takes no further order.
  bool is_last = false;
};

// The decoders throw base::FormatError, as for a message from another release.

std::string encode_order(const Order& order);
Order decode_order(std::string_view bytes);
std::string encode_report(const Report& report);
Report decode_report(std::string_view bytes);

}  // namespace clkiln::engine
