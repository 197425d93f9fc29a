#include "opencl/scan/trace.hpp"

#include "opencl/scan/limits.hpp"

namespace clkiln::scan {

Trace::Trace(const OwnTexts& texts, Headers& headers, Way way) : headers_(headers), way_(way) {
  if (!is_literal() && way_.tokens == nullptr) trace_.text("reached");
  for (const SourceText& text : texts.all) {
    add(text, take_names(text), std::nullopt, 0);
    // An embedded header may be included from nowhere.
    if (&text != &texts.all.front() && !text.names().empty()) is_plain_ = false;
  }
}

bool Trace::follow_while_plain() {
  for (; is_plain_ && !waiting_.empty(); waiting_.pop_front()) follow(waiting_.front());
  return is_plain_;
}

Includes Trace::finish() {
  for (; !waiting_.empty(); waiting_.pop_front()) follow(waiting_.front());
  includes_.digest = base::digest_of(trace_.bytes());
  return std::move(includes_);
}

std::vector<Trace::Names> Trace::names_used() const {
  std::vector<Names> all;
  all.reserve(used_.size());
  for (const Names* names : used_) all.push_back(*names);
  return all;
}

const Trace::Names& Trace::take_names(const SourceText& text) {
  const Names* names = is_literal() ? &text.names() : &no_names_;
  if (way_.noted != nullptr && used_.size() < way_.noted->size())
    names = &(*way_.noted)[used_.size()];
  if (way_.reached != nullptr && way_.reached->names.contains(&text))
    names = &way_.reached->names.at(&text);
  return *used_.emplace_back(names);
}

void Trace::add(const SourceText& text, const Names& names, std::optional<base::Path> folder,
                std::size_t depth) {
  findings_.add(text.findings());
  is_plain_ = is_plain_ && text.is_plain();
  // Where the content alone does not say which names a text has, their number and order do.
  if (way_.tokens != nullptr) {
    trace_.number(std::set<std::string_view>(names.begin(), names.end()).size());
  } else if (!is_literal()) {
    trace_.number(names.size());
  }
  if (names.empty()) return;
  check_limit(depth, kMaxIncludeDepth, "levels of includes");
  waiting_.push_back({&names, std::move(folder), depth});
}

void Trace::follow(const Includer& includer) {
  std::set<std::string_view> seen;
  for (const std::string& name : *includer.names) {
    if (!seen.insert(name).second) continue;
    bool is_listed = false;
    for (const Location& location : headers_.locations(name, includer.folder)) {
      check_limit(++lookups_, kMaxLookups, "places to look for headers");
      if (!location.mark.empty()) trace_.text(location.mark);
      const bool is_empty = location.kind == Location::Kind::kListedAsEmpty;
      is_listed = is_listed || is_empty;
      const std::size_t number = is_empty ? 0 : look_up(location.path, includer.depth + 1);
      trace_.number(number);
    }
    if (is_listed) includes_.listed_names.insert(name);
    includes_.lacks_empty_places = !includes_.listed_names.empty();
  }
}

std::size_t Trace::look_up(const base::Path& path, std::size_t depth) {
  const auto [known, is_new] = numbers_.try_emplace(path.string(), 0);
  if (!is_new) return known->second;
  Lookup& lookup = includes_.lookups.emplace_back(Lookup{path.string()});
  const Header* header = headers_.at(path);
  if (header == nullptr) return 0;
  lookup.digest = header->digest;
  if (way_.keeps_content) {
    check_limit(size_ += header->content.size(), kMaxIncludedSize, "bytes of headers");
    lookup.content = header->content;
  }
  File& file = files_[header];
  const bool is_first = file.number == 0;
  if (is_first) {
    file.number = files_.size();
    file.names = &take_names(header->text);
    trace_.digest(way_.tokens != nullptr ? way_.tokens->at(&header->text) : header->digest);
  }
  const base::Path folder = base::Path(path).remove_filename();
  const bool is_due =
      file.names->empty() ? is_first : file.followed_in.insert(headers_.id_of(folder)).second;
  if (is_due) add(header->text, *file.names, folder, depth);
  return known->second = file.number;
}

}  // namespace clkiln::scan
