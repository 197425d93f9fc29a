#include "engine/dump.hpp"

#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace clkiln::engine {
namespace {

/// Keeps lines and tabs, and spells out every other control character.
std::string for_terminal(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\t\r\n"), text.size());
    shown += base::printable(text.substr(0, end));
    if (end < text.size() && text.substr(end, 2) != "\r\n")
      shown += text[end] == '\t' ? '\t' : '\n';
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return shown;
}

}  // namespace

void dump(const std::string& target, const key::Recipe& recipe, const std::string& device_name,
          const base::Digest& key) {
  const std::string name = base::to_hex(key);
  std::string text = base::concat("// device: ", base::printable(device_name),
                                  "\n// options: ", base::printable(recipe.options.value_or("")),
                                  "\n// ", name_of(recipe.kind), ": ", name, "\n");
  if (!recipe.is_il) text += recipe.text;
  if (!text.ends_with('\n')) text += '\n';

  if (target == "stderr") return base::write_to_stream(2, for_terminal(text));
  base::write_file(base::join_path(target, name + ".cl"), text);
  if (recipe.is_il) base::write_file(base::join_path(target, name + ".spv"), recipe.text);
}

}  // namespace clkiln::engine
