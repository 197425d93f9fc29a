#include "core/engine/lookahead.hpp"

#include <algorithm>
#include <mutex>

#include "core/service/client/connection.hpp"
#include "core/service/client/launch.hpp"
#include "os/system.hpp"

namespace clkiln::engine {

using service::Progress;

Lookahead::Lookahead(const store::Store& store) : store_(store) {
  if (os::kHasHelper && store.settings.ahead && store.cache.writable())
    order_.emplace(store.settings);
}

std::optional<service::PlaceInOrder> Lookahead::note(const Target& target) {
  std::optional<store::Order::Program> program =
      order_ ? store::program_part(target.key) : std::nullopt;
  if (!program) return std::nullopt;
  const bool is_here = target.found.entry != nullptr;
  const base::Digest name = program->name();
  const bool is_new = order_->add(*std::move(program), name, is_here);

  std::unique_lock lock(mutex_);
  if (is_new && !expected_.empty()) unexpected_ = expected_.contains(name) ? 0 : unexpected_ + 1;
  const bool has_left = is_new && unexpected_ == store::kMostUnexpected;
  lock.unlock();
  if (has_left) stop();
  if (is_here || store_.settings.mode != settings::Mode::kOn) return std::nullopt;

  service::PlaceInOrder place{order_->id(),
                              name,
                              store::device_part(target.key),
                              target.may_gain_supplement,
                              target.candidates,
                              target.has_rejected};
  tell({Progress::Kind::kNeeds, place.device(), name, target.key.digest});
  return place;
}

void Lookahead::compile_ahead(
    const Target& target, const std::function<std::optional<service::Device>()>& describe_device) {
  constexpr int kMostTries = 3;  // The order may still be on its way from a remote.
  const service::PlaceInOrder& place = *target.place;
  const bool is_outdated = target.has_rejected;
  if (is_outdated) tell({Progress::Kind::kOutdated, place.device()});
  if (const std::lock_guard lock(mutex_);
      has_stopped_ || ++guessing_[place.device()].tries > kMostTries)
    return;
  store::log_failure(store_.settings, "working ahead: ", [&] {
    const store::Disk& disk = store_.cache.disk();
    const auto order = store::read_order(disk, place.order, store::Disk::Use::kNo);
    const auto may_be_recorded = [&](const store::Order::Program& program) {
      return !store_.settings.remote.empty() ||
             disk.contains(store::Item::kRecording, program.recording);
    };
    if (!order || std::ranges::none_of(order->after(place.program), may_be_recorded) ||
        os::core_count() < 2 || os::open_files_are_scarce())
      return;
    const base::Path helper = service::find_helper(store_.settings);
    const std::optional<service::Device> device = describe_device();
    std::unique_lock lock(mutex_);
    if (!device || helper.empty() || std::exchange(guessing_[place.device()].is_started, true))
      return;
    for (const store::Order::Program& program : order->programs) expected_.insert(program.name());
    lock.unlock();
    service::send_request(helper, store_.settings,
                          service::CompileAhead{place, target.key.digest, *device, is_outdated});
  });
}

void Lookahead::note_compile(const service::PlaceInOrder& place, base::Duration time) {
  store::log_failure(store_.settings, "working ahead: ", [&] {
    order_->note_compile();
    tell({Progress::Kind::kCompiled, place.device(), place.program, {}, time});
  });
}

void Lookahead::stop() {
  tell({Progress::Kind::kStop});
  const std::lock_guard lock(mutex_);
  has_stopped_ = true;
  expected_.clear();
  guessing_.clear();
}

void Lookahead::tell(const Progress& progress) {
  const auto hears = [&](const auto& device) {
    return device.second.is_started &&
           (progress.kind == Progress::Kind::kStop || device.first == progress.device);
  };
  if (const std::lock_guard lock(mutex_); std::ranges::none_of(guessing_, hears)) return;
  store::log_failure(store_.settings, "working ahead: ", [&] {
    service::send_if_running(service::find_helper(store_.settings), store_.settings, progress);
  });
}

}  // namespace clkiln::engine
