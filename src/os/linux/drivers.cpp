#include "os/drivers.hpp"

#include <array>
#include <cctype>
#include <cstdio>
#include <set>

#include "base/text.hpp"
#include "os/file.hpp"
#include "os/host.hpp"

namespace clkiln::os {
namespace {

bool may_be_in_path(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
         std::string_view("_+-./").find(c) != std::string_view::npos;
}

/// A name ends a string with ".so", or with that and a version, which a format may fill in.
void add_names(std::string_view bytes, std::set<std::string>& names) {
  constexpr std::string_view kSuffix = ".so";
  constexpr int kVersionsToTry = 32;
  for (auto at = bytes.find(kSuffix); at != std::string_view::npos;
       at = bytes.find(kSuffix, at + 1)) {
    const std::size_t end = bytes.find_first_not_of(".0123456789", at + kSuffix.size());
    std::size_t begin = at;
    while (begin > 0 && may_be_in_path(bytes[begin - 1])) --begin;
    if (end == std::string_view::npos) continue;
    // A constant with no final zero may lie before it, so it may also start at any "lib".
    for (; begin < at; begin = bytes.substr(0, at).find("lib", begin + 1)) {
      const std::string_view name = bytes.substr(begin, end - begin);
      if (bytes[end] == '\0') names.emplace(name);
      for (int version = 0; bytes[end] == '%' && name.ends_with('.') && version < kVersionsToTry;
           ++version)
        names.insert(base::concat(name, std::to_string(version)));
    }
  }
}

}  // namespace

// Linux has no DLLs and no registry, and a process has one environment.
std::vector<NearbyDll> dlls_near(const Path& /*driver*/) {
  return {};
}

std::string variable_with_two_values(
    const std::function<bool(std::string_view name)>& /*is_wanted*/) {
  return {};
}

std::string registry_values(std::string_view /*key*/) {
  return {};
}

bool is_elevated() {
  return false;
}

std::vector<std::string> library_names_in(const Path& library) {
  constexpr std::size_t kPiece = 256 << 10;
  constexpr std::size_t kLongestName = 4096;
  const File file = File::open(library, File::Access::kRead);
  std::set<std::string> names;
  for (std::uint64_t at = 0; file && at < file.info().size; at += kPiece)
    add_names(file.read_at(at, kPiece + kLongestName), names);
  return {names.begin(), names.end()};
}

std::string pci_revision(unsigned domain, unsigned bus, unsigned device, unsigned function) {
  std::array<char, 80> path{};
  static_cast<void>(std::snprintf(path.data(), path.size(),
                                  "/sys/bus/pci/devices/%04x:%02x:%02x.%x/revision", domain, bus,
                                  device, function));
  const File file = File::open(path.data(), File::Access::kRead);
  return file ? std::string(base::trim(file.read_at(0, 16))) : "";
}

}  // namespace clkiln::os
