#include "core/remote/transport/http_client.hpp"

#include "core/remote/transport/backend.hpp"
#include "core/remote/transport/libcurl.hpp"

namespace clkiln::remote {
namespace {

/// What libcurl's callbacks write to, which must not outlive its place in the session.
struct Transfer {
  CurlSession& session;
  Allowance& allowance;
  std::unique_ptr<curl_slist, decltype(Curl::slist_free_all)> headers{nullptr,
                                                                      curl().slist_free_all};
  std::string body;
  curl_off_t moved = 0;
  bool oversized = false;

  ~Transfer() { session.end(); }

  static std::size_t on_data(char* data, std::size_t /*one*/, std::size_t size,
                             void* self) noexcept {
    auto& transfer = *static_cast<Transfer*>(self);
    transfer.oversized = transfer.body.size() + size > kMaxObjectSize;
    if (transfer.oversized || transfer.allowance.spent()) return 0;
    transfer.body.append(data, size);
    return size;
  }

  static int on_progress(void* self, curl_off_t /*to_receive*/, curl_off_t received,
                         curl_off_t /*to_send*/, curl_off_t sent) {
    auto& transfer = *static_cast<Transfer*>(self);
    if (received + sent <= transfer.moved) return 0;
    transfer.allowance.add(received + sent - transfer.moved);
    transfer.moved = received + sent;
    return 0;
  }
};

void prepare(const HttpRequest& request, Transfer& transfer) {
  CurlSession& session = transfer.session;
  session.begin(request.url.text, request.certificates);
  session.set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  session.set(CURLOPT_USERAGENT, "clkiln");
  session.set(CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(kMaxObjectSize));
  session.set(CURLOPT_WRITEFUNCTION, &Transfer::on_data);
  session.set(CURLOPT_WRITEDATA, &transfer);
  session.set(CURLOPT_XFERINFOFUNCTION, &Transfer::on_progress);
  session.set(CURLOPT_XFERINFODATA, &transfer);
  session.set(CURLOPT_NOPROGRESS, 0L);
  for (const std::string& header : request.headers) {
    curl_slist* first = curl().slist_append(transfer.headers.get(), header.c_str());
    if (first == nullptr) throw std::bad_alloc();
    if (!transfer.headers) transfer.headers.reset(first);
  }
  session.set(CURLOPT_HTTPHEADER, transfer.headers.get());
  if (!request.user.empty() || !request.password.empty()) {
    session.set(CURLOPT_USERNAME, request.user.c_str());
    session.set(CURLOPT_PASSWORD, request.password.c_str());
  }
  if (!request.body) return;
  // A POST's fields are the one body that libcurl takes from memory.
  session.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
  session.set(CURLOPT_POSTFIELDS, request.body->empty() ? "" : request.body->data());
  session.set(CURLOPT_EXPECT_100_TIMEOUT_MS, 100L);
}

}  // namespace

std::optional<WebUrl> WebUrl::parse(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(Curl::url_cleanup)> url(curl().url(), curl().url_cleanup);
  if (!url || curl().url_set(url.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return {};
  const auto part = [&](CURLUPart which, unsigned flags = 0) {
    char* found = nullptr;
    curl().url_get(url.get(), which, &found, flags);
    const std::unique_ptr<char, decltype(Curl::free)> owner(found, curl().free);
    return std::string(found != nullptr ? found : "");
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return {};
  const std::string port = part(CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
  return WebUrl{text, scheme == "https",
                base::concat(base::lower(part(CURLUPART_HOST)), port.empty() ? "" : ":", port),
                part(CURLUPART_PATH), part(CURLUPART_QUERY)};
}

HttpClient::HttpClient() : session_(std::make_unique<CurlSession>()) {}

HttpClient::~HttpClient() = default;

HttpResponse HttpClient::perform(const HttpRequest& request, Allowance& allowance) {
  Transfer transfer{*session_, allowance};
  prepare(request, transfer);
  const CURLcode result = session_->perform(allowance);
  if (transfer.oversized || result == CURLE_FILESIZE_EXCEEDED) throw Failure::oversized();
  if (result != CURLE_OK) throw session_->failure_of(result, allowance);

  HttpResponse response{0, std::move(transfer.body)};
  const char* redirect = nullptr;
  curl().easy_getinfo(session_->easy(), CURLINFO_RESPONSE_CODE, &response.status);
  curl().easy_getinfo(session_->easy(), CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) response.redirect = redirect;
  return response;
}

}  // namespace clkiln::remote
