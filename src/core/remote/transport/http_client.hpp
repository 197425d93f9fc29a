// One HTTP exchange.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/remote/transport/address.hpp"
#include "core/remote/transport/allowance.hpp"

namespace clkiln::remote {

/// A URL's parts as libcurl reads them, and so as they go out.
struct WebUrl {
  std::string text;
  bool secure = false;
  std::string host;  ///< With the port, unless that is the scheme's usual one.
  std::string path;
  std::string query;

  /// Nothing unless it is an http or https URL.
  static std::optional<WebUrl> parse(const std::string& text);
};

struct HttpRequest {
  std::string method;
  WebUrl url;
  std::optional<std::string_view> body;
  std::vector<std::string> headers;
  std::string user;  ///< With the password, for basic credentials.
  std::string password;
  Certificates certificates;
};

struct HttpResponse {
  long status = 0;
  std::string body;
  std::string redirect;  ///< The whole URL, if it names one.
};

class CurlSession;

/// Keeps its connections between requests. Checks certificates, and follows no redirect.
class HttpClient {
 public:
  /// Throws base::Error if libcurl is not installed.
  HttpClient();
  ~HttpClient();

  /// Throws Failure if there is no whole response.
  HttpResponse perform(const HttpRequest& request, Allowance& allowance);

 private:
  std::unique_ptr<CurlSession> session_;
};

}  // namespace clkiln::remote
