#include "cli/flags.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <stdexcept>

namespace clkiln::cli {

LeadingFlags read_leading_flags(const std::vector<Flag>& flags,
                                std::span<const std::string> words) {
  LeadingFlags found{std::vector<std::vector<std::string>>(flags.size()), words};
  if (words.empty() || words.front() == "--" || !words.front().starts_with('-')) return found;

  CLI::App app;
  app.set_help_flag();
  app.prefix_command();
  std::vector<const CLI::Option*> options;
  for (const Flag& flag : flags) {
    const std::string names = flag.name + (flag.short_name.empty() ? "" : "," + flag.short_name);
    options.push_back((flag.needs_value ? app.add_option(names) : app.add_flag(names))->take_all());
  }

  // CLI11 takes the words last first, and would give "--name=" the next word for its value.
  std::vector<std::string> pending;
  std::vector<std::size_t> words_left = {0};  // For each number of pending words.
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    if (std::ranges::any_of(flags, [&](const Flag& flag) {
          return flag.needs_value && *word == flag.name + "=";
        })) {
      pending.emplace_back();
    }
    pending.push_back(*word);
    words_left.resize(pending.size() + 1, words_left.back() + 1);
  }
  try {
    app.parse(pending);
  } catch (const CLI::ParseError&) {
    throw std::invalid_argument(words.back() + " needs a value");
  }

  std::ranges::transform(options, found.values.begin(),
                         [](const CLI::Option* option) { return option->results(); });
  const std::vector<std::string> rest = app.remaining();
  found.rest = words.last(words_left.at(rest.size()));
  if (!rest.empty() && rest.front().starts_with('-') && rest.front() != "-" &&
      rest.front() != "--") {
    found.unknown = rest.front();
  }
  return found;
}

}  // namespace clkiln::cli
