// The one seam to OpenCL. The engine calls only through a table that it is handed.
#pragma once

#include <CL/cl_icd.h>

#include <functional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "os/system.hpp"

namespace clkiln::cl {

/// Entries that the loader or driver lacks are null.
using Dispatch = cl_icd_dispatch;

/// Asks `find` for each function that clkiln calls, by its name.
Dispatch bind_functions(const std::function<void*(const char*)>& find);

/// Functions that call the driver of their first argument, as a loader would, but through no layer.
/// Only for the objects of ICDs. Lists no platforms and makes no context.
Dispatch functions_of_objects();

/// The functions of the ICD loader, which is loaded if need be. The first call's `name` holds for
/// the process. Throws base::Error if there is no such library.
const Dispatch& open_loader(const std::string& name = std::string(os::kLoaderNames.front()));

/// "CL_INVALID_VALUE", or the number for a code without a name.
std::string status_name(cl_int status);

/// A call that had no reason to fail did.
class Error : public base::Error {
 public:
  Error(std::string_view call, cl_int status);
  [[nodiscard]] cl_int status() const { return status_; }

 protected:
  Error(cl_int status, const std::string& message) : base::Error(message), status_(status) {}

 private:
  cl_int status_;
};

inline void check(std::string_view call, cl_int status) {
  if (status != CL_SUCCESS) throw Error(call, status);
}

}  // namespace clkiln::cl
