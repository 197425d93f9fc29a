#include "core/remote/transport/stream.hpp"

#include <hiredis/hiredis.h>

#include "core/remote/transport/libcurl.hpp"
#include "os/socket.hpp"

namespace clkiln::remote {
namespace {

class PlainStream final : public Stream {
 public:
  explicit PlainStream(os::Socket socket) : socket_(std::move(socket)) {}

  std::size_t send(std::string_view bytes, const Allowance& allowance) override try {
    return socket_.send(bytes, allowance.left());
  } catch (const os::Error& error) {
    throw Failure(Failure::Kind::kBroken, error.cause());
  }

  std::string receive(std::size_t most, const Allowance& allowance) override try {
    std::string bytes;
    socket_.receive(bytes, most, allowance.left());
    return bytes;
  } catch (const os::Error& error) {
    throw Failure(Failure::Kind::kBroken, error.cause());
  }

 private:
  os::Socket socket_;
};

/// libcurl connects as for HTTPS, and then only encrypts.
class TlsStream final : public Stream {
 public:
  TlsStream(const Node& node, const Certificates& certificates, const Allowance& allowance) {
    const bool ipv6 = base::contains(node.host, ":");
    session_.begin(base::concat("https://", ipv6 ? "[" : "", node.host, ipv6 ? "]:" : ":",
                                std::to_string(node.port)),
                   certificates);
    session_.set(CURLOPT_CONNECT_ONLY, 1L);
    session_.set(CURLOPT_PROXY, "");
    // Or Debian's libcurl would trust the system's folder of authorities as well.
    if (!certificates.authorities.empty())
      session_.set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    session_.set(CURLOPT_SSL_ENABLE_ALPN, 0L);
    session_.set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    const CURLcode result = session_.perform(allowance);
    if (result != CURLE_OK) throw session_.failure_of(result, allowance);
    curl().easy_getinfo(session_.easy(), CURLINFO_ACTIVESOCKET, &socket_);
  }

  std::size_t send(std::string_view bytes, const Allowance& allowance) override {
    std::size_t sent = 0;
    const CURLcode result = curl().easy_send(session_.easy(), bytes.data(), bytes.size(), &sent);
    wait_or_fail(result, CURL_WAIT_POLLOUT, allowance);
    return sent;
  }

  std::string receive(std::size_t most, const Allowance& allowance) override {
    constexpr std::size_t kLongestRecord = 16 << 10;
    std::string bytes(std::min(most, kLongestRecord), 0);
    std::size_t received = 0;
    const CURLcode result =
        curl().easy_recv(session_.easy(), bytes.data(), bytes.size(), &received);
    if (result == CURLE_OK && received == 0) throw lost("it closed the connection");
    wait_or_fail(result, CURL_WAIT_POLLIN, allowance);
    answered_ = answered_ || received > 0;
    bytes.resize(received);
    return bytes;
  }

 private:
  void wait_or_fail(CURLcode result, short event, const Allowance& allowance) const {
    if (result == CURLE_OK) return;
    if (result != CURLE_AGAIN) throw lost(session_.failure_of(result, allowance).cause());
    curl_waitfd watched{socket_, event, 0};
    session_.wait(allowance, &watched);
  }

  /// With TLS 1.3, a server turns a client down only after the client's handshake has ended.
  [[nodiscard]] Failure lost(const std::string& cause) const {
    return {Failure::Kind::kBroken, cause,
            answered_ ? "" : "if it wants a client's certificate, add ?cert=/PATH&key=/PATH"};
  }

  CurlSession session_;
  curl_socket_t socket_ = CURL_SOCKET_BAD;
  bool answered_ = false;
};

}  // namespace

std::unique_ptr<Stream> connect_plainly(const Node& node, const Allowance& allowance) {
  constexpr std::int64_t kMillion = 1'000'000;
  const std::int64_t micros = std::max<std::int64_t>(allowance.left().count() / 1000, 1);
  const timeval limit{micros / kMillion, micros % kMillion};
  std::unique_ptr<redisContext, decltype(&redisFree)> context(
      node.port == 0 ? redisConnectUnixWithTimeout(node.host.c_str(), limit)
                     : redisConnectWithTimeout(node.host.c_str(), node.port, limit),
      &redisFree);
  if (!context) throw std::bad_alloc();
  if (context->err == 0) {
    return std::make_unique<PlainStream>(os::Socket(redisFreeKeepFd(context.release())));
  }
  if (allowance.spent()) throw Failure::timeout();
  throw Failure(Failure::Kind::kBroken, base::concat("cannot connect: ", context->errstr));
}

std::unique_ptr<Stream> connect_with_tls(const Node& node, const Certificates& certificates,
                                         const Allowance& allowance) {
  return std::make_unique<TlsStream>(node, certificates, allowance);
}

}  // namespace clkiln::remote
