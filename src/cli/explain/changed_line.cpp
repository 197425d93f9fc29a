#include "cli/explain/changed_line.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/text.hpp"
#include "cli/layout.hpp"
#include "nvrtc/recording.hpp"
#include "opencl/build/recording.hpp"
#include "opencl/scan/outline.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"

namespace clkiln::cli {
namespace {

/// From `at` on, the first character that is no space and in no comment.
std::size_t next_in_code(std::string_view text, const scan::Outline& outline, std::size_t at) {
  for (; at < text.size(); ++at) {
    const scan::Outline::Inert* inert = outline.inert_at(at);
    const bool is_space = std::isspace(static_cast<unsigned char>(text[at])) != 0;
    if (inert != nullptr ? !inert->is_comment : !is_space) break;
  }
  return at;
}

/// Its place in each text. One in a comment or in spacing counts only if there is no other.
std::pair<std::size_t, std::size_t> first_difference(std::string_view was, std::string_view is) {
  const scan::Outline of_was = scan::outline_of(was);
  const scan::Outline of_is = scan::outline_of(is);
  for (std::size_t one = 0, other = 0;; ++one, ++other) {
    one = next_in_code(was, of_was, one);
    other = next_in_code(is, of_is, other);
    if (was.substr(one, 1) != is.substr(other, 1)) return {one, other};
    if (one == was.size()) break;
  }
  const std::size_t same = std::ranges::mismatch(was, is).in1 - was.begin();
  return {same, same};
}

/// The line of `text` at `place`, with the part around that if it is long.
std::string quoted_line(std::string_view text, std::size_t place) {
  constexpr std::size_t kLead = 40;
  const std::size_t start = text.substr(0, place).rfind('\n') + 1;
  if (start == text.size()) return "the end of the text";
  const std::size_t from = place - start > kLead + 20 ? place - kLead : start;
  const std::string_view line = text.substr(from, text.find('\n', from) - from);
  return base::concat("\"", from == start ? "" : "...", shortened(line, 100), "\"");
}

/// A dump has three lines before the source, and ends in a newline even if the source does not.
void add_dumped(std::string_view dump, std::vector<std::string>& texts) {
  for (int line = 0; line < 3; ++line) dump.remove_prefix(dump.find('\n') + 1);
  texts.emplace_back(dump);
  texts.emplace_back(dump.substr(0, dump.size() - 1));
}

}  // namespace

std::optional<std::string> ChangedLines::text_of(const key::Field& field,
                                                 const key::Key& key) const {
  constexpr std::size_t kLargestFile = std::size_t{64} << 20;
  std::vector<std::string> texts;
  base::error_from<base::Error>([&] {
    const base::Digest id = key::recipe_fingerprint(key.fields);
    const auto recording = store::read_recording(disk_, id, store::Disk::Use::kNo);
    if (recording && recording->front == nvrtc::kFront) {
      nvrtc::Request request = nvrtc::decode_recipe(recording->recipe).request;
      texts.push_back(std::move(request.source));
      for (nvrtc::EmbeddedHeader& header : request.headers) texts.push_back(std::move(header.text));
    } else if (recording) {
      const scan::Recipe recipe = opencl::decode_recording(*recording, id).recipe;
      texts.emplace_back(recipe.text);
      for (const scan::Lookup& lookup : recipe.includes.lookups) {
        if (lookup.digest == field.digest) texts.push_back(lookup.content);
      }
    } else if (field.name == "header") {
      texts.push_back(os::read_file(field.label, kLargestFile).value_or(""));
    } else if (os::is_absolute(dump_)) {
      const base::Path path = dump_ / (base::to_hex(key.digest) + ".cl");
      add_dumped(os::read_file(path, kLargestFile).value_or(""), texts);
    }
  });
  for (std::string& text : texts) {
    if (base::digest_of(text) == field.digest) return std::move(text);
  }
  return std::nullopt;
}

std::optional<std::string> ChangedLines::first_in(const explain::Difference& difference,
                                                  const key::Key& before, const key::Key& after) {
  constexpr std::size_t kMostLookedFor = 100;
  const std::string& name = difference.field().name;
  if ((name != "source" && name != "header") || difference.before == nullptr ||
      difference.after == nullptr || ++looked_for_ > kMostLookedFor) {
    return std::nullopt;
  }
  const std::optional<std::string> was = text_of(*difference.before, before);
  const std::optional<std::string> is = was ? text_of(*difference.after, after) : std::nullopt;
  if (!was || !is) return std::nullopt;
  const auto [in_was, in_is] = first_difference(*was, *is);
  const auto line = std::ranges::count(std::string_view(*is).substr(0, in_is), '\n') + 1;
  return base::concat("line ", std::to_string(line), " went from ", quoted_line(*was, in_was),
                      " to ", quoted_line(*is, in_is));
}

}  // namespace clkiln::cli
