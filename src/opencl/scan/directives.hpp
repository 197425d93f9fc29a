// Finds all in one piece of source text that may bear on its key, without preprocessing it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opencl/scan/lexing.hpp"
#include "opencl/scan/outline.hpp"

namespace clkiln::scan {

/// A place that matters if the preprocessor comes to it.
struct Mark {
  enum class Kind {
    kInclude,   ///< A directive with a file's name.
    kComputed,  ///< A directive with macros in place of the name.
    kProbe,     ///< __has_include with a name.
    kOpaque,    ///< Any other way of the preprocessor's to a file.
    kAssembly,  ///< The assembler's way.
    kTime,
    kPath,
  };

  Kind kind = Kind::kInclude;
  std::size_t at = 0;
  std::string_view text;  ///< The name with its quotes or brackets, or else what to show people.

  [[nodiscard]] std::string_view name() const { return text.substr(1, text.size() - 2); }
};

struct ReservedWord {
  std::string_view name;
  Mark::Kind kind;
};

/// The compiler's own names for the time, a path or a file.
inline constexpr std::array<ReservedWord, 10> kReservedWords = {{
    {"__DATE__", Mark::Kind::kTime},
    {"__TIME__", Mark::Kind::kTime},
    {"__TIMESTAMP__", Mark::Kind::kTime},
    {"__FILE__", Mark::Kind::kPath},
    {"__BASE_FILE__", Mark::Kind::kPath},
    {"__builtin_FILE", Mark::Kind::kPath},
    {"__builtin_source_location", Mark::Kind::kPath},
    {"__has_include", Mark::Kind::kProbe},
    {"__has_include_next", Mark::Kind::kProbe},
    {"__has_embed", Mark::Kind::kProbe},
}};

/// What some marks come to.
struct Findings {
  /// The text may put a file's path into the code.
  bool uses_paths = false;
  std::string time_macro;
  /// The first place that leads to a file whose name is not written there.
  std::string unnamed_file;

  void add(const Mark& mark);
  void add(const Findings& other);
};

/// The text must outlive this. Throws Bypass if it is too tangled.
class SourceText {
 public:
  explicit SourceText(std::string_view text);
  SourceText(const SourceText&) = delete;
  SourceText& operator=(const SourceText&) = delete;

  /// Every file name in any form of inclusion, in any branch and in comments too. Their order goes
  /// into keys.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// For every branch. Paths and probes count in comments too.
  [[nodiscard]] const Findings& findings() const { return findings_; }
  /// Those that are in no comment or string, by position.
  [[nodiscard]] const std::vector<Mark>& marks() const { return marks_; }
  [[nodiscard]] const Outline& outline() const;
  /// Whether all that it holds of names and findings are #includes outside every conditional.
  [[nodiscard]] bool is_plain() const { return is_plain_; }
  /// Whether the marks and the outline are all there is, for every compiler.
  [[nodiscard]] bool is_clear() const { return is_clear_ && outline().is_clear; }
  /// Whether it holds ## in any spelling, in comments too.
  [[nodiscard]] bool has_paste() const { return has_paste_; }
  /// With its lines spliced.
  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::size_t size() const { return text_.size(); }
  /// Null if no line was.
  [[nodiscard]] const Spliced* spliced() const { return spliced_ ? &*spliced_ : nullptr; }

  /// Where the name starts, in the text as it was given, in each #include that has one.
  [[nodiscard]] std::vector<std::size_t> include_positions() const;

 private:
  struct AsItStands {};
  SourceText(std::string_view text, AsItStands /*unused*/);

  std::optional<Spliced> spliced_;
  std::string_view text_;
  std::vector<std::string> names_;
  Findings findings_;
  std::vector<Mark> marks_;
  bool is_clear_ = true;
  bool is_plain_ = true;
  bool has_paste_ = false;
  mutable std::optional<Outline> outline_;  // Most programs are plain, and never need it.
};

/// Whether no branch of the text reads a file or the time.
bool stands_alone(std::string_view text);

}  // namespace clkiln::scan
