#include "nvrtc/build/mentions.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <span>
#include <string>

#include "base/text.hpp"

namespace clkiln::nvrtc {
namespace {

constexpr auto kTimeWords =
    std::to_array<std::string_view>({"__DATE__", "__TIME__", "__TIMESTAMP__"});
constexpr auto kPathWords = std::to_array<std::string_view>(
    {"__FILE__", "__BASE_FILE__", "__FILE_NAME__", "__builtin_FILE", "__builtin_source_location",
     "_CCCL_BUILTIN_FILE", "file_name"});

/// These only print an argument. After the first four come those of CUB, libcu++ and mdspan.
constexpr auto kPrinters = std::to_array<std::string_view>(
    {"printf", "fprintf", "__assert_fail", "__assertfail", "CUB_NS_QUALIFIER::Debug", "cub::Debug",
     "::_CUDA_VSTD::__libcpp_verbose_abort", "_CUDA_VSTD::__libcpp_debug_info",
     "MDSPAN_IMPL_STANDARD_NAMESPACE::detail::precondition", "_CCCL_HAS_BUILTIN"});

/// A message for the log, and libcu++'s source_location, whose users mention `file_name`.
constexpr auto kHarmlessPhrases = std::to_array<std::string_view>(
    {"_CCCL_PRAGMA(message(__FILE__", "__pragma(message(__FILE__",
     "define _CCCL_BUILTIN_FILE() __FILE__", "define _CCCL_BUILTIN_FILE() __builtin_FILE",
     "= _CCCL_BUILTIN_FILE(),", "const char* file_name() const noexcept", "  __loc.file_name(),"});

/// Bounds each look around a word, so that one long line takes no quadratic time.
constexpr std::size_t kNear = 512;

bool is_word_part(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

/// A word in a text.
struct Mention {
  std::string_view text;
  std::size_t start;
  std::size_t end;

  [[nodiscard]] std::string_view before() const {
    return text.substr(start - std::min(start, kNear), std::min(start, kNear));
  }

  /// Only where that is sure with no lexing: the slashes may lie in another comment or a raw
  /// string.
  [[nodiscard]] bool is_in_comment() const {
    const std::size_t line_end = before().find_last_of("\r\n");
    if (line_end == std::string_view::npos && start > kNear) return false;
    const std::string_view line = base::trim(before().substr(line_end + 1));
    return line.starts_with("//") && !base::contains(line, "*/") && !base::contains(line, "\"");
  }

  [[nodiscard]] bool is_inside(std::string_view phrase) const {
    const std::size_t first = end - std::min(end, phrase.size());
    return base::contains(text.substr(first, start + phrase.size() - first), phrase);
  }

  /// The function of which it is a whole argument; empty if there is none.
  [[nodiscard]] std::string_view callee() const {
    std::string_view head = base::trim(before());
    const std::string_view tail = base::trim(text.substr(end, kNear));
    if (!(head.ends_with(',') || head.ends_with('(')) ||
        !(tail.starts_with(',') || tail.starts_with(')')))
      return {};
    for (int depth = 1; depth > 0; head.remove_suffix(1)) {
      if (head.empty() || head.back() == '{' || head.back() == '[') return {};
      depth += head.back() == ')' ? 1 : head.back() == '(' ? -1 : 0;
    }
    head = base::trim(head);
    std::size_t first = head.size();
    while (first > 0 && (is_word_part(head[first - 1]) || head[first - 1] == ':')) --first;
    return head.substr(first);
  }
};

bool has_mention(std::string_view text, std::string_view word, auto is_wanted) {
  for (std::size_t at = text.find(word); at != std::string_view::npos;
       at = text.find(word, at + word.size())) {
    const Mention mention{text, at, at + word.size()};
    const bool is_whole = (at == 0 || !is_word_part(text[at - 1])) &&
                          (mention.end == text.size() || !is_word_part(text[mention.end]));
    if (is_whole && !mention.is_in_comment() && is_wanted(mention)) return true;
  }
  return false;
}

bool may_compute(const Mention& mention) {
  return std::ranges::count(kPrinters, mention.callee()) == 0 &&
         std::ranges::none_of(kHarmlessPhrases,
                              [&](std::string_view phrase) { return mention.is_inside(phrase); });
}

void add_mentions(std::string_view text, Mentions& mentions) {
  for (const std::string_view word : kTimeWords) {
    if (has_mention(text, word, [](const Mention&) { return true; })) mentions.time_macro = word;
  }
  const auto is_computed = [](const Mention& mention) {
    const std::string_view name = base::trim(mention.text.substr(mention.end, kNear));
    return base::trim(mention.before()).ends_with('#') && !name.empty() &&
           is_word_part(name.front());
  };
  mentions.has_computed_include =
      mentions.has_computed_include || has_mention(text, "include", is_computed);
  const auto is_defined = [](const Mention& mention) {
    // As an option, it comes with and without its "-D".
    return mention.start == 0 || base::trim(mention.before()).ends_with("define");
  };
  bool& computes = mentions.computes_with_path;
  for (const std::string_view word : std::span(kPrinters).first(4))
    computes = computes || has_mention(text, word, is_defined);
  for (const std::string_view word : kPathWords)
    computes = computes || has_mention(text, word, may_compute);
}

/// Words from which ## could make the name of a macro such as __FILE__.
using Pieces = std::set<std::string, std::less<>>;
/// Most programs have enough words of one letter to spell some name by chance.
constexpr std::size_t kShortestPiece = 2;

Pieces pieces_in(std::string_view text) {
  Pieces pieces;
  for (std::size_t start = 0, end = 0; start < text.size(); start = ++end) {
    bool has_lower_case = false;
    for (; end < text.size() && is_word_part(text[end]); ++end)
      has_lower_case = has_lower_case || text[end] >= 'a';
    if (has_lower_case || end - start < kShortestPiece) continue;
    const std::string_view word = text.substr(start, end - start);
    const auto holds_it = [&](std::string_view name) { return base::contains(name, word); };
    if ((std::ranges::any_of(kTimeWords, holds_it) || std::ranges::any_of(kPathWords, holds_it)) &&
        !Mention{text, start, end}.is_in_comment())
      pieces.emplace(word);
  }
  return pieces;
}

void add_pasted(const Pieces& pieces, Mentions& mentions) {
  const auto is_spelt = [&](std::string_view name) {
    return base::is_made_of_pieces(name, kShortestPiece,
                                   [&](std::string_view piece) { return pieces.contains(piece); });
  };
  for (const std::string_view word : kTimeWords) {
    if (is_spelt(word)) mentions.time_macro = word;
  }
  if (std::ranges::any_of(kPathWords, is_spelt)) mentions.computes_with_path = true;
}

}  // namespace

Mentions mentions_in(const std::vector<std::string_view>& texts) {
  Mentions mentions;
  Pieces all;
  for (const std::string_view text : texts) {
    const std::string joined = base::without(base::without(text, "\\\n"), "\\\r\n");
    add_mentions(joined, mentions);
    Pieces own = pieces_in(joined);
    add_pasted(own, mentions);
    own.erase("__");  // CUDA's headers have it, and a program may well have a TIME or a DATE.
    all.merge(own);
  }
  add_pasted(all, mentions);
  return mentions;
}

}  // namespace clkiln::nvrtc
