#include "cli/config/settings_editor.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/json.hpp"
#include "settings/file.hpp"

namespace clkiln::cli {
namespace {

/// Where each line starts, after a byte order mark, and last where the text ends.
std::vector<std::size_t> line_starts(std::string_view text) {
  std::vector<std::size_t> starts = {base::byte_order_mark_size(text)};
  for (std::size_t i = starts.front(); i < text.size(); ++i) {
    const bool ends_line = text[i] == '\n' || (text[i] == '\r' && text.substr(i, 2) != "\r\n");
    if (ends_line || i + 1 == text.size()) starts.push_back(i + 1);
  }
  return starts;
}

std::string_view line_ending_of(std::string_view text) {
  if (base::contains(text, "\r\n")) return "\r\n";
  return base::contains(text, "\r") ? "\r" : "\n";
}

/// The length of "name = value" at the start of `text`, without a comment after it. A value may
/// hold "#" and span lines, so this is the shortest part that the parser reads the same way.
std::size_t statement_length(std::string_view text, const settings::SettingLine& line) {
  const auto without_space = [&](std::size_t end) {
    return text.substr(0, end).find_last_not_of(" \t") + 1;
  };
  const auto next_stop = [&](std::size_t from) {
    return std::min(text.find_first_of("#\r\n", from), text.size());
  };
  for (std::size_t end = next_stop(0); line.problem.empty(); end = next_stop(end + 1)) {
    const std::vector<settings::SettingLine> read =
        settings::parse_settings_file(text.substr(0, end));
    if (read.size() == 1 && read[0].problem.empty() && read[0].value == line.value) {
      return without_space(end);
    }
    if (end == text.size()) break;
  }
  return without_space(std::min({text.find_first_of("\r\n"), text.find(" #"), text.size()}));
}

std::string statement_for(const settings::Setting& setting, const std::string& value) {
  const auto quoted = [&](Json::error_handler_t bad_bytes) {
    return Json(value).dump(-1, ' ', false, bad_bytes);
  };
  std::string text = quoted(Json::error_handler_t::ignore);
  if (text != quoted(Json::error_handler_t::replace))
    throw base::Error("the value is not UTF-8", "put it in " + setting.variable());
  // TOML's strings take JSON's escapes, and want one more.
  for (std::size_t at = 0; (at = text.find('\x7f', at)) != std::string::npos;) {
    text.replace(at, 1, "\\u007f");
  }
  return base::concat(setting.name, " = ", is_switch(setting) ? value : text);
}

}  // namespace

std::string with_setting(std::string_view text, const settings::Setting& setting,
                         const std::optional<std::string>& value) {
  if (base::contains(text, std::string_view("\0", 1))) {
    throw base::Error("the file is not UTF-8 text", "save it as UTF-8");
  }
  const std::vector<std::size_t> starts = line_starts(text);
  const std::vector<settings::SettingLine> lines = settings::parse_settings_file(text);
  std::string statement = value ? statement_for(setting, *value) : "";
  std::string edited(text);
  std::size_t new_line_at = text.size();

  // From the end, so that the places still to be edited do not move. The last statement is the one
  // that counts: it is replaced, and any before it are removed.
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    const std::size_t start = starts.at(line->line - 1);
    const std::size_t begin = std::min(text.find_first_not_of(" \t", start), text.size());
    // Below a table's heading, a new line would belong to the table.
    if (text.substr(begin, 1) == "[") new_line_at = start;
    if (settings::find_setting(line->name) != &setting) continue;

    const std::size_t end = begin + statement_length(text.substr(begin), *line);
    const std::size_t next = *std::ranges::lower_bound(starts, end);
    if (!statement.empty()) {
      edited.replace(begin, end - begin, std::exchange(statement, ""));
    } else {
      edited.erase(start, std::min(text.find('#', end), next) - start);
    }
  }
  if (statement.empty()) return edited;

  const std::string_view ending = line_ending_of(text);
  const bool line_is_open = new_line_at > starts.front() && text[new_line_at - 1] != '\n' &&
                            text[new_line_at - 1] != '\r';
  return edited.insert(new_line_at, base::concat(line_is_open ? ending : "", statement, ending));
}

}  // namespace clkiln::cli
