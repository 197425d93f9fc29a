#include "engine/header_copy.hpp"

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "base/path.hpp"
#include "base/text.hpp"
#include "key/options.hpp"

namespace clkiln::engine {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;

/// Makes folders, links and files below a root. Each path that reaches the file system, as a name
/// or as a link's target, is the root and a place from `walk`, so none leads out.
class TreeWriter {
 public:
  TreeWriter(const std::string& root, const Links& links) : root_(root), links_(links) {}

  /// Makes the folders and links on the way, and gives the path in the copy.
  [[nodiscard]] std::string reach(const std::string& path) const {
    return root_ + checked_walk(path, [this](const std::string& place, bool is_last) {
             std::string target = follow_link(place);
             base::make_folders(is_last ? base::parent_of(root_ + target) : root_ + target);
             return target;
           });
  }

 private:
  template <class Enter>
  static std::string checked_walk(const std::string& path, Enter enter) {
    // The kernel would read "..\0" as "..".
    if (path.find('\0') != kNotFound) throw std::runtime_error("a path holds a NUL");
    return walk(path, enter);
  }

  [[nodiscard]] std::string follow_link(const std::string& place) const {
    const auto link = links_.find(place);
    if (link == links_.end()) return place;
    std::string target = checked_walk(link->second, [](const auto& step, bool) { return step; });
    base::make_link(root_ + place, root_ + target);
    return target;
  }

  const std::string& root_;
  const Links& links_;
};

/// Whether every driver reads this path in options as one word, unchanged.
bool needs_no_quotes(std::string_view path) {
  return std::ranges::all_of(path, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._-").find(static_cast<char>(c)) != kNotFound;
  });
}

std::string move_include_folders(std::string options, const std::string& root) {
  const std::vector<key::Word> operands = key::include_operands(options);
  for (auto operand = operands.rbegin(); operand != operands.rend(); ++operand) {
    if (operand->text.starts_with('/')) options.insert(options.find('/', operand->begin), root);
  }
  return options;
}

/// Where the name starts in a line that is plainly `#include "/...` or `#include </...`.
std::size_t absolute_name_in(std::string_view line) {
  std::size_t at = base::byte_order_mark_size(line);
  for (const std::string_view token : {"#", "include", ""}) {
    at = line.find_first_not_of(" \t", at);
    if (at == kNotFound || !line.substr(at).starts_with(token)) return kNotFound;
    at += token.size();
  }
  return line.substr(at).starts_with("\"/") || line.substr(at).starts_with("</") ? at + 1
                                                                                 : kNotFound;
}

/// Whether `R"` is followed by a delimiter and "(", as it is not at the end of "ERROR".
bool may_open_raw_string(std::string_view line) {
  for (std::size_t at = line.find("R\""); at != kNotFound; at = line.find("R\"", at + 1)) {
    constexpr std::size_t kLongestDelimiter = 16;
    const std::string_view rest = line.substr(at + 2, kLongestDelimiter + 1);
    const std::size_t end = rest.find_first_of("() ");
    if (end != kNotFound && rest[end] == '(') return true;
  }
  return false;
}

/// Leaves alone a line that may lie inside a string: a continued one, and any after a raw string.
std::string move_absolute_includes(std::string_view source, const std::string& root) {
  std::string moved;
  bool continued = false;
  bool after_raw_string = false;
  while (!source.empty()) {
    const std::string_view line = source.substr(0, std::min(source.find('\n'), source.size()) + 1);
    source.remove_prefix(line.size());
    const std::size_t name = continued || after_raw_string ? kNotFound : absolute_name_in(line);
    moved += name == kNotFound ? std::string(line)
                               : base::concat(line.substr(0, name), root, line.substr(name));
    continued = base::trim(line).ends_with('\\') || base::trim(line).ends_with("?\?/");
    after_raw_string = after_raw_string || may_open_raw_string(line);
  }
  return moved;
}

}  // namespace

HeaderCopy::HeaderCopy(const std::string& parent, const key::Recipe& recipe, const Links& links)
    : scratch_(parent), root_(base::real_path(scratch_.path())), root_in_options_(root_) {
  const TreeWriter tree(root_, links);
  working_folder_ = tree.reach(recipe.working_folder + "/.");
  for (const key::Lookup& lookup : recipe.includes.lookups) {
    if (!lookup.digest) continue;
    const std::string path = tree.reach(base::join_path(recipe.working_folder, lookup.path));
    if (base::file_info(path)) continue;
    base::create_with_folders(path, base::File::Access::kCreate).write(lookup.content);
  }

  // Not every driver understands quotes, so such a root is named from the working folder instead.
  if (needs_no_quotes(root_)) return;
  root_in_options_ = base::concat("../", base::file_name_of(root_));
  for (const char c : std::string_view(working_folder_).substr(root_.size())) {
    if (c == '/') root_in_options_.insert(0, "../");
  }
}

key::Recipe HeaderCopy::redirect(const key::Recipe& recipe) const {
  key::Recipe moved = recipe;
  moved.working_folder = working_folder_;
  if (recipe.options) moved.options = move_include_folders(*recipe.options, root_in_options_);
  if (!recipe.is_il) moved.text = move_absolute_includes(recipe.text, root_);
  return moved;
}

std::string HeaderCopy::restore_paths(std::string text) const {
  for (const std::string& root :
       {base::join_path(working_folder_, root_in_options_), root_in_options_, root_}) {
    text = base::without(text, root);
  }
  return text;
}

}  // namespace clkiln::engine
