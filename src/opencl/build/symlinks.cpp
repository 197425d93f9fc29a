#include "opencl/build/symlinks.hpp"

#include <set>
#include <string_view>

#include "os/file.hpp"

namespace clkiln::opencl {
namespace {

class SymlinkFinder {
 public:
  void visit(const scan::Recipe& recipe) {
    if (!visited_.insert(&recipe).second) return;
    for (const scan::Lookup& lookup : recipe.includes.lookups) {
      if (!lookup.digest) continue;
      walk(recipe.working_folder / lookup.path,
           [this](const base::Path& step, bool is_last) { return enter(step, is_last); });
    }
    for (const scan::RecipePtr& input : recipe.inputs) visit(*input);
  }

  Symlinks take() { return std::move(symlinks_); }

 private:
  base::Path enter(const base::Path& step, bool is_last) {
    base::Path target = os::real_path(step);
    if (const auto info = is_last ? os::file_info(step) : std::nullopt) {
      target = files_.try_emplace(info->id, target).first->second;
    }
    if (target != step) symlinks_.emplace(step, target);
    return target;
  }

  Symlinks symlinks_;
  std::map<os::FileInfo::Id, base::Path> files_;
  std::set<const scan::Recipe*> visited_;
};

}  // namespace

base::Path walk(const base::Path& path,
                const std::function<base::Path(const base::Path&, bool)>& enter) {
  base::Path reached = path.root_name() / "/";
  const base::Path steps = path.relative_path();
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    if (*step == "..") {
      reached = reached.parent_path();
    } else if (*step != "." && !step->empty()) {
      reached = enter(reached / *step, std::next(step) == steps.end());
    }
  }
  return reached;
}

Symlinks find_symlinks(const scan::Recipe& recipe) {
  SymlinkFinder finder;
  finder.visit(recipe);
  return finder.take();
}

void write_symlinks(base::Writer& writer, const Symlinks& symlinks) {
  writer.number(symlinks.size());
  for (const auto& [path, target] : symlinks) writer.text(path.string()).text(target.string());
}

Symlinks read_symlinks(base::Reader& reader) {
  Symlinks symlinks;
  for (std::size_t left = reader.count(); left > 0; --left) {
    const std::string_view path = reader.text();
    symlinks.emplace(path, reader.text());
  }
  return symlinks;
}

}  // namespace clkiln::opencl
