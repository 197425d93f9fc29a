#include "opencl/scan/macros.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "opencl/scan/limits.hpp"

namespace clkiln::scan {

void Budget::spend(std::size_t steps) {
  spent_ += steps;
  if (spent_ > std::min(allowed_, kMaxPreprocessorSteps)) throw TooTangled();
}

Truth Meanings::is_defined() const {
  if (!may_be_undefined) return Truth::kTrue;
  return may_be_drivers || has_more || !definitions.empty() ? Truth::kUnknown : Truth::kFalse;
}

bool Meanings::add(const Meanings& other) {
  constexpr std::size_t kMostDefinitions = 256;
  const auto measure = [&] {
    return std::tuple(definitions.size(), may_be_undefined, may_be_drivers, has_more);
  };
  const auto address = [](std::string_view text) { return text.data(); };
  const auto before = measure();
  may_be_undefined = may_be_undefined || other.may_be_undefined;
  may_be_drivers = may_be_drivers || other.may_be_drivers;
  has_more = has_more || other.has_more;
  for (const std::string_view definition : other.definitions) {
    // By address: comparing the texts would take time that nothing has paid for.
    if (std::ranges::count(definitions, definition.data(), address) > 0) continue;
    has_more = has_more || definitions.size() == kMostDefinitions;
    if (!has_more) definitions.push_back(definition);
  }
  return measure() != before;
}

const Meanings& Macros::find(std::string_view name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? untouched_ : found->second;
}

void Macros::set(std::string_view name, Meanings meanings) {
  budget_.spend(name.size());
  Meanings& slot = names_[std::string(name)];
  if (forgets_) {
    replace(slot, std::move(meanings));
  } else if (merge(slot, meanings)) {
    ++gains_;
  }
}

void Macros::assume(std::string_view name, bool is_defined) {
  if (!forgets_ || name.empty()) return;
  Meanings meanings = is_defined ? find(name) : Meanings{.may_be_drivers = false};
  meanings.may_be_undefined = !is_defined;
  set(name, std::move(meanings));
}

void Macros::allow_drivers_definitions() {
  budget_.spend(names_.size());
  for (const auto& [name, known] : names_) {
    if (!known.may_be_undefined || known.may_be_drivers) continue;
    Meanings meanings = known;
    meanings.may_be_drivers = true;
    set(name, std::move(meanings));
  }
}

Macros::Fork Macros::fork() {
  ++open_forks_;
  Fork fork;
  fork.start_ = undo_.size();
  return fork;
}

void Macros::end_way(Fork& fork) {
  ++fork.ways_;
  for (; undo_.size() > fork.start_; undo_.pop_back()) {
    auto& [slot, earlier] = undo_.back();
    Fork::Outcome& outcome = fork.outcomes_[slot];
    if (std::exchange(outcome.last_way, fork.ways_) != fork.ways_) {
      ++outcome.ways;
      merge(outcome.meanings, *slot);
    }
    *slot = std::move(earlier);
  }
}

void Macros::join(Fork& fork) {
  --open_forks_;
  for (auto& [slot, outcome] : fork.outcomes_) {
    if (outcome.ways < fork.ways_) merge(outcome.meanings, *slot);
    replace(*slot, std::move(outcome.meanings));
  }
}

void Macros::replace(Meanings& slot, Meanings meanings) {
  budget_.spend(32 + 4 * meanings.definitions.size());
  std::swap(slot, meanings);
  if (in_fork()) undo_.emplace_back(&slot, std::move(meanings));
}

bool Macros::merge(Meanings& into, const Meanings& more) {
  budget_.spend(more.definitions.size() * (into.definitions.size() + more.definitions.size()) / 4);
  return into.add(more);
}

}  // namespace clkiln::scan
