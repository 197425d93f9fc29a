#include "opencl/drivers/pocl/launch_code.hpp"

#include "base/error.hpp"

namespace clkiln::pocl {

base::Packed pack_launch_code(const LaunchCode& code) {
  base::Writer writer;
  for (const auto& [name, content] : code) writer.text(name).text(content);
  return base::Packed(writer.bytes());
}

LaunchCode unpack_launch_code(const base::Packed& packed) {
  const std::string bytes = packed.unpack();
  LaunchCode code;
  for (base::Reader reader(bytes); !reader.at_end();) {
    const std::string name(reader.text());
    if (!is_launch_code_name(name))
      throw base::FormatError("it holds a file that is not launch code");
    code[name] = reader.text();
  }
  return code;
}

bool is_full(const LaunchCode& code) {
  constexpr std::size_t kMostBytes = std::size_t{16} << 20;
  std::size_t bytes = 0;
  for (const auto& [name, content] : code) bytes += content.size();
  return code.size() >= kMostLaunchFiles || bytes >= kMostBytes;
}

LaunchCode launch_code_of(const store::Entry& entry) {
  return entry.supplement ? unpack_launch_code(entry.supplement->launch_code) : LaunchCode();
}

}  // namespace clkiln::pocl
