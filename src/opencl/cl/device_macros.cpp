#include "opencl/cl/device_macros.hpp"

#include "base/text.hpp"
#include "opencl/cl/query.hpp"

namespace clkiln::cl {
namespace {

constexpr const char* kVersionMacro = "__OPENCL_VERSION__";

/// "120" for "OpenCL 1.2 more"; empty for another form.
std::string number_of_version(std::string_view text) {
  const std::vector<std::string_view> words = base::split(text, " ");
  if (words.size() < 2 || words[1].size() != 3 || words[1][1] != '.') return "";
  const std::string number = base::without(words[1], ".") + "0";
  return number.find_first_not_of("0123456789") == std::string::npos ? number : "";
}

}  // namespace

DeviceMacros macros_of_any_device() {
  return {{kVersionMacro, {"100", "110", "120", "200", "210", "220", "300", "310"}}};
}

DeviceMacros macros_of(const Dispatch& cl, cl_device_id device, const Quirks& quirks) {
  DeviceMacros macros = macros_of_any_device();
  const std::string version =
      number_of_version(text(cl.clGetDeviceInfo, device, CL_DEVICE_VERSION));
  if (version.empty()) return macros;
  std::set<std::string>& versions = macros[kVersionMacro];
  versions.insert(version);
  if (!quirks.defines_device_macros || version < "120") return macros;

  // With no -cl-std, drivers differ.
  macros[std::string(kLanguageMacro)] = versions;
  if (!quirks.version_follows_language) versions = {version};
  macros.insert(
      {{"CL_VERSION_1_0", {"100"}}, {"CL_VERSION_1_1", {"110"}}, {"CL_VERSION_1_2", {"120"}}});
  if (version >= "200") macros["CL_VERSION_2_0"] = {"200"};
  if (version >= "300") macros["CL_VERSION_3_0"] = {"300"};
  // Clang defines these for some targets whatever the device is, so a "no" says nothing.
  const auto has = [&](cl_device_info name) {
    cl_bool answer = CL_FALSE;
    cl.clGetDeviceInfo(device, name, sizeof answer, &answer, nullptr);
    return answer != CL_FALSE;
  };
  if (has(CL_DEVICE_ENDIAN_LITTLE)) macros["__ENDIAN_LITTLE__"] = {"1"};
  if (has(CL_DEVICE_IMAGE_SUPPORT)) macros["__IMAGE_SUPPORT__"] = {"1"};
  return macros;
}

}  // namespace clkiln::cl
