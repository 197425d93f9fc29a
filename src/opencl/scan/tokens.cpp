#include "opencl/scan/tokens.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace clkiln::scan {
namespace {

using namespace std::string_view_literals;

/// Of the punctuator that `text` starts with.
std::size_t punctuator_size(std::string_view text) {
  static constexpr auto kLong =
      std::to_array<std::string_view>({"%:%:", "<<=", ">>=", "...", "->", "++", "--", "<<",
                                       ">>",   "<=",  ">=",  "==",  "!=", "&&", "||", "*=",
                                       "/=",   "%=",  "+=",  "-=",  "&=", "^=", "|=", "##",
                                       "<:",   ":>",  "<%",  "%>",  "%:", "::", "^^"});
  if (text.size() < 2 || is_blank(text[1]) || is_identifier_char(text[1])) return 1;
  for (const std::string_view known : kLong) {
    if (known[0] == text[0] && text.starts_with(known)) return known.size();
  }
  return 1;
}

/// Finds what Clang warns of in one layout only: the empty body in "if (x);", and "a =- b". It
/// follows either one directive, or all the code between the directives.
class Statements {
 public:
  void add(std::string_view token, bool follows_gap, bool is_parameter = false) {
    const char sign = token.size() == 1 ? token[0] : ' ';
    // Where a macro gives the body or takes the head, that body may be empty.
    if (ends_head_ && (is_parameter || sign == ')' || sign == ',')) may_warn_ = true;
    const bool in_head = !brackets_.empty() && brackets_.back();
    if (sign == ';') {
      // A macro's argument may become the body too.
      may_warn_ = may_warn_ || ends_head_ || last_ == ',' || (last_ == '(' && !in_head);
    }
    if ((starts_head_ && sign != '(') || (ends_sign_ && follows_gap)) may_warn_ = true;
    ends_head_ = sign == ')' && in_head;
    ends_sign_ = last_ == '=' && !follows_gap && (sign == '-' || sign == '+');
    if (sign == '(') brackets_.push_back(starts_head_);
    if (sign == ')' && !brackets_.empty()) brackets_.pop_back();
    starts_head_ = token == "if"sv || token == "for"sv || token == "switch"sv ||
                   (token == "while"sv && !ends_do_);
    ends_do_ = sign == '}' && !braces_.empty() && braces_.back();
    if (sign == '{') braces_.push_back(follows_do_);
    if (sign == '}' && !braces_.empty()) braces_.pop_back();
    follows_do_ = token == "do"sv;
    last_ = sign;
  }

  /// Its branches may each open brackets of their own.
  void add_conditional() { may_warn_ = may_warn_ || is_in_head(); }

  /// A macro that ends in a head takes its body from where it is used.
  [[nodiscard]] bool may_warn() const {
    return may_warn_ || starts_head_ || ends_head_ || is_in_head();
  }

 private:
  [[nodiscard]] bool is_in_head() const { return std::ranges::count(brackets_, true) > 0; }

  std::vector<bool> brackets_;  // Whether each holds the head of a statement.
  std::vector<bool> braces_;    // Whether each is the body of a "do".
  char last_ = ' ';
  bool follows_do_ = false;
  bool starts_head_ = false;
  bool ends_head_ = false;
  bool ends_do_ = false;
  bool ends_sign_ = false;
  bool may_warn_ = false;
};

class Tokenizer {
 public:
  explicit Tokenizer(const SourceText& source)
      : source_(source), text_(source.text()), inert_(source.outline().inert.begin()) {}

  std::optional<TextTokens> run() {
    result_.tokens.reserve(text_.size());
    // It stays, since not every driver takes one.
    result_.tokens = text_.substr(0, at_ = base::byte_order_mark_size(text_));
    Statements code;
    for (const Directive& directive : source_.outline().directives) {
      read_code(directive.begin, code);
      if (directive.kind <= Directive::Kind::kEndif) code.add_conditional();
      read_directive(directive);
    }
    read_code(text_.size(), code);
    result_.may_warn = result_.may_warn || code.may_warn() || has_odd_splice();
    result_.shows_gaps =
        result_.shows_gaps || std::ranges::any_of(source_.marks(), [](auto mark) {
          return mark.kind == Mark::Kind::kComputed || mark.kind == Mark::Kind::kProbe;
        });
    return is_sound_ ? std::optional(std::move(result_)) : std::nullopt;
  }

 private:
  void read_code(std::size_t end, Statements& statements) {
    const char* last_end = text_.data() + at_;
    for (std::string_view token; !(token = next(end)).empty();) {
      statements.add(token, follows_gap_);
      // Macros have more ways to make an empty statement than `Statements` knows.
      const std::string_view gap(last_end, token.data());
      const bool may_be_body =
          token == ";"sv && result_.tokens.ends_with(')') && std::ranges::any_of(gap, is_line_end);
      write(token, may_be_body ? TextTokens::kGapThatMayWarn : TextTokens::kGap);
      last_end = token.data() + token.size();
    }
  }

  void read_directive(const Directive& directive) {
    start_line();
    at_ += text_[at_] == '#' ? 1 : 2;
    const std::string_view word = next(directive.end);
    result_.tokens += base::concat("#", word);
    if (directive.kind == Directive::Kind::kDefine) {
      read_definition(directive.end);
    } else if (is_one_of(word, {"error", "warning"})) {
      at_ = directive.end;  // The message is no code, and a log gives it with its position.
    } else {
      bool in_name = false;
      for (std::string_view token; !(token = next(directive.end)).empty();) {
        write(token, in_name ? TextTokens::kGapThatMatters : TextTokens::kGap);
        in_name = directive.kind == Directive::Kind::kInclude && (in_name || token == "<"sv);
      }
    }
    start_line();
  }

  void read_definition(std::size_t end) {
    TextTokens::Definition definition{next(end), result_.tokens.size()};
    follows_gap_ = false;
    write(definition.name);
    Statements body;
    std::set<std::string_view> parameters;
    bool in_parameters = false;
    for (std::string_view token, last; !(token = next(end)).empty(); last = token) {
      // The first gap says whether the macro has parameters.
      write(token, last.empty() ? TextTokens::kGapThatMatters : TextTokens::kGap);
      if (last.empty() || token == ")"sv) in_parameters = token == "("sv && !follows_gap_;
      if (in_parameters) parameters.insert(token == "..."sv ? "__VA_ARGS__" : token);
      body.add(token, follows_gap_, token != "("sv && parameters.contains(token));
      if (token == "#"sv || token == "%:"sv) result_.shows_gaps = true;
      if (token == ";"sv && last.empty()) result_.may_warn = true;
    }
    result_.may_warn = result_.may_warn || body.may_warn();
    definition.end = result_.tokens.size();
    result_.definitions.push_back(definition);
  }

  void start_line() {
    if (!result_.tokens.ends_with('\n')) result_.tokens += '\n';
  }

  void write(std::string_view token, char gap = TextTokens::kGap) {
    const bool is_first = result_.tokens.empty() || result_.tokens.back() == '\n';
    result_.tokens += !follows_gap_ || is_first ? TextTokens::kNoGap : gap;
    result_.tokens += token;
  }

  /// Empty if there is none before `end`.
  std::string_view next(std::size_t end) {
    for (follows_gap_ = false; at_ < end; follows_gap_ = true) {
      if (is_blank(text_[at_]) || is_line_end(text_[at_])) {
        ++at_;
        continue;
      }
      const auto no_inert = source_.outline().inert.end();
      while (inert_ != no_inert && inert_->begin < at_) ++inert_;
      if (inert_ == no_inert || inert_->begin != at_) return take(code_size(text_.substr(at_)));
      const std::string_view inert = take(inert_->end - at_);
      if (!inert_->is_comment) return checked_literal(inert);
      if (inert.starts_with("/*") && base::contains(inert.substr(2, inert.size() - 4), "/*"))
        result_.may_warn = true;
    }
    return {};
  }

  std::string_view take(std::size_t size) { return text_.substr((at_ += size) - size, size); }

  std::string_view checked_literal(std::string_view literal) {
    const auto is_mark = [](char c) { return c >= 0 && c <= TextTokens::kGapThatMayWarn; };
    if (std::ranges::any_of(literal, is_mark) || base::contains(literal, "diagnostic"))
      is_sound_ = false;  // That word may be _Pragma's.
    // A prefix, as in L"", is part of it.
    if (!follows_gap_ && !result_.tokens.empty() &&
        std::string_view("LuU8").find(result_.tokens.back()) != std::string_view::npos)
      result_.tokens += TextTokens::kGapThatMatters;
    return literal;
  }

  /// Of the name, number or punctuator that `text` starts with.
  std::size_t code_size(std::string_view text) {
    if (const std::size_t size = number_size(text); size > 0) return size;
    if (const std::string_view word = first_word(text); !word.empty()) {
      if (std::ranges::count(kLayoutWords, word) > 0) is_sound_ = false;
      return word.size();
    }
    if (const std::size_t size = prose_size(text); size > 0) return size;
    // The outline has found every comment and literal on which compilers agree.
    if (is_doubtful_char(text[0]) || text[0] == '"' || text[0] == '\'' ||
        text.starts_with("//"sv) || text.starts_with("/*"sv) || text.starts_with("??"sv))
      is_sound_ = false;
    return punctuator_size(text);
  }

  /// Of the rest of the line, from an apostrophe that no compiler takes in code: it is then in a
  /// branch that is skipped. Otherwise 0.
  [[nodiscard]] std::size_t prose_size(std::string_view text) const {
    if (text[0] != '\'' || at_ < 2) return 0;
    const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
    const std::string_view rest = text.substr(0, text.find_first_of("\r\n"));
    const auto is_in_rest = [&](std::string_view part) { return base::contains(rest, part); };
    // Not after a prefix such as "u".
    const bool is_prose = is_letter(text_[at_ - 1]) && is_identifier_char(text_[at_ - 2]) &&
                          !is_in_rest("#") && std::ranges::none_of(kLayoutWords, is_in_rest);
    return is_prose ? rest.size() : 0;
  }

  /// One after a blank, or anywhere but in the tokens of a directive.
  [[nodiscard]] bool has_odd_splice() const {
    const Spliced* spliced = source_.spliced();
    const Outline& outline = source_.outline();
    if (spliced == nullptr) return false;
    return spliced->has_blanks || std::ranges::any_of(spliced->joins, [&](const auto& join) {
             const std::size_t at = join.first;
             const auto directive =
                 std::ranges::lower_bound(outline.directives, at, {}, &Directive::end);
             const Outline::Inert* inert = outline.inert_at(at);
             return directive == outline.directives.end() || at < directive->begin ||
                    (inert != nullptr && inert->is_comment && at + 1 == inert->end);
           });
  }

  const SourceText& source_;
  std::string_view text_;
  std::vector<Outline::Inert>::const_iterator inert_;
  std::size_t at_ = 0;
  bool follows_gap_ = false;
  bool is_sound_ = true;
  TextTokens result_;
};

}  // namespace

std::optional<TextTokens> tokens_in(const SourceText& text) {
  if (!text.is_clear() || text.text().find('\0') != std::string_view::npos) return std::nullopt;
  return Tokenizer(text).run();
}

}  // namespace clkiln::scan
