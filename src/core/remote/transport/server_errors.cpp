#include "core/remote/transport/server_errors.hpp"

#include <array>

#include "base/text.hpp"

namespace clkiln::remote {
namespace {

using Fault = Failure::Kind;

struct Meaning {
  std::string_view code;
  Fault kind;
  const char* advice = "";
};

/// By the start of the reply. Any other is a refusal.
constexpr auto kRedisErrors = std::to_array<Meaning>({
    {"LOADING", Fault::kBusy},
    {"BUSY", Fault::kBusy},
    {"TRYAGAIN", Fault::kBusy},
    {"CLUSTERDOWN", Fault::kBusy},
    {"MASTERDOWN", Fault::kBusy},
    {"NOREPLICAS", Fault::kBusy},
    {"UNBLOCKED", Fault::kBusy},
    {"MISCONF", Fault::kBusy},  // It cannot save to its disk.
    {"OOM", Fault::kBusy, "give Redis a larger maxmemory, or the policy allkeys-lru"},
    {"READONLY", Fault::kBusy, "if it is to stay a replica, add ?read-only"},
    {"ERR max number of clients", Fault::kBusy, "raise Redis's maxclients"},
    {"NOAUTH", Fault::kDenied},
    {"WRONGPASS", Fault::kDenied},
    {"NOPERM", Fault::kDenied},
    {"DENIED", Fault::kDenied},  // Protected mode.
    {"ERR Protocol error: invalid bulk length", Fault::kTooLarge,
     "raise Redis's proto-max-bulk-len"},
});

/// Those that their status alone would misjudge, or that need advice.
constexpr auto kS3Errors = std::to_array<Meaning>({
    {"RequestTimeout", Fault::kBusy},
    {"IncompleteBody", Fault::kBusy},
    {"BadDigest", Fault::kBusy},  // These two: the body was damaged on its way.
    {"XAmzContentSHA256Mismatch", Fault::kBusy},
    {"ExpiredToken", Fault::kExpired, "renew the credentials, or set credential_process"},
    {"TokenRefreshRequired", Fault::kExpired, "renew the credentials, or set credential_process"},
    {"InvalidToken", Fault::kDenied},
    {"RequestTimeTooSkewed", Fault::kRefused, "set this host's clock"},
    {"PermanentRedirect", Fault::kRefused, "name the bucket's region with ?region="},
    {"AuthorizationHeaderMalformed", Fault::kRefused, "name the bucket's region with ?region="},
    {"NoSuchBucket", Fault::kRefused, "create the bucket, or correct its name"},
    {"EntityTooLarge", Fault::kTooLarge},
});

/// Any other is a server's passing fault from 500 on, and a refusal below that.
constexpr auto kHttpErrors = std::to_array<Meaning>({
    {"301", Fault::kRefused, "an upload follows no redirect, so name the new place in remote"},
    {"308", Fault::kRefused, "an upload follows no redirect, so name the new place in remote"},
    {"302", Fault::kBusy},
    {"303", Fault::kBusy},
    {"307", Fault::kBusy},
    {"401", Fault::kDenied},
    {"403", Fault::kDenied},
    {"407", Fault::kDenied},
    {"408", Fault::kBusy},
    {"409",
     Fault::kBusy},  // S3's OperationAborted, or a WebDAV folder that another host is making.
    {"423", Fault::kBusy},
    {"425", Fault::kBusy},
    {"429", Fault::kBusy},
    {"413", Fault::kTooLarge, "raise the server's limit on a request's size"},
    {"501", Fault::kRefused},
    {"505", Fault::kRefused},
});

}  // namespace

Failure redis_failure(std::string_view reply) {
  constexpr std::size_t kLongest = 200;
  std::string cause = base::concat("it answered ", base::printable(reply.substr(0, kLongest)));
  if (cause.ends_with('.')) cause.pop_back();
  for (const Meaning& known : kRedisErrors) {
    if (reply.starts_with(known.code)) return {known.kind, cause, known.advice};
  }
  return {Fault::kRefused, cause};
}

std::string s3_error_code(std::string_view body) {
  constexpr std::string_view kTag = "<Code>";
  constexpr std::size_t kLongest = 64;
  const std::size_t start = body.find(kTag);
  if (start == std::string_view::npos) return {};
  const std::string_view code = body.substr(start + kTag.size(), kLongest);
  return base::printable(code.substr(0, code.find('<')));
}

Failure http_failure(long status, const std::string& s3_code) {
  constexpr long kServerError = 500;
  const std::string number = std::to_string(status);
  const std::string cause =
      base::concat("it answered with status ", number, s3_code.empty() ? "" : " ", s3_code);
  for (const Meaning& known : kS3Errors) {
    if (known.code == s3_code) return {known.kind, cause, known.advice};
  }
  for (const Meaning& known : kHttpErrors) {
    if (known.code == number) return {known.kind, cause, known.advice};
  }
  return {status >= kServerError ? Fault::kBusy : Fault::kRefused, cause};
}

}  // namespace clkiln::remote
