// The guesses that are under way to one server. A small server may fail under many at once, and a
// build must not pay for that.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string_view>

#include "base/time.hpp"

namespace clkiln::remote {

/// Thread-safe.
class Crowd {
 public:
  /// One guess, for as long as it lasts. One that ends by an exception has failed.
  class Member {
   public:
    /// Throws Failure once the crowd has been dispersed.
    Member(Crowd& crowd, std::string_view server);
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    ~Member();

   private:
    Crowd& crowd_;
  };

  /// For a build whose request has failed. If guesses may be to blame, this lets no more begin,
  /// waits for the rest to end, and gives true: the request is worth repeating. It does so once.
  bool disperse(base::Duration patience);

 private:
  std::mutex mutex_;
  std::condition_variable left_;
  int size_ = 0;
  bool has_been_large_ = false;
  bool has_failed_ = false;
  bool is_dispersed_ = false;
};

}  // namespace clkiln::remote
