#include "opencl/scan/options.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "base/path.hpp"
#include "base/text.hpp"
#include "core/key/bypass.hpp"
#include "opencl/scan/lexing.hpp"
#include "opencl/scan/macros.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"
#include "os/system.hpp"

namespace clkiln::scan {
namespace {

/// A way in which drivers split options into words.
struct Reading {
  enum class Escapes {
    kNone,
    kAll,
    kOfQuotes,  ///< As in a command line of Windows.
  };

  std::string_view quotes;  ///< The characters that group words.
  Escapes escapes = Escapes::kNone;
  bool splits_at_spaces_only = false;
};

/// The last two are for a system whose paths hold backslashes.
constexpr std::array<Reading, 7> kAllReadings = {{{"\"'", Reading::Escapes::kAll},
                                                  {"\"", Reading::Escapes::kAll},
                                                  {},
                                                  {"\""},
                                                  {.splits_at_spaces_only = true},
                                                  {"\"'"},
                                                  {"\"", Reading::Escapes::kOfQuotes}}};
constexpr std::span<const Reading> kReadings(kAllReadings.data(), os::kBackslashSeparates ? 7 : 5);
constexpr auto kReadingsOfFolders = os::kBackslashSeparates ? kReadings : kReadings.subspan(1, 2);
/// What people mean by their options: the shell's reading, unless that would break their paths.
constexpr const Reading& kMeant = kAllReadings[os::kBackslashSeparates ? 3 : 0];

/// Just the shell's if all would agree.
std::span<const Reading> readings_of(std::string_view options) {
  const bool is_plain = options.find_first_of("\"'\\\t\n\v\f\r") == std::string_view::npos;
  return kReadings.first(is_plain ? 1 : kReadings.size());
}

/// Adds what the run of backslashes at `at` stands for in a command line of Windows, and gives the
/// place of the last character that it took. Before a quote, each pair is one, and an odd one
/// escapes the quote.
std::size_t take_backslashes(std::string_view options, std::size_t at, std::string& text) {
  const std::size_t end = std::min(options.find_first_not_of('\\', at), options.size());
  const bool precedes_quote = options.substr(end).starts_with('"');
  text.append((end - at) / (precedes_quote ? 2 : 1), '\\');
  if (!precedes_quote || (end - at) % 2 == 0) return end - 1;
  text += '"';
  return end;
}

std::vector<Word> split_words(std::string_view options, const Reading& reading) {
  const std::string_view quotes = reading.quotes;
  const auto is_option_space = [&](char c) {
    return c == ' ' || (!reading.splits_at_spaces_only && c >= '\t' && c <= '\r');
  };
  std::vector<Word> words;
  for (std::size_t at = 0; at < options.size(); ++at) {
    if (is_option_space(options[at])) continue;
    Word word{"", at, at};
    for (char open = 0; at < options.size() && (open != 0 || !is_option_space(options[at])); ++at) {
      const char c = options[at];
      const auto escapes = c == '\\' && open != '\'' ? reading.escapes : Reading::Escapes::kNone;
      if (escapes == Reading::Escapes::kAll && at + 1 < options.size()) {
        word.text += options[++at];
      } else if (escapes == Reading::Escapes::kOfQuotes) {
        at = take_backslashes(options, at, word.text);
      } else if (open == 0 && quotes.find(c) != std::string_view::npos) {
        open = c;
      } else if (c == open) {
        open = 0;
      } else {
        word.text += c;
      }
    }
    word.end = at;
    words.push_back(std::move(word));
  }
  return words;
}

/// For a flag of two characters.
std::vector<Word> operands_of(std::string_view flag, std::string_view options,
                              const std::vector<Word>& words) {
  std::vector<Word> operands;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Word& word = words[i];
    if (word.text == flag && i + 1 < words.size()) {
      operands.push_back(words[++i]);
    } else if (word.text.starts_with(flag) && word.text.size() > 2) {
      const std::size_t skipped = options.substr(word.begin).starts_with(flag) ? 2 : 0;
      operands.push_back({word.text.substr(2), word.begin + skipped, word.end});
    }
  }
  return operands;
}

/// Some drivers keep an operand's quotes, and some strip just the double ones.
std::array<std::string, 3> spellings_of(const Word& operand, std::string_view options) {
  const std::string as_written(options.substr(operand.begin, operand.end - operand.begin));
  return {operand.text, as_written, base::without(as_written, "\"")};
}

bool starts_with_any(std::string_view word, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return word.starts_with(prefix); });
}

/// Options that read or write files by their nature, or that hand over others which might.
bool is_file_option(std::string_view word) {
  return word == "-I-" || word == "-s" || word == "-o" ||
         starts_with_any(
             word,
             {"@",    "-i",   "--i",         "--sysroot",    "--embed", "--config", "-X",
              "-Wp,", "-Wl,", "-Wa,",        "-Wf,",         "-Wb,",    "-M",       "-F",
              "-I=",  "-I$",  "-save-temps", "--save-temps", "-dump",   "-fmodule", "-fprofile"});
}

/// For a word that only a driver that overlooks quotes would see. Most such words are parts of a
/// folder's name, and that driver would refuse them.
bool is_real_file_option(std::string_view word) {
  if (word.starts_with("-i")) {
    return starts_with_any(
        word, {"-include", "-imacros", "-isys", "-iquote", "-idirafter", "-iprefix", "-iwith",
               "-iframework", "-ivfs", "-imultilib", "-iapinotes", "-index-", "-internal-"});
  }
  const bool is_a_name =
      word.starts_with("-M") && word.size() > 2 && word[2] >= 'a' && word[2] <= 'z';
  return !is_a_name && is_file_option(word);
}

/// For an option that is not known, or for the operand of one.
bool names_a_file(std::string_view word) {
  if (word.find_first_of(os::kBackslashSeparates ? "/\\" : "/") != std::string_view::npos) {
    return true;
  }
  if (word.starts_with('-')) {
    if (!base::contains(word, "=")) return false;
    word.remove_prefix(word.rfind('=') + 1);
  }
  try {
    return std::ranges::any_of(os::decodings_of(word), [](const base::Path& path) {
      return os::file_info(path).has_value();
    });
  } catch (const os::Error&) {
    return true;
  }
}

bool asks_for_debug_info(std::string_view word) {
  return starts_with_any(word, {"-g", "-debug-info", "-profiling", "-nv-line-info"});
}

bool is_known_option(std::string_view word) {
  return starts_with_any(word, {"-D", "-U", "-I", "-cl-std="});
}

/// A path that ends in a backslash hides the next option from one reading, and not from another.
/// Gives whether these words ask for debug information. Throws Bypass.
bool check_hidden_options(const std::vector<Word>& words) {
  bool debug_info = false;
  bool follows_unknown = false;
  for (const Word& word : words) {
    const std::string& text = word.text;
    const bool is_unknown = text.size() > 1 && text.starts_with('-') && !is_known_option(text);
    // To be like Microsoft's compiler, Clang looks beside all the includers of an includer.
    if (text.starts_with("-fms-") ||
        ((is_unknown || (follows_unknown && !is_known_option(text))) && names_a_file(text))) {
      throw key::Bypass(key::Reason::kFileOption, text);
    }
    follows_unknown = is_unknown;
    debug_info = debug_info || asks_for_debug_info(text);
  }
  return debug_info;
}

/// The same under each reading, where paths hold backslashes.
bool check_all_readings(std::string_view options) {
  if (!os::kBackslashSeparates) return false;
  return std::ranges::count_if(readings_of(options), [&](const Reading& reading) {
           return check_hidden_options(split_words(options, reading));
         }) > 0;
}

/// The definitions that one reading gives, by name.
using Definitions = std::map<std::string, std::set<std::string>>;

Definitions definitions_in(std::string_view options, const std::vector<Word>& words) {
  Definitions found;
  for (const Word& operand : operands_of("-D", options, words)) {
    for (const std::string& text : spellings_of(operand, options)) {
      const std::string_view name = first_word(text);
      std::string rest = text.substr(name.size());
      if (name.empty() || (!rest.empty() && is_doubtful_char(rest[0]))) continue;
      const std::size_t equals = rest.find('=');
      found[std::string(name)].insert(equals == std::string::npos ? rest + " 1"
                                                                  : rest.replace(equals, 1, " "));
    }
  }
  return found;
}

/// An option whose operand was left out, as in "-I $UNSET -DA", takes the next option for it.
bool may_swallow_an_option(const std::vector<Word>& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!is_one_of(words[i].text, {"-I", "-D", "-U"})) continue;
    if (i + 1 == words.size() || words[i + 1].text.starts_with('-')) return true;
  }
  return false;
}

/// `path` as it is written, with a mark for each run of plain characters. Quotes and spaces stay in
/// the key, since they decide whether some drivers find the folder. Nothing if a driver could take
/// a part of it for an option: some search the options' text for their flags.
std::optional<std::string> shape_of_path(std::string_view path) {
  if (base::contains(path, "-cl-")) return std::nullopt;
  std::string shape;
  bool in_run = false;
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    // Where there are code pages, a driver may be unable to read such a path.
    const bool depends_on_code_page = os::kBackslashSeparates && byte >= 0x80;
    const bool is_plain = byte > ' ' && c != '"' && c != '\'' && c != '\\' && !depends_on_code_page;
    if (is_plain && !in_run && (c == '-' || c == '@' || c == '=' || c == '$')) return std::nullopt;
    if (!is_plain) shape += c;
    if (is_plain && !in_run) shape += base::concat(std::string(1, '\0'), "path");
    in_run = is_plain;
  }
  return shape;
}

}  // namespace

Options parse_options(std::string_view options) {
  Options parsed;
  const std::vector<Word> words = split_options(options);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i].text;
    if (is_file_option(word) || (!is_known_option(word) && names_a_file(word))) {
      throw key::Bypass(key::Reason::kFileOption, word);
    }
    if (word == "-D" || word == "-U" || word == "-I") ++i;
    parsed.debug_info = parsed.debug_info || asks_for_debug_info(word);
  }

  if (check_all_readings(options)) parsed.debug_info = true;

  std::set<std::string> seen;
  const auto add_folder = [&](std::string_view folder) {
    if (seen.emplace(folder).second) parsed.include_folders.emplace_back(folder);
  };
  for (const Word& operand : operands_of("-I", options, words)) add_folder(operand.text);
  if (options.find_first_of("\"'\\") == std::string_view::npos) return parsed;

  // Some drivers know only double quotes, and some none. The order of the folders goes into keys.
  for (const Reading& reading : kReadingsOfFolders) {
    const std::vector<Word> other_words = split_words(options, reading);
    for (const Word& word : other_words) {
      if (is_real_file_option(word.text)) throw key::Bypass(key::Reason::kFileOption, word.text);
    }
    for (const Word& operand : operands_of("-I", options, other_words)) {
      for (const std::string& folder : spellings_of(operand, options)) add_folder(folder);
    }
  }
  return parsed;
}

std::map<std::string, OptionMacro> macros_in_options(std::string_view own,
                                                     std::string_view drivers) {
  std::map<std::string, OptionMacro> macros;
  std::map<std::string, std::size_t> readings_that_define;
  bool loses_one = false;
  const auto add = [&](std::string_view options, std::size_t weight) {
    for (const Reading& reading : readings_of(options)) {
      const std::vector<Word> words = split_words(options, reading);
      loses_one = loses_one || may_swallow_an_option(words);
      for (auto& [name, definitions] : definitions_in(options, words)) {
        macros[name].definitions.merge(definitions);
        readings_that_define[name] += weight;
      }
      for (const Word& operand : operands_of("-U", options, words)) {
        macros[std::string(first_word(operand.text))].may_be_absent = true;
      }
    }
  };
  add(own, 1);
  add(drivers, 0);
  const std::size_t readings = readings_of(own).size();
  for (const auto& [name, count] : readings_that_define) {
    if (count < readings || loses_one) macros[name].may_be_absent = true;
  }
  return macros;
}

std::vector<Word> split_options(std::string_view options) {
  return split_words(options, kMeant);
}

std::vector<Word> include_operands(std::string_view options) {
  return operands_of("-I", options, split_options(options));
}

bool has_only_plain_options(std::string_view options) {
  const std::vector<Word> words = split_options(options);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string word = base::lower(words[i].text);
    const auto is_in_word = [&](std::string_view part) { return base::contains(word, part); };
    const bool is_plain =
        starts_with_any(words[i].text, {"-D", "-U", "-I", "-Wno-"}) ||
        is_one_of(word, {"-w", "-werror"}) ||
        (word.starts_with("-cl-") &&
         std::ranges::none_of(std::array{"++", "debug", "line", "profil"}, is_in_word));
    if (!is_plain) return false;
    if (is_one_of(words[i].text, {"-D", "-U", "-I"})) ++i;
  }
  return true;
}

std::string language_in(std::string_view options) {
  constexpr std::string_view kFlag = "-cl-std=CL";
  const std::size_t at = options.find("-cl-std");
  if (at == std::string_view::npos || at != options.rfind("-cl-std")) return "";
  const std::optional<std::string> tidy = tidy_options(options);
  for (const std::string_view word : base::split(tidy ? std::string_view(*tidy) : "", " ")) {
    if (is_one_of(word, {"-cl-std=CL1.2", "-cl-std=CL2.0", "-cl-std=CL3.0"}))
      return base::without(word.substr(kFlag.size()), ".") + "0";
  }
  return "";
}

std::optional<std::string> tidy_options(std::string_view options) {
  const std::vector<Word> words = split_options(options);
  const auto is_read_alike = [&](const Reading& reading) {
    return std::ranges::equal(
        split_words(options, reading), words,
        [](const Word& a, const Word& b) { return a.begin == b.begin && a.end == b.end; });
  };
  // The definitions become the lines of one text.
  const auto joins_lines = [&](std::string_view part) { return base::contains(options, part); };
  if (std::ranges::any_of(std::array{"/*", "\\", "??"}, joins_lines) ||
      may_swallow_an_option(words) || !has_only_plain_options(options) ||
      !std::ranges::all_of(readings_of(options), is_read_alike))
    return std::nullopt;

  std::vector<std::string> definitions;
  std::vector<std::string> others;
  const auto as_written = [&](const Word& word) {
    return options.substr(word.begin, word.end - word.begin);
  };
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string word(as_written(words[i]));
    if (word == "-D" || word == "-I") word += as_written(words[++i]);
    const bool is_definition = word.starts_with("-D") && !first_word(word.substr(2)).empty();
    // The order of these matters, and not every driver takes them.
    if (!is_definition && starts_with_any(base::without(word, "\""), {"-D", "-U"}))
      return std::nullopt;
    // A flag may define the same name.
    const bool may_move = is_definition && !may_be_driver_macro(first_word(word.substr(2)));
    (may_move ? definitions : others).push_back(std::move(word));
  }
  std::ranges::stable_sort(definitions, {},
                           [](std::string_view word) { return first_word(word.substr(2)); });
  definitions.erase(std::unique(definitions.begin(), definitions.end()), definitions.end());
  return base::concat(base::join(definitions, " "), " ", base::join(others, " "));
}

std::string without_include_paths(std::string_view options) {
  // What one driver takes for a folder, another may take for a part of a definition.
  const std::span<const Reading> readings = readings_of(options);
  std::map<std::size_t, std::size_t> readings_by_start;
  for (const Reading& reading : readings) {
    for (const Word& operand : operands_of("-I", options, split_words(options, reading))) {
      ++readings_by_start[operand.begin];
    }
  }
  std::string keyed;
  std::size_t copied = 0;
  for (const Word& operand : include_operands(options)) {
    const auto shape = shape_of_path(options.substr(operand.begin, operand.end - operand.begin));
    if (!shape || readings_by_start[operand.begin] < readings.size()) continue;
    keyed += base::concat(options.substr(copied, operand.begin - copied), *shape);
    copied = operand.end;
  }
  return keyed.append(options.substr(copied));
}

}  // namespace clkiln::scan
