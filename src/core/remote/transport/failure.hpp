#pragma once

#include <string>

#include "base/error.hpp"

namespace clkiln::remote {

/// A request that a remote did not serve. It holds no secret.
class Failure : public base::Error {
 public:
  enum class Kind {
    // These pass by themselves.
    kTimeout,
    kBackingOff,  ///< It was not asked, because it failed or was slow a short while ago.
    kBroken,      ///< No connection, a lost one, or a senseless reply.
    kBusy,        ///< The server answered that it cannot serve the request now.
    kExpired,     ///< The credentials have run out.
    // These last until somebody mends the settings or the server.
    kDenied,       ///< The server wants other credentials.
    kCertificate,  ///< The server's was not accepted, or this host's cannot be used.
    kRefused,      ///< The server is well, and said no to this request.
    // This one is final.
    kTooLarge,  ///< For an upload.
  };

  Failure(Kind kind, const std::string& cause, const std::string& advice = {})
      : base::Error(cause, advice), kind_(kind) {}
  static Failure timeout() { return {Kind::kTimeout, "it did not answer in time"}; }
  static Failure oversized() { return {Kind::kRefused, "it sent more than 128 MiB"}; }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool passes() const { return kind_ <= Kind::kExpired; }
  /// Whether a request for another entry may well succeed.
  [[nodiscard]] bool concerns_one_entry() const {
    return kind_ == Kind::kRefused || kind_ == Kind::kTooLarge;
  }
  [[nodiscard]] bool blames_credentials() const {
    return kind_ == Kind::kExpired || kind_ == Kind::kDenied;
  }

 private:
  Kind kind_;
};

}  // namespace clkiln::remote
