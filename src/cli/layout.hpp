// Text for people: columns and paragraphs.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/words.hpp"

namespace clkiln::cli {

using Row = std::vector<std::string>;

/// Each row on a line, in columns two spaces apart. Cells are made printable. Those in the columns
/// that `to_the_right` lists are aligned to the right.
std::vector<std::string> aligned(const std::vector<Row>& rows,
                                 const std::vector<std::size_t>& to_the_right = {});
/// The same lines, as one text.
std::string columns(const std::vector<Row>& rows,
                    const std::vector<std::size_t>& to_the_right = {});

/// `text` filled into lines of 80 columns, the first after `lead` and the others below its end.
std::string wrapped(std::string_view lead, std::string_view text);

using base::ago;
using base::shortened;

}  // namespace clkiln::cli
