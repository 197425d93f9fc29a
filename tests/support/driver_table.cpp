// driver_table ITEM: says what clkiln's table accounts for on the first platform, once ITEM has
// been taken out of its row. It prints those of the variables on its standard input that are in the
// key, a cause for a bypass or harmless, and then the files, a name to a line.

#include <algorithm>
#include <exception>
#include <iostream>
#include <string>

#include "opencl/cl/driver.hpp"

int main(int argc, char** argv) try {
  namespace cl = clkiln::cl;
  const cl::Dispatch& loader = cl::open_loader();
  cl_platform_id platform = cl::all_platforms(loader).at(0);
  cl::Quirks row = cl::quirks_of(loader, platform);

  const std::string_view item = argc > 1 ? argv[1] : "";
  for (auto* names : {&row.variables, &row.forbidden, &row.companions, &row.configurations}) {
    std::erase(*names, item);
  }
  std::erase_if(row.compilers,
                [&](const auto& names) { return std::ranges::count(names, item) > 0; });

  for (std::string name; std::getline(std::cin, name);) {
    if (cl::changes_code(row, name) || cl::is_harmless(row, name)) std::cout << name << '\n';
  }
  const auto library = cl::driver_library_of(loader, platform);
  for (const auto& files : {cl::driver_files(library, row), cl::il_files(library, row)}) {
    for (const cl::DriverFile& file : files) std::cout << file.name << '\n';
  }
  for (const std::string_view path : row.configurations) std::cout << path << '\n';
  if (row.builtin_header.empty()) return 0;
  for (const char* folder : {"./", "/usr/local/include/", "/usr/include/"}) {
    std::cout << folder << row.builtin_header << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
