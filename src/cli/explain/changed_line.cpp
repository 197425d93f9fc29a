#include "cli/explain/changed_line.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "cli/layout.hpp"
#include "nvrtc/recording.hpp"
#include "opencl/build/recording.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"

namespace clkiln::cli {
namespace {

/// The line of `text` that starts at `start`, with the part around `place` if it is long.
std::string quoted_line(std::string_view text, std::size_t start, std::size_t place) {
  constexpr std::size_t kLead = 40;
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
  const std::string_view same(was->begin(), std::ranges::mismatch(*was, *is).in1);
  const std::size_t start = same.rfind('\n') + 1;
  return base::concat("line ", std::to_string(std::ranges::count(same, '\n') + 1), " went from ",
                      quoted_line(*was, start, same.size()), " to ",
                      quoted_line(*is, start, same.size()));
}

}  // namespace clkiln::cli
