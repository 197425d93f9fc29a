// GET and PUT below one URL. S3 is the same with signed requests. Names are not spread over
// folders, which a WebDAV server would want created first.
#include <sodium.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "remote/backend.hpp"
#include "remote/curl.hpp"

namespace clkiln::remote {
namespace {

std::string sha256_in_hex(std::string_view bytes) {
  base::Digest digest{};
  static_assert(sizeof digest == crypto_hash_sha256_BYTES);
  crypto_hash_sha256(digest.data(), reinterpret_cast<const unsigned char*>(bytes.data()),
                     bytes.size());
  return base::to_hex(digest);
}

/// "NoSuchBucket" and the like. The rest of an error's text may quote the request's credentials.
std::string s3_error_code(std::string_view body) {
  constexpr std::string_view kTag = "<Code>";
  constexpr std::size_t kLongest = 64;
  const std::size_t start = body.find(kTag);
  if (start == std::string_view::npos) return {};
  const std::string_view rest = body.substr(start + kTag.size(), kLongest);
  return base::printable(rest.substr(0, rest.find('<')));
}

class HttpBackend final : public Backend {
 public:
  explicit HttpBackend(Address address) : address_(std::move(address)) {}

  std::optional<std::string> get(const std::string& name, Allowance& allowance) override {
    HttpResponse response = client_.perform(request_for(name, std::nullopt), allowance);
    if (response.status == kOk) return std::move(response.body);
    if (response.status == kNotFound && code_in(response) != "NoSuchBucket") return std::nullopt;
    throw failure_of(response);
  }

  void put(const std::string& name, std::string_view bytes, Allowance& allowance) override {
    const HttpResponse response = client_.perform(request_for(name, bytes), allowance);
    if (response.status / 100 != kOk / 100) throw failure_of(response);
  }

 private:
  static constexpr long kOk = 200;
  static constexpr long kUnauthorized = 401;
  static constexpr long kForbidden = 403;
  static constexpr long kNotFound = 404;
  static constexpr long kTooManyRequests = 429;
  static constexpr long kServerError = 500;

  [[nodiscard]] HttpRequest request_for(const std::string& name,
                                        std::optional<std::string_view> body) const {
    HttpRequest request{base::concat(address_.location, "/", name), body};
    request.user = address_.user;
    request.password = address_.password;
    request.ca_file = address_.ca_file;
    if (body) request.headers.emplace_back("Content-Type: application/octet-stream");
    const bool has_token = !address_.token.empty();
    if (address_.protocol == Protocol::kHttp) {
      if (has_token) request.headers.push_back("Authorization: Bearer " + address_.token);
    } else if (!address_.user.empty()) {
      // S3 wants both of these headers signed. libcurl 7.88 adds neither, but signs all it is
      // given.
      request.sigv4 = base::concat("aws:amz:", address_.region, ":s3");
      request.headers.push_back("x-amz-content-sha256: " + sha256_in_hex(body.value_or("")));
      if (has_token) request.headers.push_back("x-amz-security-token: " + address_.token);
    }
    return request;
  }

  [[nodiscard]] std::string code_in(const HttpResponse& response) const {
    return address_.protocol == Protocol::kS3 ? s3_error_code(response.body) : "";
  }

  [[nodiscard]] Failure failure_of(const HttpResponse& response) const {
    const bool denied = response.status == kUnauthorized || response.status == kForbidden;
    const bool unwell = response.status == kTooManyRequests || response.status >= kServerError;
    const Failure::Kind otherwise = unwell ? Failure::Kind::kBroken : Failure::Kind::kRefused;
    const std::string code = code_in(response);
    return {denied ? Failure::Kind::kDenied : otherwise,
            base::concat("it answered with status ", std::to_string(response.status),
                         code.empty() ? "" : " ", code)};
  }

  Address address_;
  HttpClient client_;
};

}  // namespace

std::unique_ptr<Backend> make_http_backend(const Address& address) {
  return std::make_unique<HttpBackend>(address);
}

}  // namespace clkiln::remote
