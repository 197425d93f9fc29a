// The files that are installed with the command and made from its tables.
#pragma once

#include <string>

namespace clkiln::cli {

std::string man_page();
std::string bash_completion();
std::string zsh_completion();

}  // namespace clkiln::cli
