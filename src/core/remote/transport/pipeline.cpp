#include "core/remote/transport/pipeline.hpp"

#include <algorithm>
#include <span>

namespace clkiln::remote {

void Pipeline::ask(const std::vector<base::Digest>& ids) {
  finish();
  if (ids.empty() || has_failed()) return;
  const TakeAnswer take = [line = line_](std::optional<Answer> answer) {
    const std::lock_guard lock(line->mutex);
    line->questions.at(line->answered++).answer = std::move(answer);
    line->moved.notify_all();
  };
  const std::lock_guard lock(line_->mutex);
  exchange_ = std::async(std::launch::async, [this, ids, take] {
    try {
      remote_.guess_in_turn(ids, take);
    } catch (const std::exception&) {
      const std::lock_guard failing(line_->mutex);
      line_->has_failed = true;
      line_->moved.notify_all();
    }
  });
  for (const base::Digest& id : ids) line_->questions.push_back({id});
}

void Pipeline::finish() {
  if (exchange_.valid()) exchange_.get();
}

std::optional<Answer> Pipeline::await(const base::Digest& id) const {
  std::unique_lock lock(line_->mutex);
  const std::optional<std::size_t> place = line_->place_of(id);
  if (!place) return std::nullopt;
  line_->await(lock, *place);
  return line_->questions[*place].answer;
}

std::optional<Answer> Pipeline::join(const base::Digest& id) const {
  std::unique_lock lock(line_->mutex);
  const std::optional<std::size_t> place = line_->place_of(id);
  if (!place) return std::nullopt;
  std::vector<Question>& questions = line_->questions;
  questions[*place].is_joined = true;
  const auto before = std::span(questions).first(*place).subspan(std::min(*place, line_->answered));
  if (!std::ranges::all_of(before, &Question::is_joined)) return std::nullopt;
  line_->await(lock, *place);
  return questions[*place].answer;
}

bool Pipeline::has_failed() const {
  const std::lock_guard lock(line_->mutex);
  return line_->has_failed;
}

std::optional<std::size_t> Pipeline::Line::place_of(const base::Digest& id) const {
  const auto place = std::ranges::find(questions, id, &Question::id);
  return place == questions.end() ? std::nullopt : std::optional(place - questions.begin());
}

void Pipeline::Line::await(std::unique_lock<std::mutex>& lock, std::size_t place) {
  moved.wait(lock, [&] { return answered > place || has_failed; });
}

}  // namespace clkiln::remote
