#include "core/remote/keys.hpp"

#include <sodium.h>

#include <algorithm>
#include <optional>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace clkiln::remote {
namespace {

constexpr std::string_view kSecretLabel = "clkiln-secret-key-1";
constexpr std::string_view kPublicLabel = "clkiln-public-key-1";

static_assert(sizeof(PublicKey) == crypto_sign_PUBLICKEYBYTES);
static_assert(sizeof(base::Digest) == crypto_sign_SEEDBYTES);
static_assert(kSignatureSize == crypto_sign_PUBLICKEYBYTES + crypto_sign_BYTES);

const unsigned char* as_unsigned(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

struct KeyLine {
  std::size_t number = 0;
  std::string label;
  std::optional<base::Digest> key;
};

/// The lines that are neither blank nor comments. Words after the key are a comment too.
std::vector<KeyLine> key_lines(std::string_view text) {
  std::vector<KeyLine> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    line.remove_prefix(base::byte_order_mark_size(line));
    const std::vector<std::string_view> words = base::split(line, " \t");
    if (words.empty() || words[0].starts_with('#')) continue;
    lines.push_back({number, base::lower(words[0]),
                     base::digest_from_hex(words.size() > 1 ? base::lower(words[1]) : "")});
  }
  return lines;
}

}  // namespace

SigningKey::SigningKey(const base::Digest& seed) : seed_(seed) {
  crypto_sign_seed_keypair(public_key_.data(), secret_.data(), seed_.data());
}

SigningKey SigningKey::generate() {
  if (sodium_init() < 0) throw base::Error("this system gives no random numbers");
  base::Digest seed{};
  randombytes_buf(seed.data(), seed.size());
  return SigningKey(seed);
}

SigningKey SigningKey::parse(std::string_view text) {
  const std::vector<KeyLine> lines = key_lines(text);
  const KeyLine line = lines.size() == 1 ? lines[0] : KeyLine{};
  if (line.label == kSecretLabel && line.key) return SigningKey(*line.key);
  if (line.label == kPublicLabel)
    throw base::BadValue("it is a public key", "name the file without .pub");
  throw base::BadValue("it is not a secret key", "make one with clkiln keygen");
}

std::string SigningKey::sign(std::string_view message) const {
  std::array<char, crypto_sign_BYTES> signature{};
  crypto_sign_detached(reinterpret_cast<unsigned char*>(signature.data()), nullptr,
                       as_unsigned(message), message.size(), secret_.data());
  return base::Writer().digest(public_key_).raw({signature.data(), signature.size()}).take();
}

std::string SigningKey::secret_text() const {
  return base::concat(kSecretLabel, " ", base::to_hex(seed_), "\n");
}

std::string SigningKey::public_text() const {
  return base::concat(kPublicLabel, " ", base::to_hex(public_key_), "\n");
}

bool is_valid_signature(std::string_view signature, std::string_view message) {
  return signature.size() == kSignatureSize &&
         crypto_sign_verify_detached(as_unsigned(signature.substr(sizeof(PublicKey))),
                                     as_unsigned(message), message.size(),
                                     as_unsigned(signature)) == 0;
}

PublicKey signer_of(std::string_view signature) {
  return base::Reader(signature).digest();
}

PublicKeys parse_public_keys(std::string_view text) {
  constexpr std::size_t kMostProblems = 5;
  PublicKeys parsed;
  for (const KeyLine& line : key_lines(text)) {
    if (line.label == kPublicLabel && line.key) {
      parsed.keys.push_back(*line.key);
    } else if (parsed.problems.size() < kMostProblems) {
      parsed.problems.emplace_back(
          base::concat("line ", std::to_string(line.number),
                       line.label == kSecretLabel ? " is a secret key" : " is not a public key"),
          "put there the line of a .pub file from clkiln keygen");
    }
  }
  return parsed;
}

}  // namespace clkiln::remote
