// libcurl, which is loaded when it is first needed, and what HTTP and bare TLS both do with it.
#pragma once

#include <curl/curl.h>

#include <array>
#include <memory>

#include "base/text.hpp"
#include "core/remote/transport/address.hpp"
#include "core/remote/transport/allowance.hpp"
#include "core/remote/transport/failure.hpp"
#include "os/module.hpp"

namespace clkiln::remote {

inline constexpr const char* kCurlAdvice = "install libcurl 7.66 or later";

os::Library open_libcurl();

struct Curl {
  os::Library library = open_libcurl();

  template <class Function>
  Function* find(const char* name) const {
    Function* function = nullptr;
    library.bind(function, name);
    if (function == nullptr) {
      throw base::Error(base::concat("libcurl is too old: it has no ", name), kCurlAdvice);
    }
    return function;
  }

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name that is declared.
#define CLKILN_CURL(name) decltype(&curl_##name) name = find<decltype(curl_##name)>("curl_" #name)
  CLKILN_CURL(global_init);
  CLKILN_CURL(free);
  CLKILN_CURL(easy_init);
  CLKILN_CURL(easy_cleanup);
  CLKILN_CURL(easy_reset);
  CLKILN_CURL(easy_setopt);
  CLKILN_CURL(easy_getinfo);
  CLKILN_CURL(easy_strerror);
  CLKILN_CURL(easy_send);
  CLKILN_CURL(easy_recv);
  CLKILN_CURL(multi_init);
  CLKILN_CURL(multi_cleanup);
  CLKILN_CURL(multi_add_handle);
  CLKILN_CURL(multi_remove_handle);
  CLKILN_CURL(multi_perform);
  CLKILN_CURL(multi_poll);
  CLKILN_CURL(multi_info_read);
  CLKILN_CURL(slist_append);
  CLKILN_CURL(slist_free_all);
  CLKILN_CURL(url);
  CLKILN_CURL(url_cleanup);
  CLKILN_CURL(url_get);
  CLKILN_CURL(url_set);
#undef CLKILN_CURL

  CURLcode initialized = global_init(CURL_GLOBAL_DEFAULT);
};

/// Throws base::Error if libcurl is not installed.
const Curl& curl();

/// One transfer at a time, over connections that are kept. It uses the multi interface, because the
/// easy one looks at the clock only once a second.
class CurlSession {
 public:
  CurlSession();
  CurlSession(const CurlSession&) = delete;
  CurlSession& operator=(const CurlSession&) = delete;
  ~CurlSession();

  [[nodiscard]] CURL* easy() const { return easy_.get(); }

  /// Forgets the last transfer, and sets what all have in common.
  void begin(const std::string& url, const Certificates& certificates);
  template <class Value>
  void set(CURLoption option, Value value) {
    if (curl().easy_setopt(easy(), option, value) != CURLE_OK) {
      throw Failure(Failure::Kind::kRefused, "this libcurl lacks a feature", kCurlAdvice);
    }
  }
  CURLcode perform(const Allowance& allowance);
  /// Ends the transfer, and lets go of all that its options point to.
  void end();

  /// Until something happens to the transfer or to `socket`, or the allowance is spent.
  void wait(const Allowance& allowance, curl_waitfd* socket = nullptr) const;
  [[nodiscard]] Failure failure_of(CURLcode result, const Allowance& allowance) const;

 private:
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<CURLM, decltype(Curl::multi_cleanup)> multi_;
  std::unique_ptr<CURL, decltype(Curl::easy_cleanup)> easy_;
};

}  // namespace clkiln::remote
