// Ed25519 keys and their files. docs/dev/formats.md gives the layout.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "base/error.hpp"

namespace clkiln::remote {

using PublicKey = base::Digest;

/// A signature is the signer's public key followed by the Ed25519 signature itself.
inline constexpr std::size_t kSignatureSize = 96;

class SigningKey {
 public:
  static SigningKey generate();
  /// Takes a key file's text. Throws base::BadValue, which never quotes it.
  static SigningKey parse(std::string_view text);

  [[nodiscard]] const PublicKey& public_key() const { return public_key_; }
  [[nodiscard]] std::string sign(std::string_view message) const;

  /// The text of the two files.
  [[nodiscard]] std::string secret_text() const;
  [[nodiscard]] std::string public_text() const;

 private:
  explicit SigningKey(const base::Digest& seed);

  base::Digest seed_;
  PublicKey public_key_{};
  std::array<std::uint8_t, 64> secret_{};
};

/// Whether `signature` is its signer's, for this message. It says nothing of who that is.
bool is_valid_signature(std::string_view signature, std::string_view message);
/// For a signature of the right size.
PublicKey signer_of(std::string_view signature);

struct PublicKeys {
  std::vector<PublicKey> keys;
  std::vector<base::Error> problems;  ///< One for each line that was passed over.
};

/// Takes the text of any number of public key files, one after another.
PublicKeys parse_public_keys(std::string_view text);

}  // namespace clkiln::remote
