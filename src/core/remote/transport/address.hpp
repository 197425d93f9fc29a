// What one URL of the `remote` setting means.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/time.hpp"
#include "os/host.hpp"

namespace clkiln::remote {

enum class Protocol { kRedis, kHttp, kS3, kFolder };

/// Paths of PEM files. Each may be empty.
struct Certificates {
  std::string authorities;
  std::string own;  ///< For a server that asks for its client's.
  std::string own_key;

  bool operator==(const Certificates&) const = default;
};

struct Address {
  Protocol protocol = Protocol::kFolder;
  std::string name;  ///< The URL without its secrets, for messages.
  /// The server's host; the URL below which entries lie; or the path of a folder or socket.
  std::string location;
  int port = 0;  ///< Of Redis; zero for a Unix socket.
  unsigned database = 0;
  bool tls = false;  ///< Of Redis.

  bool read_only = false;
  base::Duration timeout = std::chrono::seconds(1);
  base::Duration expiry{};  ///< Zero for none.
  Certificates certificates;
  std::string region;

  std::string user;  ///< For S3 these three are the key's id, its secret and the session token.
  std::string password;
  std::string token;
  /// A program and its arguments, if those three come from one. See credentials.hpp.
  std::vector<std::string> credential_process;
  os::Environment process_variables;  ///< For that program: those of whoever named it.

  bool operator==(const Address&) const = default;

  /// The same for two addresses that lead to the same entries, whatever their credentials.
  [[nodiscard]] std::string location_id() const;
  /// Whether it comes from a URL whose secrets were hidden.
  [[nodiscard]] bool lacks_secrets() const;
  [[nodiscard]] bool is_web() const {
    return protocol == Protocol::kHttp || protocol == Protocol::kS3;
  }
};

/// `environment` supplies the AWS_* variables and the certificates' file. Throws
/// base::BadValue, whose message holds no secret.
Address parse_address(std::string_view url, const os::Environment& environment);

struct Addresses {
  std::vector<Address> usable;
  std::vector<base::Error> problems;  ///< One for each URL that was passed over.
};

Addresses parse_addresses(std::string_view setting, const os::Environment& environment);

}  // namespace clkiln::remote
