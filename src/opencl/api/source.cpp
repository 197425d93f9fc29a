#include "opencl/api/source.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/text.hpp"

namespace clkiln::api {
namespace {

constexpr std::string_view kUnnamedPart = "source";
/// NVIDIA's log takes no notice of #line: it counts through the whole text, under this name.
constexpr std::string_view kWholeText = "<kernel>";
constexpr std::size_t kMaxOffendingLines = 20;

/// What a compiler takes only at the edges of a whole source: a byte order mark, and final NULs.
std::string_view without_edges(std::string_view text) {
  text.remove_prefix(base::byte_order_mark_size(text));
  while (text.ends_with('\0')) text.remove_suffix(1);
  return text;
}

struct Location {
  std::string_view before;  ///< Ends with the file's name.
  std::size_t line;
};

/// Every driver's compiler writes "file:line:column", before or after the word "error".
std::optional<Location> location_in(std::string_view message) {
  const char* const end = message.data() + message.size();
  for (std::size_t colon = message.find(':'); colon != std::string_view::npos;
       colon = message.find(':', colon + 1)) {
    std::size_t line = 0;
    std::size_t column = 0;
    const auto [rest, error] = std::from_chars(message.data() + colon + 1, end, line);
    if (error == std::errc() && line > 0 && rest != end && *rest == ':' &&
        std::from_chars(rest + 1, end, column).ec == std::errc()) {
      return Location{message.substr(0, colon), line};
    }
  }
  return std::nullopt;
}

bool ends_with_file(std::string_view text, std::string_view name, std::string_view separators) {
  if (!text.ends_with(name)) return false;
  text.remove_suffix(name.size());
  return text.empty() || separators.find(text.back()) != std::string_view::npos;
}

std::optional<std::string_view> line_of(std::string_view text, std::size_t number) {
  for (; number > 1; --number) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return std::nullopt;
    text.remove_prefix(end + 1);
  }
  text = text.substr(0, text.find('\n'));
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text;
}

}  // namespace

Source Source::verbatim(std::string_view text) {
  Source source;
  source.parts_.push_back({std::string(kUnnamedPart), std::string(text)});
  source.verbatim_ = true;
  return source;
}

void Source::add(std::string_view name, const base::SharedText& whole) {
  const std::string_view text = without_edges(whole);
  if (text.empty()) return;
  std::string plain(name.empty() ? kUnnamedPart : name);
  std::ranges::replace_if(
      plain, [](unsigned char c) { return c < ' ' || c == '"' || c == '\\' || c == '?'; }, '_');
  std::string unique = plain;
  for (std::size_t number = parts_.size() + 1; !names_.insert(unique).second; ++number) {
    unique = base::concat(plain, "-", std::to_string(number));
  }
  parts_.push_back(
      {std::move(unique), text.size() == whole.size() ? whole : base::SharedText(text)});
}

Source Source::after(const std::vector<SourcePart>& front) const {
  Source all;
  for (const SourcePart& part : front) all.add(part.name, part.text);
  if (all.parts_.empty()) return *this;
  for (const SourcePart& part : parts_) all.add(part.name, part.text);
  return all;
}

bool Source::blank() const {
  return std::ranges::all_of(parts_,
                             [](const SourcePart& part) { return base::trim(part.text).empty(); });
}

base::SharedText Source::text() const {
  if (verbatim_) return parts_.front().text;
  std::string all;
  // The second newline keeps a final backslash from swallowing the next directive.
  for (const SourcePart& part : parts_) {
    all.append(base::concat("#line 1 \"", part.name, "\"\n")).append(part.text).append("\n\n");
  }
  return all;
}

Source::Line Source::line_in_whole(std::size_t number) const {
  for (const SourcePart& part : parts_) {
    // `text` puts one line before each part, and one after it.
    const auto own =
        static_cast<std::size_t>(std::ranges::count(std::string_view(part.text), '\n')) + 1;
    if (number <= own + 2) return {number > 1 ? &part : nullptr, number - 1};
    number -= own + 2;
  }
  return {};
}

const SourcePart* Source::part_named(std::string_view before,
                                     const std::set<std::string>& headers) const {
  if (verbatim_) {  // The driver made up a name for it, so it is any file that is not a header.
    // Clang's names for the text that it makes of the options, and the driver's own headers.
    for (const std::string_view other : {"<command line>", "<built-in>", ".h"}) {
      if (before.ends_with(other)) return nullptr;
    }
    const auto is_named = [&](const auto& name) { return ends_with_file(before, name, " /"); };
    return std::ranges::any_of(headers, is_named) ? nullptr : &parts_.front();
  }
  const SourcePart* longest = nullptr;
  for (const SourcePart& part : parts_) {
    const bool longer = longest == nullptr || part.name.size() > longest->name.size();
    if (longer && ends_with_file(before, part.name, " ")) longest = &part;
  }
  return longest;
}

std::string Source::offending_lines(std::string_view log,
                                    const std::set<std::string>& headers) const {
  std::set<Line> seen;
  std::string lines;
  for (const std::string_view message : base::split(log, "\n")) {
    if (seen.size() == kMaxOffendingLines) break;
    const auto location = base::contains(message, "error:") ? location_in(message) : std::nullopt;
    if (!location) continue;
    const SourcePart* named = part_named(location->before, headers);
    if (named != nullptr && base::contains(named->text, "#line"))
      continue;  // It has its own numbers.
    const bool is_of_whole = named == nullptr && !verbatim_ && location->before == kWholeText;
    const auto [part, number] =
        is_of_whole ? line_in_whole(location->line) : Line{named, location->line};
    if (part == nullptr || !seen.emplace(part, number).second) continue;
    if (const auto line = line_of(part->text, number)) {
      lines += base::concat(part->name, ":", std::to_string(number), ": ", *line, "\n");
    }
  }
  return lines;
}

}  // namespace clkiln::api
