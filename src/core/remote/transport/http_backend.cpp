// GET and PUT below one URL. S3 is the same with signed requests. Names are not spread over
// folders, which a WebDAV server would want created first.
#include "base/text.hpp"
#include "core/remote/transport/backend.hpp"
#include "core/remote/transport/http_client.hpp"
#include "core/remote/transport/s3_signature.hpp"
#include "core/remote/transport/server_errors.hpp"

namespace clkiln::remote {
namespace {

class HttpBackend final : public Backend {
 public:
  explicit HttpBackend(Address address) : address_(std::move(address)) {}

  std::optional<std::string> get(const std::string& name, Allowance& allowance) override {
    WebUrl url = own_url(base::concat(address_.location, "/", name));
    bool at_home = true;
    HttpResponse response = send("GET", url, at_home, std::nullopt, allowance);
    for (int redirects = 0; !response.redirect.empty(); ++redirects) {
      WebUrl next = redirect_target(url, response, redirects);
      at_home = at_home && next.host == url.host;
      url = std::move(next);
      response = send("GET", url, at_home, std::nullopt, allowance);
    }
    if (response.status == kOk) return std::move(response.body);
    if (response.status == kNotFound && code_in(response) != "NoSuchBucket") return std::nullopt;
    const Failure failure = http_failure(response.status, code_in(response));
    if (at_home || !failure.blames_credentials()) throw Failure(failure);
    throw Failure(Failure::Kind::kRefused,
                  base::concat("it redirects to ", base::printable(url.host),
                               ", which gets no credentials, and ", failure.cause()),
                  "if that host should get them, name it in remote");
  }

  void put(const std::string& name, std::string_view bytes, Allowance& allowance) override {
    const WebUrl url = own_url(base::concat(address_.location, "/", name));
    HttpResponse response = send("PUT", url, true, bytes, allowance);
    if (may_lack_folder(response.status) && make_folder(address_.location, allowance) == kCreated) {
      response = send("PUT", url, true, bytes, allowance);
    }
    if (response.status / 100 != kOk / 100) throw http_failure(response.status, code_in(response));
  }

 private:
  static constexpr long kOk = 200;
  static constexpr long kCreated = 201;
  static constexpr long kNotFound = 404;
  static constexpr long kConflict = 409;
  static constexpr long kServerError = 500;
  static constexpr int kMostRedirects = 5;

  static WebUrl own_url(const std::string& text) {
    std::optional<WebUrl> url = WebUrl::parse(text);
    if (!url) throw Failure(Failure::Kind::kRefused, "libcurl cannot read its URL");
    return *std::move(url);
  }

  // No message quotes the target, which may be a URL that is signed in advance.
  static WebUrl redirect_target(const WebUrl& from, const HttpResponse& response, int redirects) {
    std::optional<WebUrl> to = WebUrl::parse(response.redirect);
    if (!to) throw Failure(Failure::Kind::kRefused, "it redirects to something other than HTTP");
    if (from.secure && !to->secure) {
      throw Failure(Failure::Kind::kRefused, "it redirects from HTTPS to plain HTTP");
    }
    if (redirects == kMostRedirects) {
      throw Failure(Failure::Kind::kRefused, "it redirects more than five times");
    }
    return *std::move(to);
  }

  /// WebDAV prescribes 409 for that. nginx answers 500, and some others 404.
  [[nodiscard]] bool may_lack_folder(long status) const {
    return address_.protocol == Protocol::kHttp &&
           (status == kConflict || status == kServerError || status == kNotFound);
  }

  /// With those above it. Gives the status, which is 405 for a folder that exists.
  long make_folder(const std::string& location, Allowance& allowance) {
    const WebUrl url = own_url(location + "/");
    if (url.path == "/") return 0;
    const long status = send("MKCOL", url, true, std::nullopt, allowance).status;
    if (status != kConflict) return status;
    make_folder(location.substr(0, location.rfind('/')), allowance);
    return send("MKCOL", url, true, std::nullopt, allowance).status;
  }

  /// Credentials, a client's certificate among them, go only to the host that the user named.
  HttpResponse send(const char* method, const WebUrl& url, bool at_home,
                    std::optional<std::string_view> body, Allowance& allowance) {
    HttpRequest request{method, url, body};
    request.certificates = {address_.certificates.authorities};
    if (body) request.headers.emplace_back("Content-Type: application/octet-stream");
    if (at_home) add_credentials(request);
    return client_.perform(request, allowance);
  }

  void add_credentials(HttpRequest& request) const {
    request.certificates = address_.certificates;
    if (address_.protocol == Protocol::kS3) {
      // A redirect with a query brings its own signature.
      if (!address_.user.empty() && request.url.query.empty()) {
        sign_for_s3(request, address_, base::now());
      }
    } else if (!address_.token.empty()) {
      request.headers.push_back("Authorization: Bearer " + address_.token);
    } else {
      request.user = address_.user;
      request.password = address_.password;
    }
  }

  [[nodiscard]] std::string code_in(const HttpResponse& response) const {
    return address_.protocol == Protocol::kS3 ? s3_error_code(response.body) : "";
  }

  Address address_;
  HttpClient client_;
};

}  // namespace

std::unique_ptr<Backend> make_http_backend(const Address& address) {
  return std::make_unique<HttpBackend>(address);
}

}  // namespace clkiln::remote
