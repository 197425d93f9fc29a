#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>

namespace clkiln::base {

/// What all of clkiln throws. `what()` is the cause, followed by the advice if there is any.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, const std::string& advice = {})
      : std::runtime_error(advice.empty() ? cause : cause + "; " + advice),
        cause_size_(cause.size()) {}

  [[nodiscard]] std::string cause() const { return {what(), std::min(cause_size_, size())}; }
  /// What the user can do about it; may be empty.
  [[nodiscard]] std::string advice() const { return what() + std::min(cause_size_ + 2, size()); }
  /// The same error, with `prefix` before its cause.
  [[nodiscard]] Error about(const std::string& prefix) const {
    return Error(prefix + cause(), advice());
  }

 private:
  [[nodiscard]] std::size_t size() const { return std::strlen(what()); }

  std::size_t cause_size_;  // Not a string, so that copying an error cannot throw.
};

/// Bytes that are not what their format says.
struct FormatError : Error {
  using Error::Error;
};

/// Text from the user that is not a value of the wanted kind.
struct BadValue : Error {
  using Error::Error;
};

/// Something is past one of the limits in docs/limits.md.
struct TooLarge : Error {
  using Error::Error;
};

/// Runs `action`, and gives the `Failure` that ended it, if one did. Any other goes on up.
template <class Failure, class Function>
std::optional<Failure> error_from(const Function& action) {
  try {
    action();
    return std::nullopt;
  } catch (const Failure& failure) {
    return failure;
  }
}

/// For where a `Failure` is an ordinary answer: it gives an empty value, false or zero.
template <class Failure, class Function>
auto default_on(const Function& function) {
  decltype(function()) result{};
  error_from<Failure>([&] { result = function(); });
  return result;
}

}  // namespace clkiln::base
