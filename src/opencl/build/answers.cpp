#include "opencl/build/answers.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "base/text.hpp"
#include "opencl/scan/markers.hpp"
#include "opencl/scan/options.hpp"
#include "os/system.hpp"

namespace clkiln::opencl {
namespace {

constexpr std::string_view kBetweenWords(" \t\n\v\f\r\0", 7);
/// Begins a word that stands for the one with the number that follows.
constexpr char kWordMark = '\1';
/// An answer that stands for the options as they were given.
constexpr std::string_view kAsGiven = "\2";
/// The same with single spaces.
constexpr std::string_view kTidied = "\3";
/// Stands for the options in a log that repeats them, as Intel's does.
constexpr std::string_view kOptionsInLog = "(the build's options)";

std::string tidied(std::string_view options) {
  const std::vector<std::string_view> words = base::split(options, " ");
  return base::join({words.begin(), words.end()}, " ");
}

std::string with_line_end(std::string_view log, std::string_view from, std::string_view to) {
  const std::size_t at = log.find(base::concat(": ", from, "\n"));
  if (at == std::string_view::npos) return std::string(log);
  return base::concat(log.substr(0, at + 2), to, log.substr(at + 2 + from.size()));
}

/// As in "k.cl:3:9", "k.cl(3)" or "line 3". Line 0 is nowhere.
bool names_position(std::string_view text) {
  for (const std::string_view before : {":", "(", "line "}) {
    for (std::size_t at = 0; (at = text.find(before, at)) != std::string_view::npos;) {
      const bool is_remark = before == "(" && at > 0 && text[at - 1] == ' ';  // "vectorized (16)"
      at += before.size();
      if (!is_remark && at < text.size() && text[at] >= '1' && text[at] <= '9') return true;
    }
  }
  return false;
}

base::Digest options_in(const key::Key& key) {
  const auto field = std::ranges::find(key.fields, "options", &key::Field::name);
  return field != key.fields.end() ? field->digest : base::Digest();
}

std::string all_options(const std::optional<std::string>& own, const std::string& drivers) {
  return base::concat(own.value_or(""), " ", drivers);
}

/// `text` with what `change` makes of each word.
std::string change_words(std::string_view text, const auto& change) {
  std::string changed;
  std::size_t copied = 0;
  for (const std::string_view word : base::split(text, kBetweenWords)) {
    const auto begin = static_cast<std::size_t>(word.data() - text.data());
    changed += base::concat(text.substr(copied, begin - copied), change(word));
    copied = begin + word.size();
  }
  return changed.append(text.substr(copied));
}

std::string ending_in(char separator, const std::string& folder) {
  return folder.ends_with(separator) ? folder : folder + separator;
}

/// Moves each path that starts a word, from the deepest of the folders that it lies in.
std::string move_paths(std::string_view log, const std::map<std::string, std::string>& folders) {
  std::string moved;
  for (std::size_t at = 0; at < log.size();) {
    const auto folder = std::find_if(folders.rbegin(), folders.rend(), [&](const auto& each) {
      return log.substr(at).starts_with(each.first);
    });
    if (folder != folders.rend()) {
      moved += folder->second;
      at += folder->first.size();
    }
    const std::size_t end = std::min(log.find_first_of(" \t\r\n\"'(", at), log.size());
    moved += log.substr(at, end + 1 - at);
    at = end + 1;
  }
  return moved;
}

}  // namespace

void generalize_answers(Entry& entry, const std::optional<std::string>& options,
                        const std::string& driver_options, bool driver_tidies_options) {
  const std::string own = options.value_or("");
  const bool is_repeated =
      entry.options.status == CL_SUCCESS &&
      entry.options.bytes == (driver_tidies_options ? tidied(own) : own) + '\0';
  const std::string given = all_options(options, driver_options);
  std::map<std::string_view, std::size_t> numbers;
  std::size_t count = 0;
  for (const std::string_view word : base::split(given, kBetweenWords))
    numbers.emplace(word, count++);

  bool has_path = false;  // In a word that the driver has tidied.
  entry.options.bytes = change_words(entry.options.bytes, [&](std::string_view word) {
    const auto number = numbers.find(word);
    if (number != numbers.end()) return kWordMark + std::to_string(number->second);
    has_path = has_path || word.find_first_of("/\\") != std::string_view::npos;
    return std::string(word);
  });
  if (has_path) entry.options.bytes = kAsGiven;
  if (is_repeated) entry.options.bytes = driver_tidies_options ? kTidied : kAsGiven;
  entry.log.bytes = with_line_end(entry.log.bytes, own, kOptionsInLog);

  entry.folders_in_log.clear();
  for (const scan::Word& folder : scan::include_operands(options.value_or("")))
    entry.folders_in_log.push_back(base::contains(entry.log.bytes, folder.text) ? folder.text : "");
}

cl::Answer options_for(const Entry& entry, const scan::Recipe& recipe) {
  const std::string own = recipe.options.value_or("");
  if (entry.options.bytes == kAsGiven) return {CL_SUCCESS, own + '\0'};
  if (entry.options.bytes == kTidied) return {CL_SUCCESS, tidied(own) + '\0'};
  const std::string given = all_options(recipe.options, recipe.driver_options);
  const std::vector<std::string_view> words = base::split(given, kBetweenWords);
  return {entry.options.status, change_words(entry.options.bytes, [&](std::string_view word) {
            std::size_t number = words.size();
            if (word.front() == kWordMark)
              std::from_chars(word.data() + 1, word.data() + word.size(), number);
            return number < words.size() ? words[number] : word;
          })};
}

cl::Answer log_for(const Entry& entry, const scan::Recipe& recipe) {
  cl::Answer log = entry.log;
  const std::vector<std::string>& stored = entry.folders_in_log;
  if (!std::ranges::all_of(stored, &std::string::empty)) {
    const std::vector<scan::Word> own = scan::include_operands(recipe.options.value_or(""));
    std::map<std::string, std::string> folders;
    for (std::size_t i = 0; i < own.size() && stored.size() == own.size(); ++i) {
      if (stored[i].empty()) continue;
      folders.emplace(ending_in('/', stored[i]), ending_in('/', own[i].text));
      if (os::kBackslashSeparates)
        folders.emplace(ending_in('\\', stored[i]), ending_in('\\', own[i].text));
    }
    log.bytes = move_paths(log.bytes, folders);
  }

  const auto marker = recipe.ignores_marker ? scan::find_marker(recipe.text) : std::nullopt;
  for (std::size_t at = 0;
       marker && (at = log.bytes.find(marker->prefix, at)) != std::string::npos;) {
    at += marker->prefix.size();
    const std::size_t end =
        std::min(log.bytes.find_first_not_of("0123456789abcdef", at), log.bytes.size());
    const std::string_view digits =
        marker->random.substr(0, end - at);  // A log may cut a long line.
    log.bytes.replace(at, digits.size(), digits);
  }
  log.bytes = with_line_end(log.bytes, kOptionsInLog, recipe.options.value_or(""));
  return log;
}

bool answers_hold_for(const Entry& entry, const key::Key& key) {
  // Clang calls a type that has no name by its position: "struct (unnamed at k.cl:3:9)".
  if (names_position(entry.log.bytes) || base::contains(encode_kernels(kernels_of(entry)), " at "))
    return false;
  const bool repeats_options = entry.options.bytes == kAsGiven || entry.options.bytes == kTidied;
  return options_in(entry.key) == options_in(key) ||
         (repeats_options && !base::contains(entry.log.bytes, "-D"));
}

}  // namespace clkiln::opencl
