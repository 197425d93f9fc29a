#include "opencl/scan/markers.hpp"

#include <array>

namespace clkiln::scan {
namespace {

/// A declaration whose name ends in so many random hex digits.
struct MarkerForm {
  std::string_view before;
  std::string_view prefix;
  std::size_t digits;
  std::string_view after;
};

constexpr std::array kMarkerForms = {
    // PyOpenCL adds this unused constant wherever its own cache misses, since a driver's cache may
    // overlook a changed header. A key covers the headers.
    MarkerForm{"\n\n__constant int ", "pyopencl_defeat_cache_", 32, " = 0;"},
};

}  // namespace

std::optional<Marker> find_marker(std::string_view source) {
  for (const MarkerForm& form : kMarkerForms) {
    const std::size_t tail = form.prefix.size() + form.digits + form.after.size();
    if (source.size() < tail || !source.ends_with(form.after)) continue;
    const std::size_t name = source.size() - tail;
    const std::string_view random = source.substr(name + form.prefix.size(), form.digits);
    if (source.substr(0, name).ends_with(form.before) && source.find(form.prefix) == name &&
        random.find_first_not_of("0123456789abcdef") == std::string_view::npos) {
      return Marker{form.prefix, random};
    }
  }
  return std::nullopt;
}

std::string_view before_random_part(std::string_view source) {
  const auto marker = find_marker(source);
  return marker ? source.substr(0, marker->random.data() - source.data()) : source;
}

}  // namespace clkiln::scan
