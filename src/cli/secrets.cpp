#include "cli/secrets.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace clkiln::cli {
namespace {

std::string without_option(std::string text, std::string_view option) {
  for (std::size_t at = 0; (at = base::lower(text).find(option, at)) != std::string::npos;) {
    at += option.size();
    text.replace(at, std::min(text.find_first_of("& \n", at), text.size()) - at, "***");
  }
  return text;
}

}  // namespace

std::string without_secrets(std::string_view text) {
  std::string shown;
  for (std::size_t mark = 0; (mark = text.find("://")) != std::string_view::npos;) {
    const bool is_folder = text.substr(0, mark).ends_with("file");
    shown += text.substr(0, mark + 3);
    text.remove_prefix(mark + 3);
    // A password may hold any character, so it runs to the last "@" before the next URL.
    const std::size_t end = text.substr(0, text.find("://")).rfind('@');
    if (end != std::string_view::npos && !is_folder) {
      shown += "***";
      text.remove_prefix(end);
    }
  }
  return without_option(without_option(shown.append(text), "token="), "password=");
}

}  // namespace clkiln::cli
