// Many gets that go to Redis in one piece, and whose answers come in turn.
#pragma once

#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <vector>

#include "core/remote/transport/remote.hpp"

namespace clkiln::remote {

/// One thread asks, and any may wait. They get nothing for a name that was not asked for, that
/// another node of a cluster has, or that a failure cut off.
class Pipeline {
 public:
  explicit Pipeline(Remote& remote) : remote_(remote) {}

  /// Waits for the answers to an earlier call, but not for these.
  void ask(const std::vector<base::Digest>& ids);
  /// Waits until the exchange with the server is over, as the destructor does.
  void finish();
  /// Until its answer has come, or cannot come.
  std::optional<Answer> await(const base::Digest& id) const;  // NOLINT(modernize-use-nodiscard)
  /// For a build. Gives nothing, at once, if an answer that no build has asked for must come first.
  [[nodiscard]] std::optional<Answer> join(const base::Digest& id) const;
  [[nodiscard]] bool has_failed() const;

 private:
  struct Question {
    base::Digest id{};
    bool is_joined = false;
    std::optional<Answer> answer;
  };

  /// Shared with the thread that reads, which may be left behind.
  struct Line {
    std::mutex mutex;
    std::condition_variable moved;
    std::vector<Question> questions;
    std::size_t answered = 0;
    bool has_failed = false;

    [[nodiscard]] std::optional<std::size_t> place_of(const base::Digest& id) const;
    void await(std::unique_lock<std::mutex>& lock, std::size_t place);
  };

  Remote& remote_;
  std::shared_ptr<Line> line_ = std::make_shared<Line>();
  std::future<void> exchange_;
};

}  // namespace clkiln::remote
