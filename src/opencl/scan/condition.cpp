#include "opencl/scan/expansion.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>

#include "base/text.hpp"
#include "opencl/scan/lexing.hpp"

namespace clkiln::scan {
namespace {

/// Compilers calculate with 64 bits or with 128, so a number is known only if it is small, and if
/// it is negative only if it is surely signed.
struct Value {
  std::optional<std::int64_t> number;
  bool may_be_unsigned = true;

  [[nodiscard]] Truth truth() const {
    if (number) return *number != 0 ? Truth::kTrue : Truth::kFalse;
    return Truth::kUnknown;
  }
};

Value value_of(std::optional<std::int64_t> number, bool may_be_unsigned) {
  constexpr std::int64_t kLargest = 0x7fff'ffff;
  const bool is_known =
      number && *number <= kLargest && *number >= (may_be_unsigned ? 0 : -kLargest);
  return is_known ? Value{number, may_be_unsigned} : Value{};
}

Truth truth_of(bool holds) {
  return holds ? Truth::kTrue : Truth::kFalse;
}

Truth opposite(Truth truth) {
  return truth == Truth::kUnknown ? truth : truth_of(truth == Truth::kFalse);
}

Value value_of(Truth truth) {
  return truth == Truth::kUnknown ? Value{{}, false} : Value{truth == Truth::kTrue ? 1 : 0, false};
}

Value number_in(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const int base = text[0] == '0' ? 8 : 10;
  std::int64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto read =
      std::from_chars(text.data() + (is_hex ? 2 : 0), end, number, is_hex ? 16 : base);
  const std::string_view suffix(read.ptr, end);
  if (read.ec != std::errc() || suffix.find_first_not_of("uUlL") != std::string_view::npos)
    return {};
  return value_of(number, suffix.find_first_of("uU") != std::string_view::npos);
}

std::optional<bool> compare(std::string_view sign, std::int64_t a, std::int64_t b) {
  if (sign == "==") return a == b;
  if (sign == "!=") return a != b;
  if (sign == "<") return a < b;
  if (sign == ">") return a > b;
  if (sign == "<=") return a <= b;
  if (sign == ">=") return a >= b;
  return std::nullopt;
}

std::optional<std::int64_t> calculate(std::string_view sign, std::int64_t a, std::int64_t b) {
  if (sign == "+") return a + b;
  if (sign == "-") return a - b;
  if (sign == "*") return a * b;
  if (sign == "&") return a & b;
  if (sign == "|") return a | b;
  if (sign == "^") return a ^ b;
  if (sign == "/" && b != 0) return a / b;
  if (sign == "%" && b != 0) return a % b;
  if (a < 0 || b < 0 || b > 31) return std::nullopt;
  if (sign == "<<") return a << b;
  if (sign == ">>") return a >> b;
  return std::nullopt;
}

Value combine(std::string_view sign, const Value& left, const Value& right) {
  if (sign == "&&" || sign == "||") {
    const Truth decisive = truth_of(sign == "||");
    if (left.truth() == decisive || right.truth() == decisive) return value_of(decisive);
    return value_of(left.truth() == right.truth() ? left.truth() : Truth::kUnknown);
  }
  if (!left.number || !right.number) return {};
  const bool may_be_unsigned = left.may_be_unsigned || right.may_be_unsigned;
  if (may_be_unsigned && (*left.number < 0 || *right.number < 0)) return {};
  if (const auto holds = compare(sign, *left.number, *right.number))
    return value_of(truth_of(*holds));
  return value_of(calculate(sign, *left.number, *right.number), may_be_unsigned);
}

/// From 1 for the loosest; 0 for a token that is no binary operator.
int precedence_of(std::string_view sign) {
  using Level = std::pair<std::string_view, int>;
  static constexpr std::array<Level, 18> kLevels = {{{"||", 1},
                                                     {"&&", 2},
                                                     {"|", 3},
                                                     {"^", 4},
                                                     {"&", 5},
                                                     {"==", 6},
                                                     {"!=", 6},
                                                     {"<", 7},
                                                     {">", 7},
                                                     {"<=", 7},
                                                     {">=", 7},
                                                     {"<<", 8},
                                                     {">>", 8},
                                                     {"+", 9},
                                                     {"-", 9},
                                                     {"*", 10},
                                                     {"/", 10},
                                                     {"%", 10}}};
  for (const auto& [known, level] : kLevels) {
    if (sign.starts_with(known[0]) && sign == known) return level;
  }
  return 0;
}

// NOLINTBEGIN(misc-no-recursion): kDeepest bounds it.
/// Takes a driver's macro, with any arguments, for one operand.
class ConditionParser {
 public:
  explicit ConditionParser(const Tokens& tokens) : tokens_(tokens) {}

  Truth run() {
    const Truth truth = expression(0).truth();
    return failed_ || at_ != tokens_.size() ? Truth::kUnknown : truth;
  }

 private:
  static constexpr int kDeepest = 100;

  Value expression(int depth) {
    const Value first = binary(1, depth);
    if (!accept("?")) return first;
    const Value yes = expression(depth + 1);
    expect(":");
    const Value no = expression(depth + 1);
    if (first.truth() == Truth::kUnknown) return {};
    return value_of((first.truth() == Truth::kTrue ? yes : no).number,
                    yes.may_be_unsigned || no.may_be_unsigned);
  }

  Value binary(int loosest, int depth) {
    Value left = operand(depth);
    while (at_ < tokens_.size() && precedence_of(tokens_[at_].text) >= loosest) {
      const std::string_view sign = tokens_[at_++].text;
      left = combine(sign, left, binary(precedence_of(sign) + 1, depth + 1));
    }
    return left;
  }

  Value operand(int depth) {
    if (at_ == tokens_.size() || depth > kDeepest) return fail();
    const Token& token = tokens_[at_++];
    if (token.kind == Token::Kind::kNumber) return number_in(token.text);
    if (token.kind != Token::Kind::kOther) return named_operand(token);
    if (token.text == "(") {
      const Value inner = expression(depth + 1);
      expect(")");
      return inner;
    }
    const Value value = operand(depth + 1);
    if (token.text == "!") return value_of(opposite(value.truth()));
    if (token.text == "~") return combine("-", {-1, false}, value);
    return is_one_of(token.text, {"+", "-"}) ? combine(token.text, {0, false}, value) : fail();
  }

  Value named_operand(const Token& token) {
    if (token.kind == Token::Kind::kName) {
      // These are keywords in some dialects.
      return is_one_of(token.text, {"true", "not", "compl"}) ? fail() : Value{0, false};
    }
    for (int open = accept("(") ? 1 : 0; open > 0; ++at_) {
      if (at_ == tokens_.size()) return fail();
      if (tokens_[at_].text == "(") ++open;
      if (tokens_[at_].text == ")") --open;
    }
    return {};
  }

  bool accept(std::string_view text) {
    if (at_ == tokens_.size() || tokens_[at_].text != text) return false;
    ++at_;
    return true;
  }

  void expect(std::string_view text) {
    if (!accept(text)) fail();
  }

  Value fail() {
    failed_ = true;
    at_ = tokens_.size();
    return {};
  }

  const Tokens& tokens_;
  std::size_t at_ = 0;
  bool failed_ = false;
};
// NOLINTEND(misc-no-recursion)

/// For `defined X` and `!defined(X)`; otherwise a condition with no name.
Condition question_in(std::string_view text) {
  constexpr std::size_t kLongest = 1024;
  if (text.size() > kLongest || !base::contains(text, "defined")) return {};
  Tokens tokens = tokens_of(text);
  const bool is_negated = !tokens.empty() && tokens[0].text == "!";
  if (is_negated) tokens.erase(tokens.begin());
  const bool is_enclosed = tokens.size() == 4 && tokens[1].text == "(" && tokens[3].text == ")";
  if ((tokens.size() != 2 && !is_enclosed) || tokens[0].text != "defined") return {};
  const Token& name = tokens[is_enclosed ? 2 : 1];
  return {.name = name.kind == Token::Kind::kName ? name.text : "",
          .holds_if_defined = !is_negated};
}

Truth truth_of_expression(std::string_view text, const Macros& macros, Budget& budget) {
  std::optional<Truth> agreed;
  for (const Tokens& tokens :
       expand_condition(text, macros, budget).value_or(std::vector<Tokens>())) {
    const Truth truth = ConditionParser(tokens).run();
    agreed = agreed.value_or(truth) == truth ? truth : Truth::kUnknown;
  }
  return agreed.value_or(Truth::kUnknown);
}

}  // namespace

Condition evaluate(const Directive& directive, const Macros& macros, Budget& budget) {
  using Kind = Directive::Kind;
  if (directive.kind == Kind::kElse) return {Truth::kTrue};
  Condition condition = directive.kind == Kind::kIfdef || directive.kind == Kind::kIfndef
                            ? Condition{.name = std::string(first_word(directive.operand)),
                                        .holds_if_defined = directive.kind == Kind::kIfdef}
                            : question_in(directive.operand);
  if (condition.name.empty()) return {truth_of_expression(directive.operand, macros, budget)};
  budget.spend(condition.name.size());
  const Truth is_defined = macros.find(condition.name).is_defined();
  condition.truth = condition.holds_if_defined ? is_defined : opposite(is_defined);
  return condition;
}

}  // namespace clkiln::scan
