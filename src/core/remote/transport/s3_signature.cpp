#include "core/remote/transport/s3_signature.hpp"

#include <sodium.h>

#include <map>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace clkiln::remote {
namespace {

static_assert(sizeof(base::Digest) == crypto_hash_sha256_BYTES);

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string sha256_in_hex(std::string_view bytes) {
  base::Digest digest{};
  crypto_hash_sha256(digest.data(), bytes_of(bytes), bytes.size());
  return base::to_hex(digest);
}

base::Digest hmac(const unsigned char* key, std::size_t key_size, std::string_view message) {
  crypto_auth_hmacsha256_state state;
  base::Digest digest{};
  crypto_auth_hmacsha256_init(&state, key, key_size);
  crypto_auth_hmacsha256_update(&state, bytes_of(message), message.size());
  crypto_auth_hmacsha256_final(&state, digest.data());
  return digest;
}

}  // namespace

void sign_for_s3(HttpRequest& request, const Address& address, base::Time now) {
  constexpr std::string_view kAlgorithm = "AWS4-HMAC-SHA256";
  const std::string time = base::without(base::without(base::timestamp(now), "-"), ":");
  const std::string day = time.substr(0, time.find('T'));
  const std::string content = sha256_in_hex(request.body.value_or(""));
  std::map<std::string, std::string> headers = {
      {"host", request.url.host}, {"x-amz-content-sha256", content}, {"x-amz-date", time}};
  if (!address.token.empty()) headers["x-amz-security-token"] = address.token;

  std::string lines;
  std::string names;
  for (const auto& [name, value] : headers) {
    lines += base::concat(name, ":", value, "\n");
    names += base::concat(names.empty() ? "" : ";", name);
    if (name != "host") request.headers.push_back(base::concat(name, ": ", value));
  }
  const std::string canonical = base::concat(request.method, "\n", request.url.path, "\n\n", lines,
                                             "\n", names, "\n", content);
  const std::string scope = base::concat(day, "/", address.region, "/s3/aws4_request");
  const std::string message =
      base::concat(kAlgorithm, "\n", time, "\n", scope, "\n", sha256_in_hex(canonical));

  const std::string secret = "AWS4" + address.password;
  base::Digest chain = hmac(bytes_of(secret), secret.size(), day);
  for (const std::string_view part :
       std::initializer_list<std::string_view>{address.region, "s3", "aws4_request", message}) {
    chain = hmac(chain.data(), chain.size(), part);
  }
  request.headers.push_back(
      base::concat("Authorization: ", kAlgorithm, " Credential=", address.user, "/", scope,
                   ", SignedHeaders=", names, ", Signature=", base::to_hex(chain)));
}

}  // namespace clkiln::remote
