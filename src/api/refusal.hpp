#pragma once

#include <stdexcept>
#include <string>

#include "clkiln/clkiln.h"

namespace clkiln::api {

/// A call that is refused before any build. At the C edge it becomes a status and a message.
class Refusal : public std::runtime_error {
 public:
  Refusal(cl_int status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  [[nodiscard]] cl_int status() const { return status_; }

 private:
  cl_int status_;
};

/// Refuses with `status` unless `holds`.
inline void require(bool holds, cl_int status, const char* message) {
  if (!holds) throw Refusal(status, message);
}

}  // namespace clkiln::api
