#pragma once

#include <csignal>

namespace clkiln::os {

/// A signal does not say whether it was sent to one process or to its whole group, job or service.
/// This is a child that nobody signals by itself, so what it gets was sent to all.
class Witness {
 public:
  /// All signals must be blocked. If no process can be started, it sees nothing.
  Witness();
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness();

  /// Whether it got this signal too, from the same sender. Ask about each, or it piles up.
  bool saw(const siginfo_t& signal);

 private:
  void stop();

  int pid_ = -1;
  int socket_ = -1;
};

}  // namespace clkiln::os
