#pragma once

#include <functional>
#include <thread>

namespace clkiln::base {

/// Short work beside the caller's own, on a thread that takes no signals and ends with this object.
class Errand {
 public:
  /// Does the work at once if no thread can be had. What the work throws is dropped.
  explicit Errand(const std::function<void()>& work);
  Errand(const Errand&) = delete;
  Errand& operator=(const Errand&) = delete;
  ~Errand();

 private:
  std::thread thread_;
};

}  // namespace clkiln::base
