#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace clkiln::base {

/// A string that never changes, and whose copies share their bytes. Copying a large source touches
/// new pages, which takes as long as digesting it.
class SharedText {
 public:
  SharedText() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands in for a string.
  SharedText(std::shared_ptr<const std::string> text) : text_(std::move(text)) {}
  SharedText(std::string text) : text_(std::make_shared<const std::string>(std::move(text))) {}
  SharedText(std::string_view text) : SharedText(std::string(text)) {}
  SharedText(const char* text) : SharedText(std::string(text)) {}
  operator std::string_view() const { return {data(), size()}; }
  // NOLINTEND(google-explicit-constructor)

  /// Never null, and followed by a NUL.
  [[nodiscard]] const char* data() const { return text_ ? text_->c_str() : ""; }
  [[nodiscard]] std::size_t size() const { return text_ ? text_->size() : 0; }

  bool operator==(std::string_view other) const { return std::string_view(*this) == other; }

 private:
  std::shared_ptr<const std::string> text_;
};

}  // namespace clkiln::base
