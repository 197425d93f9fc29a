#include "core/remote/transport/libcurl.hpp"

#include "os/command.hpp"

namespace clkiln::remote {

os::Library open_libcurl() {
  os::survive_closed_connections();  // An older libcurl lets its TLS library write by itself.
  std::string reason;
  for (const char* name : {"libcurl.so.4", "libcurl-gnutls.so.4"}) {
    try {
      return os::Library(name);
    } catch (const base::Error& error) {
      if (reason.empty()) reason = error.what();
    }
  }
  throw base::Error("HTTP, S3 and TLS need libcurl (" + reason + ")", "install libcurl4");
}

const Curl& curl() {
  static const Curl loaded;
  return loaded;
}

CurlSession::CurlSession()
    : multi_(curl().multi_init(), curl().multi_cleanup),
      easy_(curl().easy_init(), curl().easy_cleanup) {
  if (curl().initialized != CURLE_OK || !multi_ || !easy_) {
    throw base::Error("libcurl did not start");
  }
}

CurlSession::~CurlSession() {
  end();
}

void CurlSession::begin(const std::string& url, const Certificates& certificates) {
  end();
  error_[0] = 0;
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_ERRORBUFFER, error_.data());
  if (!certificates.authorities.empty()) set(CURLOPT_CAINFO, certificates.authorities.c_str());
  if (certificates.own.empty()) return;
  set(CURLOPT_SSLCERT, certificates.own.c_str());
  if (!certificates.own_key.empty()) set(CURLOPT_SSLKEY, certificates.own_key.c_str());
  set(CURLOPT_KEYPASSWD, "");  // Or an encrypted key would prompt on the terminal.
}

CURLcode CurlSession::perform(const Allowance& allowance) {
  curl().multi_add_handle(multi_.get(), easy());
  int running = 0;
  while (curl().multi_perform(multi_.get(), &running) == CURLM_OK && running > 0 &&
         !allowance.spent()) {
    wait(allowance);
  }
  int waiting = 0;
  const CURLMsg* message = curl().multi_info_read(multi_.get(), &waiting);
  return message != nullptr ? message->data.result : CURLE_OPERATION_TIMEDOUT;
}

void CurlSession::end() {
  curl().multi_remove_handle(multi_.get(), easy());
  curl().easy_reset(easy());
}

void CurlSession::wait(const Allowance& allowance, curl_waitfd* socket) const {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(allowance.left());
  curl().multi_poll(multi_.get(), socket, socket != nullptr ? 1 : 0,
                    std::max(static_cast<int>(left.count()), 0), nullptr);
}

Failure CurlSession::failure_of(CURLcode result, const Allowance& allowance) const {
  const std::string reason =
      base::printable(error_[0] != 0 ? error_.data() : curl().easy_strerror(result));
  if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE) {
    return {Failure::Kind::kCertificate, reason,
            "check the host's name, or name its authority's file with ?ca=/PATH"};
  }
  if (result == CURLE_SSL_CERTPROBLEM) {
    return {Failure::Kind::kCertificate, reason,
            "cert and key must name PEM files that belong together and have no passphrase"};
  }
  return allowance.spent() ? Failure::timeout() : Failure(Failure::Kind::kBroken, reason);
}

}  // namespace clkiln::remote
