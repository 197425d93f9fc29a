#pragma once

#include <string>
#include <string_view>

namespace clkiln::base {

/// `name` as seen from `folder`: itself if it is absolute.
std::string join_path(std::string_view folder, std::string_view name);
std::string parent_of(std::string_view path);
std::string_view file_name_of(std::string_view path);
/// Judges by the text alone, and says no to a path with ".." in it.
bool is_below(std::string_view path, std::string_view folder);

/// Empty if the folder has been deleted.
std::string working_folder();
void set_working_folder(const std::string& path);
/// With links resolved; the path as given if it does not exist.
std::string real_path(const std::string& path);

}  // namespace clkiln::base
