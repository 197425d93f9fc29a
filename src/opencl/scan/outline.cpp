#include "opencl/scan/outline.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "opencl/scan/lexing.hpp"
#include "opencl/scan/limits.hpp"

namespace clkiln::scan {
namespace {

Directive::Kind kind_of_directive(std::string_view word) {
  constexpr std::array<std::string_view, 9> kWords = {"if",    "ifdef",  "ifndef", "elif",   "else",
                                                      "endif", "define", "undef",  "include"};
  if (word == "include_next" || word == "import") return Directive::Kind::kInclude;
  return static_cast<Directive::Kind>(std::ranges::find(kWords, word) - kWords.begin());
}

bool may_open_comment_or_literal(char c) {
  return c == '/' || c == '"' || c == '\'';
}

class Outliner {
 public:
  explicit Outliner(std::string_view text) : text_(text) {}

  Outline run(std::size_t end) {
    const char* const bytes = text_.data();
    for (std::size_t at = 0; at < end;) {
      const char c = bytes[at];
      if (may_open_comment_or_literal(c)) {
        at = pass(at);
      } else if (c == '#' || (c == '%' && text_.substr(at, 2) == "%:")) {
        const Start start = start_at(at);
        if (start == Start::kUnclear) outline_.is_clear = false;
        at = start == Start::kYes ? directive(at) : at + 1;
      } else {
        ++at;
      }
    }
    if (!open_.empty()) outline_.is_clear = false;
    return std::move(outline_);
  }

 private:
  static constexpr std::size_t kNone = std::string_view::npos;
  using Kind = Directive::Kind;
  enum class Start { kYes, kNo, kUnclear };

  /// Whether only blanks and comments stand before this place in its line.
  [[nodiscard]] Start start_at(std::size_t at) const {
    while (at > 0 && is_blank(text_[at - 1])) --at;
    if (at <= base::byte_order_mark_size(text_) || is_line_end(text_[at - 1])) return Start::kYes;
    if (at == comment_end_) return comment_start_;
    // Clang takes a NUL for a blank, and some of Unicode's, which an escape may spell.
    const std::string_view before = text_.substr(0, at).substr(at - std::min<std::size_t>(at, 10));
    return is_doubtful_char(before.back()) || base::contains(before, "\\") ? Start::kUnclear
                                                                           : Start::kNo;
  }

  /// Past the comment or literal that starts here, or else past the character.
  std::size_t pass(std::size_t at) {
    const std::string_view two = text_.substr(at, 2);
    if (two == "//") return add_inert(at, end_of_line(at), true);
    if (two == "/*") {
      const std::size_t end = text_.find("*/", at + 2);
      if (end == kNone) return give_up();
      comment_start_ = start_at(at);
      return comment_end_ = add_inert(at, end + 2, true);
    }
    if (two[0] != '"' && two[0] != '\'') return at + 1;
    // A raw string in C++, and not in C.
    if (two[0] == '"' && at > 0 && text_[at - 1] == 'R') return give_up();
    const std::size_t end = end_of_literal(text_, at);
    return end == kNone ? pass_doubtful_line(at) : add_inert(at, end, false);
  }

  /// However the rest of the line is read, the next starts afresh unless this opens something.
  std::size_t pass_doubtful_line(std::size_t at) {
    const std::string_view rest = text_.substr(at, end_of_line(at) - at);
    return base::contains(rest, "/*") || base::contains(rest, "R\"") ? give_up() : at + rest.size();
  }

  std::size_t directive(std::size_t hash) {
    const std::size_t after_hash = hash + (text_[hash] == '#' ? 1 : 2);
    const std::string_view named = past_blanks(text_.substr(after_hash));
    const std::string_view word = first_word(named);
    const std::size_t end = end_of_directive(after_hash, word);
    const std::string_view rest = text_.substr(0, end).substr(text_.size() - named.size());
    const Directive found{kind_of_directive(word), hash, end,
                          past_blanks(rest.substr(word.size()))};

    const bool names_macro = found.kind == Kind::kIfdef || found.kind == Kind::kIfndef ||
                             found.kind == Kind::kDefine || found.kind == Kind::kUndef;
    // Only newer compilers know the first two words.
    if (is_one_of(word, {"elifdef", "elifndef", "__include_macros"}) || !ends_plainly(rest) ||
        (names_macro && !ends_plainly(found.operand))) {
      outline_.is_clear = false;
    }
    if (outline_.directives.empty() && word == "pragma" && first_word(found.operand) == "once") {
      outline_.starts_with_pragma_once = true;
    }
    if (outline_.directives.size() == kMaxDirectives) return give_up();
    add(found);
    return end;
  }

  static bool ends_plainly(std::string_view text) {
    const std::size_t size = first_word(text).size();
    return size == text.size() || !is_doubtful_char(text[size]);
  }

  std::size_t end_of_directive(std::size_t from, std::string_view word) {
    bool may_name_file = word != "define";
    std::size_t at = from;
    while (at < text_.size() && !is_line_end(text_[at])) {
      if (text_[at] != '<' || !may_name_file || !may_open_name(at, word)) {
        at = may_open_comment_or_literal(text_[at]) ? pass(at) : at + 1;
        continue;
      }
      // Nothing between angle brackets opens a comment or a literal, unless the line is skipped.
      const std::size_t end = text_.find_first_of(">\r\n", at);
      may_name_file = end != kNone && text_[end] == '>';
      if (!may_name_file) continue;
      const std::string_view name = text_.substr(at, end - at);
      const bool is_plain = name.find_first_of("\"'*") == kNone && !base::contains(name, "//");
      at = is_plain ? end : pass_doubtful_line(at);
    }
    // The same holds for the whole of these.
    const std::string_view all = text_.substr(from, at - from);
    const bool is_message = word == "warning" || (word == "pragma" && base::contains(all, "mark"));
    if (!is_message || std::ranges::none_of(all, is_line_end)) return at;
    while (!outline_.inert.empty() && outline_.inert.back().begin >= from)
      outline_.inert.pop_back();
    return give_up();
  }

  [[nodiscard]] bool may_open_name(std::size_t at, std::string_view word) const {
    if (word != "if" && word != "elif") return true;
    while (is_blank(text_[at - 1])) --at;
    return text_[at - 1] == '(' || text_[at - 1] == '/';  // Of __has_include, or of a comment.
  }

  void add(const Directive& found) {
    const std::size_t index = outline_.directives.size();
    outline_.directives.push_back(found);
    if (found.kind > Kind::kEndif) return;
    if (found.kind >= Kind::kElif) {
      if (open_.empty()) {
        outline_.is_clear = false;
        return;
      }
      outline_.directives[open_.back()].next_part = index;
      open_.pop_back();
    }
    if (found.kind != Kind::kEndif) open_.push_back(index);
  }

  std::size_t add_inert(std::size_t begin, std::size_t end, bool is_comment) {
    outline_.inert.push_back({begin, end, is_comment});
    return end;
  }

  [[nodiscard]] std::size_t end_of_line(std::size_t from) const {
    return std::find_if(text_.begin() + from, text_.end(), is_line_end) - text_.begin();
  }

  /// All that follows counts as code.
  std::size_t give_up() {
    outline_.is_clear = false;
    return text_.size();
  }

  std::string_view text_;
  Outline outline_;
  std::vector<std::size_t> open_;  // The last part so far of each open conditional.
  std::size_t comment_end_ = kNone;
  Start comment_start_ = Start::kNo;
};

}  // namespace

const Outline::Inert* Outline::inert_at(std::size_t position) const {
  const auto after = std::ranges::upper_bound(inert, position, {}, &Inert::begin);
  return after != inert.begin() && position < std::prev(after)->end ? &*std::prev(after) : nullptr;
}

Outline outline_of(std::string_view text) {
  Outline outline = Outliner(text).run(text.size());
  // Drivers differ on trigraphs, and these three move directives, lines and literals.
  for (const std::string_view part : {"?\?=", "?\?/", "?\?'", "pop_macro"}) {
    if (base::contains(text, part)) outline.is_clear = false;
  }
  return outline;
}

Outline outline_up_to(std::string_view text, std::size_t last) {
  Outline outline = Outliner(text).run(last + 1);
  outline.is_clear = false;
  return outline;
}

}  // namespace clkiln::scan
