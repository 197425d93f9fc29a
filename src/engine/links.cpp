#include "engine/links.hpp"

#include <set>

#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace clkiln::engine {
namespace {

class LinkFinder {
 public:
  void visit(const key::Recipe& recipe) {
    if (!visited_.insert(&recipe).second) return;
    for (const key::Lookup& lookup : recipe.includes.lookups) {
      if (!lookup.digest) continue;
      walk(base::join_path(recipe.working_folder, lookup.path),
           [this](const std::string& place, bool is_last) { return enter(place, is_last); });
    }
    for (const key::RecipePtr& input : recipe.inputs) visit(*input);
  }

  Links take() { return std::move(links_); }

 private:
  std::string enter(const std::string& place, bool is_last) {
    std::string target = base::real_path(place);
    if (target == "/") target.clear();
    if (is_last) {
      if (const auto info = base::file_info(place)) {
        target = files_.try_emplace(info->id, target).first->second;
      }
    }
    if (target != place) links_.emplace(place, target);
    return target;
  }

  Links links_;
  std::map<decltype(base::FileInfo::id), std::string> files_;
  std::set<const key::Recipe*> visited_;
};

}  // namespace

std::string walk(std::string_view path,
                 const std::function<std::string(const std::string&, bool)>& enter) {
  std::string place;
  const std::vector<std::string_view> steps = base::split(path, "/");
  for (const std::string_view& step : steps) {
    if (step == "..") {
      if (!place.empty()) place.erase(place.rfind('/'));
    } else if (step != ".") {
      place = enter(base::concat(place, "/", step), &step == &steps.back());
    }
  }
  return place;
}

Links find_links(const key::Recipe& recipe) {
  LinkFinder finder;
  finder.visit(recipe);
  return finder.take();
}

void write_links(base::Writer& writer, const Links& links) {
  writer.number(links.size());
  for (const auto& [place, target] : links) writer.text(place).text(target);
}

Links read_links(base::Reader& reader) {
  Links links;
  for (std::size_t left = reader.count(); left > 0; --left) {
    const std::string_view place = reader.text();
    links.emplace(place, reader.text());
  }
  return links;
}

}  // namespace clkiln::engine
