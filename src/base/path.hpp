// Paths as text. Nothing here looks at a file system.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace clkiln::base {

/// A path whose narrow text is UTF-8. Where paths are wide, the standard one goes by a locale or a
/// code page. So that none is made by accident, what is then extended with text gives this type
/// too.
class Utf8Path : public std::filesystem::path {
  using Standard = std::filesystem::path;
  template <class Text, class View = std::string_view>
  static constexpr bool kIsText = std::is_convertible_v<const Text&, View>;

 public:
  Utf8Path() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands in for the standard one.
  Utf8Path(Standard other) : Standard(std::move(other)) {}
  template <class Text, std::enable_if_t<kIsText<Text>, int> = 0>
  Utf8Path(const Text& text) : Standard(as_utf8(text)) {}
  template <class Text, std::enable_if_t<kIsText<Text, std::wstring_view>, int> = 0>
  Utf8Path(const Text& text) : Standard(std::wstring_view(text)) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] std::string string() const {
    const std::u8string text = u8string();
    return {text.begin(), text.end()};
  }
  [[nodiscard]] Utf8Path parent_path() const { return Standard::parent_path(); }
  [[nodiscard]] Utf8Path filename() const { return Standard::filename(); }

  Utf8Path& operator/=(const Utf8Path& more) {
    Standard::operator/=(static_cast<const Standard&>(more));
    return *this;
  }
  Utf8Path& operator+=(const Utf8Path& more) {
    Standard::operator+=(more.native());
    return *this;
  }
  template <class More>
  Utf8Path operator/(const More& more) const {
    return Utf8Path(*this) /= more;
  }
  template <class Text, std::enable_if_t<kIsText<Text>, int> = 0>
  friend Utf8Path operator/(const Text& start, const Utf8Path& more) {
    return Utf8Path(start) /= more;
  }

 private:
  static std::u8string as_utf8(std::string_view text) { return {text.begin(), text.end()}; }
};

/// In stored formats and messages a path is the UTF-8 text that `string()` gives.
using Path = std::conditional_t<std::is_same_v<std::filesystem::path::value_type, char>,
                                std::filesystem::path, Utf8Path>;

/// The folder that holds `path`: "." for a bare name. A final separator does not count.
inline Path parent_of(const Path& path) {
  Path parent = (path.has_filename() ? path : path.parent_path()).parent_path();
  return parent.empty() ? "." : parent;
}

inline std::string file_name_of(const Path& path) {
  return path.filename().string();
}

}  // namespace clkiln::base
