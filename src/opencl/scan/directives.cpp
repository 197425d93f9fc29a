// The search starts at every "#", wherever it stands, so no mistake about comments can lose a name.
#include "opencl/scan/directives.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/key/bypass.hpp"

namespace clkiln::scan {
namespace {

constexpr std::size_t kBlock = 512;
using Flags = std::array<char, kBlock>;

/// 1 at each place of the text's first block where a mark or a paste may start. The loop has a
/// fixed length and no branch, so that the compiler tests many places at once.
Flags possible_starts(std::string_view text) {
  std::string padded;
  if (text.size() <= kBlock) text = padded.assign(text).append(kBlock + 1 - text.size(), '\0');
  const char* __restrict const block = text.data();
  Flags flags;  // NOLINT(cppcoreguidelines-pro-type-member-init): that would take as long again.
  for (std::size_t i = 0; i < kBlock; ++i) {
    const auto is = [&](char c) { return static_cast<int>(block[i] == c); };
    const auto before = [&](char c) { return static_cast<int>(block[i + 1] == c); };
    flags[i] = static_cast<char>((is('#') & ~before('d')) | (is('%') & before(':')) |
                                 (is('_') & before('_')) | (is('.') & (before('i') | before('I'))));
  }
  return flags;
}

class MarkFinder {
 public:
  explicit MarkFinder(std::string_view text) : text_(text) {}

  std::vector<Mark> run() {
    for (std::size_t start = 0; start < text_.size(); start += kBlock) {
      const Flags flags = possible_starts(text_.substr(start));
      const std::string_view all(flags.data(), flags.size());
      for (std::size_t at = 0; (at = all.find('\1', at)) != kNone; ++at) examine(start + at);
    }
    // This order of the names is in keys.
    std::ranges::stable_sort(marks_, {}, [&](const Mark& mark) {
      return std::string_view("#%_.").find(text_[mark.at]);
    });
    return std::move(marks_);
  }

  [[nodiscard]] bool met_paste() const { return met_paste_; }

 private:
  using Kind = Mark::Kind;
  static constexpr std::size_t kNone = std::string_view::npos;
  static constexpr std::size_t kLongestName = 4096;

  void examine(std::size_t at) {
    met_paste_ = met_paste_ || text_.substr(at, 2) == "##" || text_.substr(at, 4) == "%:%:";
    if (text_[at] == '#') directive(at, at + 1);
    if (text_[at] == '%') directive(at, at + 2);
    if (text_[at] == '_' && (at == 0 || !is_identifier_char(text_[at - 1]))) reserved_word(at);
    if (text_[at] == '.') assembler_directive(at);
  }

  void directive(std::size_t hash, std::size_t after) {
    // As most are: #if, #else, #endif and their like.
    if (is_one_of(text_.substr(after, 2), {"if", "el", "en"})) return;
    const std::size_t start = skip_blanks(after);
    const std::string_view word = word_at(start);
    if (is_one_of(word, {"include", "include_next", "import", "embed", "__include_macros"})) {
      header_name(Kind::kInclude, hash, skip_blanks(start + word.size()));
    } else if (word == "pragma") {
      const std::size_t family = skip_blanks(start + word.size());
      const std::string_view pragma = word_at(skip_blanks(family + word_at(family).size()));
      if (is_one_of(pragma, {"dependency", "module"})) add(Kind::kOpaque, hash);
    }
  }

  /// Inline assembly reads files too. The assembler takes its directives in any letter case.
  void assembler_directive(std::size_t dot) {
    const std::string word = base::lower(word_at(dot + 1));
    // "include" is also an ordinary name for a member, but no escaped quote follows a member.
    if (word == "incbin" ||
        (word == "include" && text_.substr(skip_blanks(dot + 1 + word.size()), 1) == "\\")) {
      add(Kind::kAssembly, dot);
    }
  }

  void reserved_word(std::size_t at) {
    const std::string_view word = word_at(at);
    const auto known = std::ranges::find(kReservedWords, word, &ReservedWord::name);
    if (known == kReservedWords.end()) return;
    if (known->kind == Kind::kProbe) return has_include(at, skip_blanks(at + word.size()));
    marks_.push_back({known->kind, at, word});
  }

  void has_include(std::size_t at, std::size_t after) {
    // These ask whether the operator exists, or stand in for it.
    const std::string_view before = line_before(at);
    const std::string_view head = before.substr(0, before.find_last_not_of(" \t(") + 1);
    const auto last_word = std::find_if_not(head.rbegin(), head.rend(), is_identifier_char).base();
    if (is_one_of({last_word, head.end()}, {"defined", "ifdef", "ifndef", "define", "undef"}))
      return;

    if (text_.substr(after, 1) != "(") return add(Kind::kOpaque, at);
    const std::size_t operand = skip_blanks(after + 1);
    // In a macro's body, the words between angle brackets are expanded.
    const bool may_be_in_macro = base::contains(before, "define ") ||
                                 base::contains(before, "-D") || !base::contains(before, "if") ||
                                 base::contains(before, "*/") || base::contains(before, "define\t");
    if (may_be_in_macro && text_.substr(operand, 1) == "<") add(Kind::kOpaque, at);
    header_name(Kind::kProbe, at, operand);
  }

  void header_name(Kind kind, std::size_t start, std::size_t at) {
    const std::string_view rest = text_.substr(at, kLongestName);
    if (!rest.starts_with('"') && !rest.starts_with('<')) {
      return add(kind == Kind::kInclude ? Kind::kComputed : Kind::kOpaque, start);
    }
    const char closer = rest[0] == '"' ? '"' : '>';
    const std::size_t end = rest.find_first_of(std::string{closer, '\n', '\r', '\0'}, 1);
    spend(std::min(end, rest.size()));
    // Compilers differ on whether a backslash escapes the closer.
    if (end == kNone || rest[end] != closer || rest[end - 1] == '\\')
      return add(Kind::kOpaque, start);
    if (end > 1) marks_.push_back({kind, start, rest.substr(0, end + 1)});
  }

  void add(Kind kind, std::size_t at) { marks_.push_back({kind, at, line_from(at)}); }

  /// Past comments and all that Clang takes for white space within a line.
  std::size_t skip_blanks(std::size_t at) {
    const std::size_t start = at;
    while (at < text_.size()) {
      const auto c = static_cast<unsigned char>(text_[at]);
      const std::string_view two = text_.substr(at, 2);
      if ((c <= ' ' && !is_line_end(text_[at])) || c >= 0x80) {
        ++at;
      } else if (two == "/*") {
        at = std::min(text_.find("*/", at + 2), text_.size()) + 2;
      } else if (two == "\\u" || two == "\\U") {
        at += two == "\\u" ? 6 : 10;
      } else {
        break;
      }
    }
    spend(at - start);
    return std::min(at, text_.size());
  }

  std::string_view word_at(std::size_t at) {
    const std::string_view rest = text_.substr(at);
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_identifier_char));
    spend(word.size());
    return word;
  }

  std::string_view line_before(std::size_t at) {
    const std::size_t start = text_.find_last_of("\r\n", at) + 1;
    spend(at - start);
    return text_.substr(start, at - start);
  }

  [[nodiscard]] std::string_view line_from(std::size_t at) const {
    constexpr std::size_t kShown = 60;
    const std::string_view line = text_.substr(at, kShown);
    return line.substr(0, line.find_first_of("\r\n"));
  }

  /// Keeps the work in proportion to the text, whatever the text is.
  void spend(std::size_t steps) {
    spent_ += steps;
    if (spent_ > 32 * text_.size() + (1U << 20U)) {
      throw key::Bypass(key::Reason::kTooLarge, "the directives are too tangled to follow");
    }
  }

  std::string_view text_;
  std::vector<Mark> marks_;
  bool met_paste_ = false;
  std::size_t spent_ = 0;
};

bool are_unconditional_includes(const std::vector<Mark>& marks, const Outline& outline) {
  using enum Directive::Kind;
  auto mark = marks.begin();
  int depth = 0;
  for (const Directive& directive : outline.directives) {
    if (directive.kind < kElif) ++depth;
    if (directive.kind == kEndif) --depth;
    const bool counts = directive.kind == kInclude && depth == 0 && mark != marks.end();
    if (counts && mark->at == directive.begin && mark->kind == Mark::Kind::kInclude) ++mark;
  }
  return mark == marks.end();
}

}  // namespace

void Findings::add(const Mark& mark) {
  using Kind = Mark::Kind;
  uses_paths = uses_paths || mark.kind == Kind::kPath;
  if (time_macro.empty() && mark.kind == Kind::kTime) time_macro = mark.text;
  const bool is_unnamed =
      mark.kind == Kind::kComputed || mark.kind == Kind::kOpaque || mark.kind == Kind::kAssembly;
  if (unnamed_file.empty() && is_unnamed) unnamed_file = mark.text;
}

void Findings::add(const Findings& other) {
  uses_paths = uses_paths || other.uses_paths;
  if (time_macro.empty()) time_macro = other.time_macro;
  if (unnamed_file.empty()) unnamed_file = other.unnamed_file;
}

SourceText::SourceText(std::string_view text) : SourceText(text, AsItStands{}) {
  // Whether trigraphs count depends on the driver and the dialect, so both readings do.
  if (!base::contains(text, "??")) return;
  const std::string replaced = replace_trigraphs(text);
  if (replaced.size() == text.size()) return;
  const SourceText other(replaced, AsItStands{});
  is_clear_ = other.names_ == names_ && other.marks_.size() == marks_.size();
  names_.insert(names_.end(), other.names_.begin(), other.names_.end());
  findings_.add(other.findings_);
  has_paste_ = has_paste_ || other.has_paste_;
}

SourceText::SourceText(std::string_view text, AsItStands /*unused*/)
    : spliced_(splice_lines(text)), text_(spliced_ ? std::string_view(spliced_->text) : text) {
  using Kind = Mark::Kind;
  MarkFinder finder(text_);
  const std::vector<Mark> all = finder.run();
  has_paste_ = finder.met_paste();
  if (all.empty()) return;
  // Includes usually come first. If not, the work is not done twice.
  const std::size_t last = std::ranges::max(all, {}, &Mark::at).at;
  std::optional<Outline> head;
  const Outline& around = last < size() / 2 ? head.emplace(outline_up_to(text_, last)) : outline();
  for (const Mark& mark : all) {
    const Outline::Inert* inert = around.inert_at(mark.at);
    // Assembly is written in strings.
    const bool is_code = inert == nullptr || (mark.kind == Kind::kAssembly && !inert->is_comment);
    if (is_code) marks_.push_back(mark);
    if (is_code || mark.kind == Kind::kPath || mark.kind == Kind::kProbe) findings_.add(mark);
    if (mark.kind == Kind::kInclude || mark.kind == Kind::kProbe) names_.emplace_back(mark.name());
  }
  std::ranges::stable_sort(marks_, {}, &Mark::at);
  is_plain_ = names_.size() == marks_.size() && !findings_.uses_paths &&
              are_unconditional_includes(marks_, around);
}

const Outline& SourceText::outline() const {
  if (!outline_) outline_ = outline_of(text_);
  return *outline_;
}

std::vector<std::size_t> SourceText::include_positions() const {
  std::vector<std::size_t> positions;
  for (const Mark& mark : marks_) {
    if (mark.kind != Mark::Kind::kInclude ||
        !std::ranges::binary_search(outline().directives, mark.at, {}, &Directive::begin)) {
      continue;
    }
    const std::size_t name = mark.name().data() - text_.data();
    positions.push_back(spliced_ ? spliced_->position_in_original(name) : name);
  }
  return positions;
}

bool stands_alone(std::string_view text) {
  const SourceText source(text);
  return source.names().empty() && source.findings().time_macro.empty() &&
         source.findings().unnamed_file.empty();
}

}  // namespace clkiln::scan
