// Only GET, SET, PEXPIRE and PTTL are used, each with one key, and no script, so that clusters,
// proxies, look-alikes and narrow ACLs work.

#include "core/remote/transport/backend.hpp"
#include "core/remote/transport/redis_router.hpp"

namespace clkiln::remote {
namespace {

std::string in_milliseconds(base::Duration duration) {
  return std::to_string(std::chrono::ceil<std::chrono::milliseconds>(duration).count());
}

class RedisBackend final : public Backend, private Leases {
 public:
  RedisBackend(const Address& address, std::shared_ptr<KnownNodes> nodes)
      : address_(address), router_(address, std::move(nodes)) {}

  std::optional<std::string> get(const std::string& name, Allowance& allowance) override {
    std::optional<std::string> bytes = ask({"GET", entry_key(name)}, allowance).text;
    if (bytes && expires() && !address_.read_only) put_off_expiry(name, allowance);
    return bytes;
  }

  void get_in_turn(const std::vector<std::string>& names, const TakeAnswer& take,
                   Allowance& allowance) override {
    RedisConnection& connection = router_.connection(allowance);
    std::string commands;
    for (const std::string& name : names)
      commands += RedisConnection::format({"GET", entry_key(name)});
    connection.send(commands, allowance);
    std::string renewals;
    std::size_t renewed = 0;
    for (const std::string& name : names) {
      RedisReply reply = connection.receive(allowance);
      if (reply.text && expires() && !address_.read_only) {
        renewals +=
            RedisConnection::format({"PEXPIRE", entry_key(name), in_milliseconds(address_.expiry)});
        ++renewed;
      }
      take(reply.redirect ? std::nullopt : std::make_optional(std::move(reply.text)));
    }
    connection.send(renewals, allowance);
    for (; renewed > 0; --renewed) if_allowed([&] { connection.receive(allowance); });
  }

  void put(const std::string& name, std::string_view bytes, Allowance& allowance) override {
    const RedisReply reply =
        expires() ? ask({"SET", entry_key(name), bytes, "PX", in_milliseconds(address_.expiry)},
                        allowance)
                  : ask({"SET", entry_key(name), bytes}, allowance);
    if (reply.text != "OK") throw Failure(Failure::Kind::kBroken, "it did not confirm the upload");
    // Whoever holds the lease, there is nothing more to wait for.
    ask({"PEXPIRE", lease_key(name), "0"}, allowance);
  }

  Leases* leases() override { return this; }

 private:
  static std::string entry_key(const std::string& name) { return "clkiln:" + name; }
  static std::string lease_key(const std::string& name) { return "clkiln:lease:" + name; }

  bool take(const std::string& name, const std::string& holder, base::Duration term,
            Allowance& allowance) override {
    return ask({"SET", lease_key(name), holder, "NX", "PX", in_milliseconds(term)}, allowance)
        .text.has_value();
  }

  // If the lease changes hands between the two commands, the cost is one compile too many.
  void set_term(const std::string& name, const std::string& holder, base::Duration term,
                Allowance& allowance) override {
    if (ask({"GET", lease_key(name)}, allowance).text != holder) return;
    ask({"PEXPIRE", lease_key(name), in_milliseconds(term)}, allowance);
  }

  std::optional<base::Duration> time_left(const std::string& name, Allowance& allowance) override {
    constexpr std::int64_t kDay = 86'400'000;
    const std::int64_t left = ask({"PTTL", lease_key(name)}, allowance).number;
    if (left < 0) return std::nullopt;
    return std::chrono::milliseconds(std::min(left, kDay));
  }

  [[nodiscard]] bool expires() const { return address_.expiry > base::Duration::zero(); }

  void put_off_expiry(const std::string& name, Allowance& allowance) {
    if_allowed([&] {
      ask({"PEXPIRE", entry_key(name), in_milliseconds(address_.expiry)}, allowance);
    });
  }

  static void if_allowed(const std::function<void()>& write) {
    try {
      write();
    } catch (const Failure& failure) {
      // A replica, or a user who may only read, still serves the entry.
      if (failure.kind() == Failure::Kind::kTimeout || failure.kind() == Failure::Kind::kBroken)
        throw;
    }
  }

  RedisReply ask(RedisCommand command, Allowance& allowance) {
    return router_.ask(command, allowance);
  }

  Address address_;
  RedisRouter router_;
};

}  // namespace

std::unique_ptr<Backend> make_redis_backend(const Address& address,
                                            std::shared_ptr<KnownNodes> nodes) {
  return std::make_unique<RedisBackend>(address, std::move(nodes));
}

}  // namespace clkiln::remote
