#include "opencl/scan/walk.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.hpp"
#include "core/key/bypass.hpp"
#include "opencl/scan/expansion.hpp"
#include "opencl/scan/limits.hpp"
#include "opencl/scan/macros.hpp"
#include "opencl/scan/options.hpp"
#include "os/paths.hpp"

namespace clkiln::scan {
namespace {

Meanings defined_as(std::string_view definition) {
  return {.definitions = {definition}, .may_be_undefined = false, .may_be_drivers = false};
}

/// The devices' macros under the recipe's options.
cl::DeviceMacros predefined_macros(const Recipe& recipe) {
  const std::string options = recipe.options.value_or("");
  if (recipe.device_macros.empty() || !recipe.driver_options.empty() ||
      !has_only_plain_options(options)) {
    return cl::macros_of_any_device();
  }
  cl::DeviceMacros macros = recipe.device_macros;
  const auto language = macros.find(std::string(cl::kLanguageMacro));
  if (const std::string version = language_in(options);
      !version.empty() && language != macros.end())
    language->second = {version};
  return macros;
}

// NOLINTBEGIN(misc-no-recursion): as deep as includes nest, and kMaxIncludeDepth at most.
class Walker {
 public:
  Walker(const Recipe& recipe, const OwnTexts& texts, Headers& headers)
      : recipe_(recipe),
        texts_(texts),
        headers_(headers),
        options_(macros_in_options(recipe.options.value_or(""), recipe.driver_options)),
        predefined_(predefined_macros(recipe)) {
    for (std::size_t i = 0; i < recipe.headers.size(); ++i) {
      embedded_.emplace(os::comparable_file_name(recipe.headers[i].name.c_str()), i);
    }
    define_from_options();
  }

  /// In the preprocessor's order, and into a header each time that it is included.
  Reached in_order() {
    enter({&texts_.all.front()}, 0);
    return finish();
  }

  /// Into each header once, with every meaning that a name has anywhere, until there are no more.
  Reached in_any_order() {
    macros_.forget_nothing();
    for (std::optional<std::size_t> gains; gains != macros_.gains();) {
      gains = macros_.gains();
      entered_.clear();
      enter({&texts_.all.front()}, 0);
    }
    return finish();
  }

 private:
  using Kind = Directive::Kind;

  struct Visit {
    const SourceText* text = nullptr;
    std::optional<base::Path> folder;  ///< Nothing for text that is not a file.
    os::FileInfo::Id folder_id;
  };

  /// What one name leads to from one place.
  struct Found {
    std::vector<Visit> visits;
    bool may_be_drivers_own = false;  ///< The driver may take a header of its own instead.
  };

  /// An #if with its #elif and #else. Each part whose condition is unknown is a fork, whose second
  /// way is all the later parts.
  struct Conditional {
    std::vector<Macros::Fork> forks;
    Condition last{Truth::kFalse};
    bool is_taken = false;
  };

  void define_from_options() {
    for (const auto& [name, values] : predefined_)
      macros_.set(name, {{values.begin(), values.end()}, false, false});
    for (const auto& [name, option] : options_) {
      Meanings meanings{{option.definitions.begin(), option.definitions.end()}};
      budget_.earn(name.size() + 8 * (1 + option.definitions.size()));
      if (!option.may_be_absent) {
        meanings.may_be_drivers = may_be_driver_macro(name);
        meanings.may_be_undefined = meanings.may_be_drivers && !predefined_.contains(name);
      }
      macros_.set(name, std::move(meanings));
    }
  }

  void enter(const Visit& visit, std::size_t depth) {
    const SourceText& text = *visit.text;
    if (!text.is_clear() || depth > kMaxIncludeDepth) throw TooTangled();
    const auto [number, is_new] = numbers_.try_emplace(&text, numbers_.size());
    if (is_new) budget_.earn(text.size());
    if (is_new && (directives_ += text.outline().directives.size()) > kMaxDirectives)
      throw TooTangled();
    if (!macros_.forgets()) {
      if (entered_.emplace(&text, visit.folder_id).second) follow(visit, depth);
      return;
    }
    const std::string once = "#" + std::to_string(number->second);  // No macro has such a name.
    if (macros_.find(once).is_defined() == Truth::kTrue) return;
    if (text.outline().starts_with_pragma_once) macros_.set(once, defined_as(""));
    if (is_new) return follow(visit, depth);
    // There are more ways than that to have a file read only once, such as #import.
    Macros::Fork fork = macros_.fork();
    follow(visit, depth);
    macros_.end_way(fork);
    macros_.end_way(fork);
    macros_.join(fork);
  }

  void follow(const Visit& visit, std::size_t depth) {
    const std::vector<Directive>& directives = visit.text->outline().directives;
    const std::vector<Mark>& marks = visit.text->marks();
    std::vector<Conditional> open;
    auto mark = marks.begin();
    for (std::size_t at = 0; at < directives.size();) {
      const Directive& directive = directives[at];
      budget_.spend(16);
      for (; mark != marks.end() && mark->at < directive.end; ++mark) {
        reach(*mark, &directive, visit, depth);
      }
      if (depth == 0 && mark == marks.end()) return;  // No later macro can lead to a file.
      if (const std::size_t end =
              end_if_idle(directives, at, mark == marks.end() ? nullptr : &*mark);
          end > at) {
        at = end;
      } else if (apply_directive(directive, open)) {
        ++at;
      } else {
        at = directive.next_part;
        mark = std::ranges::lower_bound(marks, directives[at].begin, {}, &Mark::at);
      }
    }
    for (; mark != marks.end(); ++mark) reach(*mark, nullptr, visit, depth);
  }

  /// Past the conditional that starts at `first`, if it holds no other directive and no mark: it
  /// then needs no evaluation. Otherwise `first`.
  static std::size_t end_if_idle(const std::vector<Directive>& directives, std::size_t first,
                                 const Mark* next_mark) {
    if (directives[first].kind >= Kind::kElif) return first;
    std::size_t last = first;
    while (directives[last].next_part == last + 1) ++last;
    const bool has_mark = next_mark != nullptr && next_mark->at < directives[last].end;
    return directives[last].kind == Kind::kEndif && !has_mark ? last + 1 : first;
  }

  /// Returns whether the preprocessor may read the lines that follow.
  bool apply_directive(const Directive& directive, std::vector<Conditional>& open) {
    if (directive.kind == Kind::kDefine || directive.kind == Kind::kUndef) {
      const std::string_view name = first_word(directive.operand);
      macros_.set(name, directive.kind == Kind::kDefine
                            ? defined_as(directive.operand.substr(name.size()))
                            : Meanings{.may_be_drivers = false});
    }
    if (directive.kind > Kind::kEndif) return true;
    if (directive.kind < Kind::kElif) open.emplace_back();
    Conditional& conditional = open.back();
    Condition& condition = conditional.last;
    if (condition.truth == Truth::kUnknown) {
      macros_.end_way(conditional.forks.back());
      macros_.assume(condition.name, !condition.holds_if_defined);
    }
    if (directive.kind == Kind::kEndif) {
      for (auto& forks = conditional.forks; !forks.empty(); forks.pop_back()) {
        macros_.end_way(forks.back());
        macros_.join(forks.back());
      }
      open.pop_back();
      return true;
    }
    condition =
        conditional.is_taken ? Condition{Truth::kFalse} : evaluate(directive, macros_, budget_);
    conditional.is_taken = conditional.is_taken || condition.truth == Truth::kTrue;
    if (condition.truth == Truth::kUnknown) {
      conditional.forks.push_back(macros_.fork());
      macros_.assume(condition.name, condition.holds_if_defined);
    }
    return condition.truth != Truth::kFalse;
  }

  /// `directive` is the first that ends after the mark.
  void reach(const Mark& mark, const Directive* directive, const Visit& visit, std::size_t depth) {
    budget_.spend(16 + mark.text.size());
    const bool is_directive = directive != nullptr && directive->begin == mark.at;
    const bool is_include = is_directive && directive->kind == Kind::kInclude;
    if (mark.kind == Mark::Kind::kInclude || mark.kind == Mark::Kind::kComputed) {
      if (!is_directive) return;
      if (is_include) return include(names_of(mark, *directive), visit, depth);
    }
    reached_.findings.add(mark);
    if (mark.kind != Mark::Kind::kInclude && mark.kind != Mark::Kind::kProbe) return;
    note(visit.text, mark.name());
    if (directive != nullptr && directive->kind == Kind::kDefine)
      probes_in_macros_.emplace(mark.name());
  }

  std::vector<std::string> names_of(const Mark& mark, const Directive& directive) {
    if (mark.kind == Mark::Kind::kInclude) return {std::string(mark.text)};
    auto names = expand_file_name(directive.operand, macros_, budget_);
    // If the compile is sure to get here, only a macro of the driver's can let it go on.
    if (!names || (names->empty() && !macros_.in_fork() && macros_.forgets())) {
      throw key::Bypass(key::Reason::kComputedInclude, std::string(mark.text));
    }
    return *std::move(names);
  }

  /// The driver reads one of the files that the names lead to.
  void include(const std::vector<std::string>& names, const Visit& from, std::size_t depth) {
    std::vector<const Visit*> visits;
    std::set<std::pair<const SourceText*, os::FileInfo::Id>> seen;
    bool may_read_none = false;
    for (const std::string& name : names) {
      const Found& found = find(name, from);
      budget_.spend(16 * found.visits.size());
      may_read_none = may_read_none || found.may_be_drivers_own;
      for (const Visit& visit : found.visits) {
        if (seen.emplace(visit.text, visit.folder_id).second) visits.push_back(&visit);
      }
    }
    if (visits.size() == 1 && !may_read_none) return enter(*visits[0], depth + 1);
    Macros::Fork fork = macros_.fork();
    for (const Visit* visit : visits) {
      enter(*visit, depth + 1);
      macros_.end_way(fork);
    }
    if (may_read_none) {
      macros_.allow_drivers_definitions();
      macros_.end_way(fork);
    }
    macros_.join(fork);
  }

  const Found& find(const std::string& enclosed, const Visit& from) {
    const std::string_view name = std::string_view(enclosed).substr(1, enclosed.size() - 2);
    const auto [known, is_new] = found_.try_emplace({from.text, from.folder_id, enclosed});
    Found& found = known->second;
    if (!is_new) return found;
    note(from.text, name);
    // A driver has no header with such a name, and looks in these places before it looks at its
    // own.
    bool is_sure = os::is_absolute(os::decodings_of(name).front()) || base::contains(name, "\"");
    for (const Location& location : headers_.locations(name, from.folder)) {
      check_limit(++lookups_, kMaxLookups, "places to look for headers");
      if (location.kind == Location::Kind::kListedAsEmpty) continue;
      const Header* header = headers_.at(location.path);
      if (header == nullptr) continue;
      is_sure = is_sure || location.kind == Location::Kind::kIncludeFolder ||
                (location.kind == Location::Kind::kBesideIncluder && enclosed[0] == '"');
      const base::Path folder = base::Path(location.path).remove_filename();
      found.visits.push_back({&header->text, folder, headers_.id_of(folder)});
    }
    // Some drivers write these to disk, where other paths lead to them too.
    const auto [first, last] = embedded_.equal_range(os::comparable_file_name(name));
    for (auto header = first; header != last; ++header) {
      is_sure = is_sure || recipe_.headers[header->second].name == name;
      found.visits.push_back({&texts_.all[1 + header->second]});
    }
    found.may_be_drivers_own = !is_sure;
    return found;
  }

  void note(const SourceText* text, std::string_view name) {
    if (noted_.emplace(text, name).second) reached_.names[text].emplace_back(name);
  }

  Reached finish() {
    for (std::size_t i = 1 + recipe_.headers.size(); i < texts_.all.size(); ++i) {
      const SourceText& word = texts_.all[i];
      reached_.findings.add(word.findings());
      reached_.names[&word] = word.names();
      probes_in_macros_.insert(word.names().begin(), word.names().end());
    }
    // A macro's probe looks beside the file that uses the macro.
    for (const Header* header : headers_.found()) {
      if (!numbers_.contains(&header->text)) continue;
      budget_.spend(16 * probes_in_macros_.size());
      for (const std::string& name : probes_in_macros_) note(&header->text, name);
    }
    return std::move(reached_);
  }

  const Recipe& recipe_;
  const OwnTexts& texts_;
  Headers& headers_;
  std::map<std::string, OptionMacro> options_;
  cl::DeviceMacros predefined_;
  std::multimap<std::string, std::size_t> embedded_;  // By file name.
  Budget budget_;
  Macros macros_{budget_};
  std::map<const SourceText*, std::size_t> numbers_;
  std::set<std::pair<const SourceText*, os::FileInfo::Id>> entered_;
  std::map<std::tuple<const SourceText*, os::FileInfo::Id, std::string>, Found> found_;
  std::set<std::pair<const SourceText*, std::string>> noted_;
  std::set<std::string> probes_in_macros_;
  std::size_t directives_ = 0;
  std::size_t lookups_ = 0;
  Reached reached_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

OwnTexts::OwnTexts(const Recipe& recipe) {
  if (recipe.is_il) return;
  all.emplace_back(recipe.text);
  for (const EmbeddedHeader& header : recipe.headers) all.emplace_back(header.text);
  for (Word& word : split_options(recipe.options.value_or(""))) {
    if (base::contains(word.text, "__")) option_words.push_back(std::move(word.text));
  }
  for (const std::string& word : option_words) all.emplace_back(word);
}

std::optional<Reached> walk(const Recipe& recipe, const OwnTexts& texts, Headers& headers) {
  if (base::contains(recipe.options.value_or("") + recipe.driver_options, "pop_macro")) return {};
  for (const auto way : {&Walker::in_order, &Walker::in_any_order}) {
    try {
      return (Walker(recipe, texts, headers).*way)();
    } catch (const TooTangled&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace clkiln::scan
