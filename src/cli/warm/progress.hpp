#pragma once

#include <cstddef>

namespace clkiln::cli {

/// A bar on standard error, if that is a terminal. It leaves nothing behind.
class Progress {
 public:
  explicit Progress(std::size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { hide(); }

  void advance();
  /// Makes way for a message, until the next `advance`.
  void hide() const;

 private:
  void draw() const;

  std::size_t total_;
  std::size_t done_ = 0;
  bool visible_;
};

}  // namespace clkiln::cli
