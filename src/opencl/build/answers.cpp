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
                        const std::string& driver_options) {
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

  entry.folders_in_log.clear();
  for (const scan::Word& folder : scan::include_operands(options.value_or("")))
    entry.folders_in_log.push_back(base::contains(entry.log.bytes, folder.text) ? folder.text : "");
}

cl::Answer options_for(const Entry& entry, const scan::Recipe& recipe) {
  if (entry.options.bytes == kAsGiven) return {CL_SUCCESS, recipe.options.value_or("") + '\0'};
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
  return log;
}

}  // namespace clkiln::opencl
