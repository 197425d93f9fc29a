#include "core/service/order_cursor.hpp"

namespace clkiln::service {

OrderCursor::OrderCursor(const store::Order& order, const std::vector<key::Field>& device) {
  for (const store::Order::Program& program : order.programs) {
    if (by_name_.try_emplace(program.name(), programs_.size()).second)
      programs_.push_back({program.key_on(device), program.recording, program.has_includes()});
  }
}

void OrderCursor::move_to(const base::Digest& name, const base::Digest& key) {
  current_ = find(name);
  if (current_ == nullptr) return;
  const std::size_t place = by_name_.at(name);
  programs_[place].is_reached = true;
  is_outdated_ = is_outdated_ || current_->key != key;
  next_ = place + 1;
}

const OrderCursor::Program* OrderCursor::find(const base::Digest& name) const {
  const auto place = by_name_.find(name);
  return place == by_name_.end() ? nullptr : &programs_[place->second];
}

std::vector<const OrderCursor::Program*> OrderCursor::ahead() const {
  std::vector<const Program*> programs;
  for (const Program& program : std::span(programs_).subspan(next_)) {
    if (!program.is_reached) programs.push_back(&program);
  }
  return programs;
}

}  // namespace clkiln::service
