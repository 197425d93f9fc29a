#include "opencl/scan/includes.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "base/text.hpp"
#include "core/key/bypass.hpp"
#include "opencl/scan/headers.hpp"
#include "opencl/scan/layout.hpp"
#include "opencl/scan/limits.hpp"
#include "opencl/scan/options.hpp"
#include "opencl/scan/pasting.hpp"
#include "opencl/scan/walk.hpp"
#include "os/paths.hpp"

namespace clkiln::scan {
namespace {

/// Writes down which file each name of each text finds in each place, and each file's content.
class Trace {
 public:
  /// With no `reached`, it takes every name that a text holds. With `tokens`, those stand for
  /// the files, and the digest is the same whether or not a walk was needed.
  Trace(const OwnTexts& texts, Headers& headers, const Reached* reached, bool keep_content,
        const DigestsOfTexts* tokens = nullptr)
      : headers_(headers), reached_(reached), keep_content_(keep_content), tokens_(tokens) {
    if (reached_ != nullptr && tokens_ == nullptr) trace_.text("reached");
    for (const SourceText& text : texts.all) {
      add(text, std::nullopt, 0);
      // An embedded header may be included from nowhere.
      if (&text != &texts.all.front() && !text.names().empty()) is_plain_ = false;
    }
  }

  /// Follows the names while every text is plain, and gives whether they all were. If so a walk
  /// would reach just the names that are written, whatever the macros are.
  bool follow_while_plain() {
    for (; is_plain_ && !waiting_.empty(); waiting_.pop_front()) follow(waiting_.front());
    return is_plain_;
  }

  Includes finish() {
    for (; !waiting_.empty(); waiting_.pop_front()) follow(waiting_.front());
    includes_.digest = base::digest_of(trace_.bytes());
    return std::move(includes_);
  }

  /// Of all the texts that it came to, read literally.
  [[nodiscard]] const Findings& findings() const { return findings_; }
  [[nodiscard]] bool found_files() const { return !files_.empty(); }

 private:
  using Names = std::vector<std::string>;

  struct Includer {
    const Names* names;
    std::optional<base::Path> folder;  ///< Nothing for text that is not a file.
    std::size_t depth;
  };

  struct File {
    std::size_t number = 0;
    std::set<os::FileInfo::Id> followed_in;
  };

  [[nodiscard]] const Names& names_of(const SourceText& text) const {
    if (reached_ == nullptr) return text.names();
    const auto found = reached_->names.find(&text);
    return found == reached_->names.end() ? no_names_ : found->second;
  }

  void add(const SourceText& text, std::optional<base::Path> folder, std::size_t depth) {
    findings_.add(text.findings());
    is_plain_ = is_plain_ && text.is_plain();
    const Names& names = names_of(text);
    // Where the content alone does not say which names a text has, their number and order do.
    if (tokens_ != nullptr) {
      trace_.number(std::set<std::string_view>(names.begin(), names.end()).size());
    } else if (reached_ != nullptr) {
      trace_.number(names.size());
    }
    if (names.empty()) return;
    check_limit(depth, kMaxIncludeDepth, "levels of includes");
    waiting_.push_back({&names, std::move(folder), depth});
  }

  void follow(const Includer& includer) {
    std::set<std::string_view> seen;
    for (const std::string& name : *includer.names) {
      if (!seen.insert(name).second) continue;
      for (const Location& location : headers_.locations(name, includer.folder)) {
        check_limit(++lookups_, kMaxLookups, "places to look for headers");
        if (!location.mark.empty()) trace_.text(location.mark);
        const std::size_t number = look_up(location.path, includer.depth + 1);
        trace_.number(number);
      }
    }
  }

  /// The number of the file at `path`; 0 if there is none.
  std::size_t look_up(const base::Path& path, std::size_t depth) {
    const auto [known, is_new] = numbers_.try_emplace(path.string(), 0);
    if (!is_new) return known->second;
    Lookup& lookup = includes_.lookups.emplace_back(Lookup{path.string()});
    const Header* header = headers_.at(path);
    if (header == nullptr) return 0;
    lookup.digest = header->digest;
    if (keep_content_) {
      check_limit(size_ += header->content.size(), kMaxIncludedSize, "bytes of headers");
      lookup.content = header->content;
    }
    File& file = files_[header];
    const bool is_first = file.number == 0;
    if (is_first) {
      file.number = files_.size();
      trace_.digest(tokens_ != nullptr ? tokens_->at(&header->text) : header->digest);
    }
    const base::Path folder = base::Path(path).remove_filename();
    const bool is_due = names_of(header->text).empty()
                            ? is_first
                            : file.followed_in.insert(headers_.id_of(folder)).second;
    if (is_due) add(header->text, folder, depth);
    return known->second = file.number;
  }

  Headers& headers_;
  const Reached* reached_;
  bool keep_content_;
  const DigestsOfTexts* tokens_;
  bool is_plain_ = true;
  const Names no_names_;
  std::deque<Includer> waiting_;
  std::unordered_map<std::string, std::size_t> numbers_;
  std::map<const Header*, File> files_;
  std::size_t lookups_ = 0;
  std::size_t size_ = 0;
  Findings findings_;
  base::Writer trace_;
  Includes includes_;
};

void check_sizes(const Recipe& recipe) {
  check_limit(recipe.options ? recipe.options->size() : 0, kMaxOptionsSize, "bytes of options");
  std::size_t source_size = recipe.text.size();
  for (const EmbeddedHeader& header : recipe.headers) source_size += header.text.size();
  check_limit(source_size, kMaxSourceSize, "bytes of source");
}

class Scan {
 public:
  explicit Scan(const Recipe& recipe)
      : recipe_(recipe),
        options_(parse_options(recipe.options.value_or(""))),
        headers_(options_.include_folders, recipe.sees_system_headers),
        texts_(recipe) {}

  Includes includes(bool literally, bool keep_content) {
    std::optional<Trace> trace(std::in_place, texts_, headers_, nullptr, keep_content);
    is_plain_ = !literally && trace->follow_while_plain();
    if (!literally && !is_plain_) {
      // It may have come to a file that the walk does not, behind a #pragma once.
      trace.reset();
      headers_.start_again();
      reached_ = walk(recipe_, texts_, headers_);
    }
    Pieces pieces(recipe_, texts_, headers_);
    if (pieces.spell("pop_macro")) reached_.reset();
    const std::size_t walked_files = headers_.found().size();
    if (!trace) trace.emplace(texts_, headers_, reached_ ? &*reached_ : nullptr, keep_content);
    Includes includes = trace->finish();
    if (headers_.found().size() != walked_files) pieces = Pieces(recipe_, texts_, headers_);
    Findings findings = reached_ ? reached_->findings : trace->findings();
    findings.add(pieces.findings());
    if (!findings.unnamed_file.empty())
      throw key::Bypass(key::Reason::kComputedInclude, findings.unnamed_file);

    includes.paths_matter = options_.debug_info || (findings.uses_paths && trace->found_files());
    includes.time_macro = findings.time_macro;
    return includes;
  }

  /// After `includes`. Nothing if that has counted names in comments.
  std::optional<TokenDigests> tokens() {
    const auto all =
        is_plain_ || reached_ ? digest_tokens(recipe_, texts_, headers_) : std::nullopt;
    if (!all) return std::nullopt;
    base::Writer embedded;
    for (std::size_t i = 0; i < recipe_.headers.size(); ++i)
      embedded.text(recipe_.headers[i].name).digest(all->at(&texts_.all[1 + i]));
    Trace trace(texts_, headers_, reached_ ? &*reached_ : nullptr, false, &*all);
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
  const Recipe& recipe_;
  Options options_;
  Headers headers_;
  OwnTexts texts_;
  std::optional<Reached> reached_;
  bool is_plain_ = false;
};

auto with_scan(const Recipe& recipe, const auto& use) try {
  check_sizes(recipe);
  Scan scan(recipe);
  return use(scan);
} catch (const os::Error& error) {
  throw key::Bypass(key::Reason::kUnreadableInclude, error.what());
}

}  // namespace

Includes scan_includes(const Recipe& recipe, bool keep_content) {
  return with_scan(recipe, [&](Scan& scan) { return scan.includes(false, keep_content); });
}

void scan_recipe(Recipe& recipe, bool keep_content, const store::Disk* disk) {
  constexpr std::size_t kWorthANote = std::size_t{32} << 10;
  with_scan(recipe, [&](Scan& scan) {
    recipe.includes = scan.includes(false, keep_content);
    if (recipe.is_il || recipe.kind == Kind::kLink) return;
    const auto find = [&] { return scan.tokens(); };
    recipe.tokens =
        disk != nullptr && scan.size() >= kWorthANote ? remembered(*disk, recipe, find) : find();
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
      with_scan(options_alone, [](Scan& scan) { return scan.includes(true, false); });
  if (!includes.time_macro.empty()) throw key::Bypass(key::Reason::kTimeMacro, includes.time_macro);
  return !includes.lookups.empty();
}

bool includes_unchanged(const Recipe& recipe) {
  if (recipe.includes.lookups.empty()) return true;
  return base::default_on<key::Bypass>(
      [&] { return same_includes(scan_includes(recipe, false), recipe.includes); });
}

IncludeWatch::IncludeWatch(const Recipe& recipe) : recipe_(recipe) {
  std::vector<base::Path> paths;
  paths.reserve(recipe.includes.lookups.size());
  for (const Lookup& lookup : recipe.includes.lookups)
    paths.push_back(os::joined(recipe.working_folder, lookup.path));
  // The scan could examine them all, so a failure means that one has changed.
  base::error_from<os::Error>([&] { paths_.emplace(paths); });
}

// The scan comes first: what it finds was there all along if nothing has been touched by its end.
bool IncludeWatch::all_is_as_keyed() {
  return base::default_on<os::Error>(
      [&] { return paths_ && includes_unchanged(recipe_) && !paths_->saw_change(); });
}

}  // namespace clkiln::scan
