#include "opencl/scan/includes.hpp"

#include "core/key/bypass.hpp"
#include "opencl/scan/headers.hpp"
#include "opencl/scan/layout.hpp"
#include "opencl/scan/limits.hpp"
#include "opencl/scan/markers.hpp"
#include "opencl/scan/note.hpp"
#include "opencl/scan/options.hpp"
#include "opencl/scan/pasting.hpp"
#include "opencl/scan/walk.hpp"
#include "os/paths.hpp"

namespace clkiln::scan {
namespace {

void check_sizes(const Recipe& recipe) {
  check_limit(recipe.options ? recipe.options->size() : 0, kMaxOptionsSize, "bytes of options");
  std::size_t source_size = recipe.text.size();
  for (const EmbeddedHeader& header : recipe.headers) source_size += header.text.size();
  check_limit(source_size, kMaxSourceSize, "bytes of source");
}

/// Which of those with no file are to be among the lookups.
enum class Places { kAll, kSome };

class Scan {
 public:
  Scan(const Recipe& recipe, Places places)
      : recipe_(recipe),
        options_(parse_options(recipe.options.value_or(""))),
        headers_(options_.include_folders, recipe.sees_system_headers, places == Places::kSome),
        texts_(recipe) {}

  Includes includes(bool literally, bool keep_content) {
    trace_.emplace(texts_, headers_, Trace::Way{.keeps_content = keep_content});
    is_plain_ = !literally && trace_->follow_while_plain();
    if (!literally && !is_plain_) {
      // It may have come to a file that the walk does not, behind a #pragma once.
      trace_.reset();
      headers_.start_again();
      reached_ = walk(recipe_, texts_, headers_);
    }
    Pieces pieces(recipe_, texts_, headers_);
    if (pieces.spell("pop_macro")) reached_.reset();
    const std::size_t walked_files = headers_.found().size();
    if (!trace_)
      trace_.emplace(texts_, headers_,
                     Trace::Way{.reached = reached(), .keeps_content = keep_content});
    Includes includes = trace_->finish();
    if (headers_.found().size() != walked_files) pieces = Pieces(recipe_, texts_, headers_);
    Findings findings = reached_ ? reached_->findings : trace_->findings();
    findings.add(pieces.findings());
    if (!findings.unnamed_file.empty())
      throw key::Bypass(key::Reason::kComputedInclude, findings.unnamed_file);

    includes.paths_matter = options_.debug_info || (findings.uses_paths && trace_->found_files());
    includes.time_macro = findings.time_macro;
    return includes;
  }

  /// The same if the note holds. Otherwise nothing, and `includes` may follow.
  std::optional<Includes> includes_by(const Note& note, bool keep_content) {
    // Its names may now lead to files that the program no longer includes.
    Includes includes = base::default_on<base::Error>([&] {
      const Trace::Way way{.noted = note.names ? &*note.names : nullptr,
                           .keeps_content = keep_content};
      return Trace(texts_, headers_, way).finish();
    });
    if (includes.digest != note.includes) {
      headers_.start_again();
      return std::nullopt;
    }
    includes.paths_matter = note.paths_matter;
    includes.time_macro = note.time_macro;
    return includes;
  }

  /// After `includes`, for a recipe that has its outcome.
  [[nodiscard]] Note note() const {
    const Includes& includes = recipe_.includes;
    return {includes.digest, reached_ ? std::optional(trace_->names_used()) : std::nullopt,
            includes.paths_matter, includes.time_macro, recipe_.tokens};
  }

  /// After `includes`. Nothing if that has counted names in comments.
  std::optional<TokenDigests> tokens() {
    const auto all =
        is_plain_ || reached_ ? digest_tokens(recipe_, texts_, headers_) : std::nullopt;
    if (!all) return std::nullopt;
    base::Writer embedded;
    for (std::size_t i = 0; i < recipe_.headers.size(); ++i)
      embedded.text(recipe_.headers[i].name).digest(all->at(&texts_.all[1 + i]));
    Trace trace(texts_, headers_, {.reached = reached(), .tokens = &*all});
    return TokenDigests{all->at(&texts_.all.front()), base::digest_of(embedded.bytes()),
                        trace.finish().digest};
  }

  /// Of all the texts that it has read.
  [[nodiscard]] std::size_t size() const {
    std::size_t size = 0;
    for (const SourceText& text : texts_.all) size += text.size();
    for (const Header* header : headers_.found()) size += header->content.size();
    return size;
  }

 private:
  [[nodiscard]] const Reached* reached() const { return reached_ ? &*reached_ : nullptr; }

  const Recipe& recipe_;
  Options options_;
  Headers headers_;
  OwnTexts texts_;
  std::optional<Reached> reached_;
  std::optional<Trace> trace_;
  bool is_plain_ = false;
};

auto with_scan(const Recipe& recipe, Places places, const auto& use) try {
  check_sizes(recipe);
  Scan scan(recipe, places);
  return use(scan);
} catch (const os::Error& error) {
  throw key::Bypass(key::Reason::kUnreadableInclude, error.what());
}

key::PathWatch::Absences empty_places_of(const std::set<std::string>& names, const Recipe& recipe) {
  key::PathWatch::Absences absences;
  std::set<base::Path> subfolders;
  for (const base::Path name : names) {
    subfolders.insert(name.parent_path());
    absences.names.insert(base::file_name_of(name));
  }
  if (names.empty()) return absences;
  for (const std::string& folder : parse_options(recipe.options.value_or("")).include_folders) {
    // The parent of a name, so that it has no slash at its end.
    for (const base::Path& subfolder : subfolders)
      absences.folders.push_back(
          (os::joined(recipe.working_folder, folder) / subfolder / "name").parent_path());
  }
  return absences;
}

}  // namespace

Includes scan_includes(const Recipe& recipe, bool keep_content) {
  return with_scan(recipe, keep_content ? Places::kAll : Places::kSome,
                   [&](Scan& scan) { return scan.includes(false, keep_content); });
}

void scan_recipe(Recipe& recipe, bool keep_content, const store::Disk* disk) {
  constexpr std::size_t kWorthANote = std::size_t{32} << 10;
  with_scan(recipe, keep_content ? Places::kAll : Places::kSome, [&](Scan& scan) {
    const bool has_text = !recipe.is_il && recipe.kind != Kind::kLink;
    const bool may_note = has_text && disk != nullptr;
    recipe.text_digest =
        may_note ? std::optional(base::digest_of(before_random_part(recipe.text))) : std::nullopt;
    const base::Digest id = may_note ? note_id(recipe) : base::Digest();
    const std::optional<Note> note = may_note ? read_note(*disk, id) : std::nullopt;
    if (auto includes = note ? scan.includes_by(*note, keep_content) : std::nullopt) {
      recipe.includes = *std::move(includes);
      recipe.tokens = note->tokens;
      return;
    }
    recipe.includes = scan.includes(false, keep_content);
    if (has_text) recipe.tokens = scan.tokens();
    if (may_note && scan.size() >= kWorthANote) write_note(*disk, id, scan.note());
  });
}

bool same_includes(const Includes& one, const Includes& other) {
  // With no lookups, the digest is not in the key.
  return one.digest == other.digest && one.paths_matter == other.paths_matter &&
         one.lookups.empty() == other.lookups.empty();
}

bool options_look_for_files(const std::string& options) {
  Recipe options_alone;
  options_alone.options = options;
  const Includes includes =
      with_scan(options_alone, Places::kAll, [](Scan& scan) { return scan.includes(true, false); });
  if (!includes.time_macro.empty()) throw key::Bypass(key::Reason::kTimeMacro, includes.time_macro);
  return !includes.lookups.empty();
}

bool includes_unchanged(const Recipe& recipe) {
  if (recipe.includes.lookups.empty()) return true;
  return base::default_on<key::Bypass>(
      [&] { return same_includes(scan_includes(recipe, false), recipe.includes); });
}

IncludeWatch::IncludeWatch(const Recipe& recipe) : recipe_(recipe) {
  // The scan could examine them all, so a failure means that one has changed.
  base::error_from<base::Error>([&] {
    std::optional<Includes> again;
    if (recipe.includes.lacks_empty_places && recipe.includes.listed_names.empty()) {
      again = scan_includes(recipe, false);
      if (!same_includes(*again, recipe.includes)) return;
    }
    const Includes& includes = again ? *again : recipe.includes;
    std::vector<base::Path> paths;
    for (const Lookup& lookup : includes.lookups)
      paths.push_back(os::joined(recipe.working_folder, lookup.path));
    paths_.emplace(paths, empty_places_of(includes.listed_names, recipe));
  });
}

// The scan comes first: what it finds was there all along if nothing has been touched by its end.
bool IncludeWatch::all_is_as_keyed() {
  return base::default_on<os::Error>(
      [&] { return paths_ && includes_unchanged(recipe_) && !paths_->saw_change(); });
}

}  // namespace clkiln::scan
