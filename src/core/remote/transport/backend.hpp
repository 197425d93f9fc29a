// What each kind of server must do: hold bytes under a name. They know nothing of entries or trust.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "core/remote/transport/address.hpp"
#include "core/remote/transport/allowance.hpp"
#include "core/remote/transport/failure.hpp"

namespace clkiln::remote {

/// A longer reply is cut off, and a larger entry is not uploaded.
inline constexpr std::size_t kMaxObjectSize = std::size_t{128} << 20;

/// Names that one host at a time can hold, and that fall free by themselves.
class Leases {
 public:
  virtual ~Leases() = default;

  /// Whether it was free.
  virtual bool take(const std::string& name, const std::string& holder, base::Duration term,
                    Allowance& allowance) = 0;
  /// Makes it end `term` from now, which may be zero, if `holder` still has it.
  virtual void set_term(const std::string& name, const std::string& holder, base::Duration term,
                        Allowance& allowance) = 0;
  /// Nothing if it is free.
  virtual std::optional<base::Duration> time_left(const std::string& name,
                                                  Allowance& allowance) = 0;
};

/// What a server holds under a name; nothing if there is none.
using Answer = std::optional<std::string>;
/// Gets nothing where the server has no answer that way.
using TakeAnswer = std::function<void(std::optional<Answer>)>;

/// One connection, opened on first use, for one thread at a time. Names are hex digits. Methods
/// throw Failure or os::Error, with no secret in the message; the object is then of no
/// more use. They give up when the allowance is spent, unless the system holds them in a call.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Nothing if there is none.
  virtual std::optional<std::string> get(const std::string& name, Allowance& allowance) = 0;
  /// Asks for all before it reads the first reply, and calls `take` for each in turn.
  virtual void get_in_turn(const std::vector<std::string>& names, const TakeAnswer& take,
                           Allowance& /*allowance*/) {
    for (std::size_t i = 0; i < names.size(); ++i) take(std::nullopt);
  }
  /// Replaces what is there. Readers never see a part.
  virtual void put(const std::string& name, std::string_view bytes, Allowance& allowance) = 0;
  /// Null if the server has none.
  virtual Leases* leases() { return nullptr; }
};

class KnownNodes;

std::unique_ptr<Backend> make_redis_backend(const Address& address,
                                            std::shared_ptr<KnownNodes> nodes);
/// For HTTP and S3. Throws base::Error if libcurl is not installed.
std::unique_ptr<Backend> make_http_backend(const Address& address);
std::unique_ptr<Backend> make_folder_backend(const Address& address);

}  // namespace clkiln::remote
