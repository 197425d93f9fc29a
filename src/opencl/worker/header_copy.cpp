#include "opencl/worker/header_copy.hpp"

#include <algorithm>
#include <cctype>

#include "base/path.hpp"
#include "base/text.hpp"
#include "opencl/scan/directives.hpp"
#include "opencl/scan/options.hpp"

namespace clkiln::worker {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;

/// Makes folders and symlinks below a root. Each path that reaches the file system, as a name or as
/// a symlink's target, is the root and a result of `walk`, so none leads out.
class TreeWriter {
 public:
  TreeWriter(const base::Path& root, const opencl::Symlinks& symlinks)
      : root_(root), symlinks_(symlinks) {}

  /// Makes the folders and symlinks on the way, and gives the path in the copy.
  [[nodiscard]] base::Path reach(const base::Path& path) const {
    return in_copy(checked_walk(path, [this](const base::Path& step, bool is_last) {
      base::Path target = follow(step);
      os::make_folders(is_last ? base::parent_of(in_copy(target)) : in_copy(target));
      return target;
    }));
  }

 private:
  template <class Enter>
  static base::Path checked_walk(const base::Path& path, Enter enter) {
    // The kernel would read "..\0" as "..".
    if (path.string().find('\0') != kNotFound) throw base::Error("a path holds a NUL");
    return opencl::walk(path, enter);
  }

  [[nodiscard]] base::Path in_copy(const base::Path& path) const {
    return path.has_relative_path() ? root_ / path.relative_path() : root_;
  }

  [[nodiscard]] base::Path follow(const base::Path& step) const {
    const auto symlink = symlinks_.find(step);
    if (symlink == symlinks_.end()) return step;
    base::Path target = checked_walk(symlink->second, [](const auto& same, bool) { return same; });
    os::make_symlink(in_copy(step), in_copy(target));
    return target;
  }

  const base::Path& root_;
  const opencl::Symlinks& symlinks_;
};

/// Whether every driver reads this path in options as one word, unchanged.
bool needs_no_quotes(std::string_view path) {
  return std::ranges::all_of(path, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._-").find(static_cast<char>(c)) != kNotFound;
  });
}

std::string move_include_folders(std::string options, const std::string& root) {
  const std::vector<scan::Word> operands = scan::include_operands(options);
  for (auto operand = operands.rbegin(); operand != operands.rend(); ++operand) {
    if (base::Path(operand->text).is_absolute())
      options.insert(options.find('/', operand->begin), root);
  }
  return options;
}

std::string move_absolute_includes(std::string_view source, const std::string& root) {
  std::string moved;
  std::size_t copied = 0;
  for (const std::size_t name : scan::SourceText(source).include_positions()) {
    if (!base::Path(source.substr(name, 3)).is_absolute()) continue;
    moved += base::concat(source.substr(copied, name - copied), root);
    copied = name;
  }
  return moved.append(source.substr(copied));
}

}  // namespace

HeaderCopy::HeaderCopy(const base::Path& parent, const scan::Recipe& recipe,
                       const opencl::Symlinks& symlinks)
    : scratch_(parent), root_(os::real_path(scratch_.path())), root_in_options_(root_) {
  const TreeWriter tree(root_, symlinks);
  working_folder_ = tree.reach(recipe.working_folder / ".");
  for (const scan::Lookup& lookup : recipe.includes.lookups) {
    if (!lookup.digest) continue;
    const base::Path path = tree.reach(recipe.working_folder / lookup.path);
    if (os::file_info(path)) continue;
    os::create_with_folders(path, os::File::Access::kCreate).write(lookup.content);
  }

  // Not every driver understands quotes, so such a root is named from the working folder instead.
  if (needs_no_quotes(root_.string())) return;
  root_in_options_ = base::parent_of(root_).lexically_relative(working_folder_) / root_.filename();
}

scan::Recipe HeaderCopy::redirect(const scan::Recipe& recipe) const {
  scan::Recipe moved = recipe;
  moved.working_folder = working_folder_;
  moved.text_digest.reset();
  if (recipe.options)
    moved.options = move_include_folders(*recipe.options, root_in_options_.string());
  if (!recipe.is_il) moved.text = move_absolute_includes(recipe.text, root_.string());
  return moved;
}

std::string HeaderCopy::restore_paths(std::string text) const {
  for (const base::Path& root : {working_folder_ / root_in_options_, root_in_options_, root_}) {
    text = base::without(text, root.string());
  }
  return text;
}

}  // namespace clkiln::worker
