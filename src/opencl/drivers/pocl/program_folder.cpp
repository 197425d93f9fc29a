#include "opencl/drivers/pocl/program_folder.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.hpp"
#include "opencl/cl/query.hpp"
#include "os/file.hpp"
#include "os/module.hpp"
#include "os/system.hpp"

namespace clkiln::pocl {
namespace {

constexpr std::size_t kFolderNameSize = 40;

// No query gives the name, short of the slow export. The driver's program points at it: with the
// 27th word in PoCL 3.1, and the 30th in 7.1.
std::string folder_name_in(cl_program program) {
  std::array<std::uintptr_t, 40> words{};
  const std::string bytes =
      os::read_own_memory(reinterpret_cast<std::uintptr_t>(program), sizeof words);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  for (const std::uintptr_t word : words) {
    if (word == 0 || word % sizeof word != 0) continue;
    std::string name = os::read_own_memory(word, kFolderNameSize + 1);
    if (!name.ends_with('\0')) continue;
    name.pop_back();
    if (is_folder_name(name)) return name;
  }
  return {};
}

std::vector<std::string> names_if_folder(const base::Path& path) {
  const auto info = os::file_info(path);
  if (!info || info->type != os::FileInfo::Type::kFolder) return {};
  return os::list_folder(path);
}

}  // namespace

bool is_folder_name(std::string_view name) {
  constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOP";
  return name.size() == kFolderNameSize && name.find_first_not_of(kLetters) == 2 &&
         name[2] == '/' && name.find_first_not_of(kLetters, 3) == std::string_view::npos;
}

std::string folder_name_from(const base::Digest& digest) {
  std::string name = base::to_hex(digest).substr(0, kFolderNameSize);
  for (char& c : name) c = static_cast<char>(c <= '9' ? c - '0' + 'A' : c - 'a' + 'K');
  name[2] = '/';
  return name;
}

std::string name_of_folder(const base::Path& folder) {
  return (folder.parent_path().filename() / folder.filename()).generic_string();
}

bool is_launch_code_name(std::string_view name) {
  constexpr std::size_t kLongestName = 480;  // The driver's paths hold 1024 bytes.
  const auto is_plain = [](std::string_view part) {
    return !part.starts_with('.') &&
           part.find_first_of(std::string_view("\\:\0", 3)) == std::string_view::npos;
  };
  if (name.size() > kLongestName || std::ranges::count(name, '/') != 2) return false;
  const std::vector<std::string_view> parts = base::split(name, "/");
  return parts.size() == 3 && name.ends_with(".so") && std::ranges::all_of(parts, is_plain);
}

base::Path folder_of(const cl::Dispatch& cl, cl_program program, cl_device_id device,
                     const cl::Quirks& quirks) {
  if (!os::kHasHelper || !quirks.keeps_program_folders || cl::own_cache_is_off(quirks)) return {};
  // The driver's other kinds of device keep other files.
  const auto type = cl::value<cl_device_type>(cl.clGetDeviceInfo, device, CL_DEVICE_TYPE);
  const std::string name = (type & CL_DEVICE_TYPE_CPU) != 0 ? folder_name_in(program) : "";
  if (name.empty()) return {};
  const base::Path folder = cl::own_cache_folder(quirks) / name;
  std::error_code ignored;
  return std::filesystem::exists(folder / kBitcodeFile, ignored) ? folder : base::Path();
}

std::set<std::string> list_launch_code(const base::Path& folder) {
  std::set<std::string> names;
  for (const std::string& kernel : names_if_folder(folder)) {
    for (const std::string& shape : names_if_folder(folder / kernel)) {
      for (const std::string& file : names_if_folder(folder / kernel / shape)) {
        // The driver writes a library under a temporary name first.
        std::string name = base::concat(kernel, "/", shape, "/", file);
        if (file == kernel + ".so" && is_launch_code_name(name)) names.insert(std::move(name));
      }
    }
  }
  return names;
}

bool is_generic(std::string_view launch_code_name) {
  return base::contains(launch_code_name, base::concat("/", kGenericShape, "/"));
}

std::string launch_code_name(std::string_view kernel, std::string_view shape) {
  return base::concat(kernel, "/", shape, "/", kernel, ".so");
}

std::string launch_symbol(std::string_view kernel) {
  return base::concat("_pocl_kernel_", kernel, "_workgroup");
}

}  // namespace clkiln::pocl
