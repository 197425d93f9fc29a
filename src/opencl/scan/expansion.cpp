#include "opencl/scan/expansion.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

namespace clkiln::scan {
namespace {

struct Unsure : base::Error {
  Unsure() : Error("the expansion is not certain") {}
};

void be_sure(bool holds) {
  if (!holds) throw Unsure();
}

struct Definition {
  bool is_function = false;
  bool is_variadic = false;
  std::map<std::string, std::size_t> parameters;
  Tokens body;
};

Definition parse_definition(Tokens tokens) {
  Definition parsed;
  parsed.is_function = !tokens.empty() && tokens[0].text == "(" && !tokens[0].follows_space;
  std::size_t at = 0;
  if (parsed.is_function) {
    const auto next = [&]() -> const Token& {
      be_sure(++at < tokens.size());
      return tokens[at];
    };
    while (tokens[at].text != ")" && next().text != ")") {
      parsed.is_variadic = tokens[at].text == "...";
      be_sure(parsed.is_variadic || tokens[at].kind == Token::Kind::kName);
      parsed.parameters.emplace(parsed.is_variadic ? "__VA_ARGS__" : tokens[at].text,
                                parsed.parameters.size());
      be_sure(is_one_of(next().text, {",", ")"}));
    }
    ++at;
  }
  tokens.erase(tokens.begin(), tokens.begin() + at);
  parsed.body = std::move(tokens);
  return parsed;
}

/// Follows the C standard where it is exact. It is unsure of the rest: a macro that meets itself,
/// `defined` in a macro, and the spaces that an empty expansion leaves.
// NOLINTBEGIN(misc-no-recursion): arguments nest kDeepest levels at most.
class Expander {
 public:
  enum class Purpose { kCondition, kFileName };

  Expander(const Macros& macros, Budget& budget, Purpose purpose)
      : macros_(macros), budget_(budget), purpose_(purpose) {}

  /// Hands `take` the outcome of each choice. Returns whether it was sure of all.
  template <class Take>
  bool each(std::string_view text, Take take) try {
    const Tokens line = read(text);
    do {
      chosen_.clear();
      origins_.clear();
      lost_tokens_ = false;
      take(expand(line, 0));
    } while (choose_next());
    return true;
  } catch (const Unsure&) {
    return false;
  }

  /// The tokens as they are written, with one space wherever there was any.
  [[nodiscard]] std::string spell(const Tokens& tokens, bool in_string) const {
    be_sure(!lost_tokens_);
    std::string text;
    for (const Token& token : tokens) {
      be_sure(token.kind < Kind::kUnknown);
      if (token.follows_space && !text.empty()) text += ' ';
      for (const char c : token.text) {
        if (in_string && token.kind == Kind::kLiteral && (c == '"' || c == '\\')) text += '\\';
        text += c;
      }
    }
    return text;
  }

 private:
  using Kind = Token::Kind;
  static constexpr int kDeepest = 64;
  static constexpr std::size_t kMostSteps = std::size_t{1} << 18;

  struct Choice {
    std::size_t taken = 0;
    std::size_t count = 0;
  };

  struct Origin {
    std::string macro;
    int outer = -1;
  };

  Tokens expand(const Tokens& input, int depth) {
    be_sure(depth < kDeepest);
    Tokens waiting(input.rbegin(), input.rend());  // The next one is last.
    Tokens output;
    while (!waiting.empty()) {
      Token token = take_next(waiting);
      if (token.text == "defined" && purpose_ == Purpose::kCondition) {
        be_sure(depth == 0 && token.origin == -1);
        token = answer_defined(waiting);
      } else if (token.kind == Kind::kName && replace(token, waiting, depth)) {
        continue;
      }
      output.push_back(std::move(token));
    }
    return output;
  }

  Token answer_defined(Tokens& waiting) {
    Token name = take_next(waiting);
    if (name.text == "(") {
      name = take_next(waiting);
      be_sure(take_next(waiting).text == ")");
    }
    be_sure(name.kind == Kind::kName);
    const Truth truth = macros_.find(name.text).is_defined();
    if (truth == Truth::kUnknown) return {Kind::kUnknown};
    return {Kind::kNumber, truth == Truth::kTrue ? "1" : "0"};
  }

  /// If the name is a macro's here, puts its replacement before the waiting tokens.
  bool replace(Token& name, Tokens& waiting, int depth) {
    const std::optional<std::string_view> text = choose_definition(name);
    if (!text) return false;
    for (int origin = name.origin; origin != -1; origin = origins_[origin].outer) {
      spend(1 + name.text.size() / 16);
      be_sure(origins_[origin].macro != name.text);
    }
    const Definition definition = parse_definition(read(*text));
    if (definition.is_function && (waiting.empty() || waiting.back().text != "(")) return false;
    const std::vector<Tokens> arguments =
        definition.is_function ? take_arguments(definition, waiting) : std::vector<Tokens>();
    Tokens replacement = substitute(definition, arguments, depth);
    lost_tokens_ = lost_tokens_ || replacement.empty();
    if (!replacement.empty()) replacement[0].follows_space = name.follows_space;
    for (Token& token : replacement) token.origin = static_cast<int>(origins_.size());
    origins_.push_back({name.text, name.origin});
    std::move(replacement.rbegin(), replacement.rend(), std::back_inserter(waiting));
    return true;
  }

  /// Nothing if the program does not define the name. It may then have become an unknown value.
  std::optional<std::string_view> choose_definition(Token& name) {
    const Meanings& meanings = macros_.find(name.text);
    be_sure(!meanings.has_more);
    if (purpose_ == Purpose::kFileName && meanings.may_be_drivers) {
      spend(256);
      be_sure(!may_be_driver_macro(name.text));
    }
    const std::size_t own = meanings.definitions.size();
    const bool may_be_other = meanings.may_be_undefined || meanings.may_be_drivers;
    const std::size_t choice = choose(name.text, own + (may_be_other ? 1 : 0));
    if (choice < own) return meanings.definitions[choice];
    if (purpose_ == Purpose::kCondition && meanings.may_be_drivers) name.kind = Kind::kUnknown;
    return std::nullopt;
  }

  std::vector<Tokens> take_arguments(const Definition& definition, Tokens& waiting) {
    const std::size_t count = definition.parameters.size();
    std::vector<Tokens> arguments(1);
    waiting.pop_back();
    for (int open = 0;;) {
      Token token = take_next(waiting);
      if (open == 0 && token.text == ")") break;
      if (open == 0 && token.text == "," &&
          !(definition.is_variadic && arguments.size() == count)) {
        arguments.emplace_back();
        continue;
      }
      if (token.text == "(") ++open;
      if (token.text == ")") --open;
      arguments.back().push_back(std::move(token));
    }
    if (definition.is_variadic && arguments.size() + 1 == count) arguments.emplace_back();
    be_sure(arguments.size() == count || (count == 0 && arguments[0].empty()));
    return arguments;
  }

  Tokens substitute(const Definition& definition, const std::vector<Tokens>& arguments, int depth) {
    const Tokens& body = definition.body;
    const auto argument_at = [&](std::size_t at) {
      const auto& names = definition.parameters;
      const auto found = at < body.size() ? names.find(body[at].text) : names.end();
      return found == names.end() ? nullptr : &arguments[found->second];
    };
    const auto is_paste = [&](std::size_t at) { return at < body.size() && body[at].text == "##"; };
    Tokens result;
    std::size_t operand = 0;  // Where in `result` the left operand of a paste begins.
    for (std::size_t at = 0; at < body.size(); ++at) {
      if (is_paste(at)) continue;
      const bool is_pasted = at > 0 && is_paste(at - 1);
      const bool follows_space = body[at].follows_space;
      Tokens piece{body[at]};
      if (definition.is_function && body[at].text == "#") {
        piece = {stringify(argument_at(++at))};
      } else if (const Tokens* argument = argument_at(at)) {
        piece = is_pasted || is_paste(at + 1) ? *argument : expand(*argument, depth + 1);
      }
      if (!is_pasted) operand = result.size();
      append(result, std::move(piece), follows_space, result.size() > operand);
    }
    return result;
  }

  Token stringify(const Tokens* argument) const {
    be_sure(argument != nullptr);
    return {Kind::kLiteral, '"' + spell(*argument, true) + '"'};
  }

  void append(Tokens& result, Tokens piece, bool follows_space, bool pastes) {
    be_sure(!pastes || result.back().text != ",");  // An extension may take that comma away.
    lost_tokens_ = lost_tokens_ || piece.empty();
    if (piece.empty()) return;
    for (const Token& token : piece) spend(4 + token.text.size());
    piece[0].follows_space = follows_space;
    if (pastes) {
      be_sure(result.back().kind < Kind::kUnknown && piece[0].kind < Kind::kUnknown);
      const Tokens pasted = read(result.back().text + piece[0].text);
      be_sure(pasted.size() == 1);
      piece[0] = {pasted[0].kind, pasted[0].text, result.back().follows_space};
      result.pop_back();
    }
    std::ranges::move(piece, std::back_inserter(result));
  }

  /// A name means the same all through one directive.
  std::size_t choose(const std::string& name, std::size_t count) {
    if (count < 2) return 0;
    const std::size_t index = chosen_.try_emplace(name, chosen_.size()).first->second;
    if (index == choices_.size()) choices_.push_back({0, count});
    return choices_[index].taken;
  }

  /// Counts up like an odometer. The choices after the one that turns are made anew.
  bool choose_next() {
    while (!choices_.empty() && ++choices_.back().taken == choices_.back().count)
      choices_.pop_back();
    return !choices_.empty();
  }

  Tokens read(std::string_view text) {
    spend(text.size());
    Tokens tokens = tokens_of(text);
    be_sure(tokens.empty() || tokens.back().kind != Kind::kDoubtful);
    return tokens;
  }

  Token take_next(Tokens& waiting) {
    be_sure(!waiting.empty());
    Token token = std::move(waiting.back());
    waiting.pop_back();
    spend(4 + token.text.size());
    return token;
  }

  void spend(std::size_t steps) {
    be_sure((spent_ += steps) <= kMostSteps);
    budget_.spend(steps);
  }

  const Macros& macros_;
  Budget& budget_;
  Purpose purpose_;
  std::vector<Choice> choices_;
  std::map<std::string, std::size_t> chosen_;
  std::vector<Origin> origins_;
  bool lost_tokens_ = false;
  std::size_t spent_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::optional<std::vector<Tokens>> expand_condition(std::string_view text, const Macros& macros,
                                                    Budget& budget) {
  std::vector<Tokens> all;
  Expander expander(macros, budget, Expander::Purpose::kCondition);
  if (!expander.each(text, [&](Tokens tokens) { all.push_back(std::move(tokens)); })) return {};
  return all;
}

std::optional<std::vector<std::string>> expand_file_name(std::string_view text,
                                                         const Macros& macros, Budget& budget) {
  std::vector<std::string> names;
  Expander expander(macros, budget, Expander::Purpose::kFileName);
  const auto take = [&](const Tokens& tokens) {
    if (tokens.empty()) return;
    std::string name = tokens[0].text;
    if (name.starts_with('<')) {
      name = expander.spell(tokens, false);
      be_sure(name.find('>') == name.size() - 1);
    } else if (tokens[0].kind != Token::Kind::kLiteral || name[0] != '"') {
      return;
    }
    be_sure(name.find('\0') == std::string::npos);
    if (name.size() > 2) names.push_back(std::move(name));
  };
  if (!expander.each(text, take)) return {};
  return names;
}

}  // namespace clkiln::scan
