// What to tell the user where that depends on the system.
#pragma once

#include <string_view>

#include "os/system.hpp"

namespace clkiln::settings {

inline constexpr std::string_view kUsualShell = os::kWindows ? "powershell" : "sh";
inline constexpr std::string_view kHowToMakePrivate =
    os::kWindows ? "move it into your profile's folder" : "run chmod 600 on it";
inline constexpr std::string_view kHowToTurnOn =
    os::kWindows ? "clkiln env | Invoke-Expression" : "eval \"$(clkiln env)\"";
inline constexpr std::string_view kHowToGetLoader =
    os::kWindows ? "install a graphics driver, which brings one"
                 : "install one, such as ocl-icd-libopencl1";
inline constexpr std::string_view kHowToGetDriver =
    os::kWindows ? "install the maker's driver for your graphics card or processor"
                 : "install a driver, such as pocl-opencl-icd, and check its file in "
                   "/etc/OpenCL/vendors or OCL_ICD_VENDORS";
inline constexpr std::string_view kHowToMendDriver =
    os::kWindows
        ? "update the driver"
        : "update the driver; to test one driver alone, set OCL_ICD_VENDORS to its .icd file";

}  // namespace clkiln::settings
