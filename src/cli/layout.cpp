#include "cli/layout.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace clkiln::cli {
using base::width_of;

std::vector<std::string> aligned(const std::vector<Row>& rows,
                                 const std::vector<std::size_t>& to_the_right) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    // A row's last cell may run on under the columns that the row lacks.
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (i + 1 == row.size() && std::ranges::count(to_the_right, i) == 0) break;
      widths[i] = std::max(widths[i], width_of(base::printable(row[i])));
    }
  }
  std::vector<std::string> lines;
  for (const Row& row : rows) {
    std::string& line = lines.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = base::printable(row[i]);
      const std::string gap(widths[i] - std::min(widths[i], width_of(cell)), ' ');
      line += (std::ranges::count(to_the_right, i) != 0 ? gap + cell : cell + gap) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

std::string columns(const std::vector<Row>& rows, const std::vector<std::size_t>& to_the_right) {
  return rows.empty() ? "" : base::join(aligned(rows, to_the_right), "\n") + "\n";
}

std::string wrapped(std::string_view lead, std::string_view text) {
  constexpr std::size_t kLineWidth = 80;
  const std::size_t indent = width_of(lead);
  std::string lines(lead);
  std::size_t column = indent;
  for (const std::string_view word : base::split(text, " \n")) {
    if (column > indent && column + 1 + width_of(word) > kLineWidth) {
      lines += "\n" + std::string(indent, ' ');
      column = indent;
    } else if (column > indent) {
      lines += ' ';
      ++column;
    }
    lines += word;
    column += width_of(word);
  }
  return lines + "\n";
}

}  // namespace clkiln::cli
