#include "core/engine/order_keeper.hpp"

#include <cstdlib>
#include <map>
#include <mutex>
#include <set>

#include "base/once.hpp"
#include "core/service/client/launch.hpp"
#include "core/service/client/tasks.hpp"
#include "os/mutex.hpp"

namespace clkiln::engine {

/// With the settings, since a Store may not last until the process exits.
struct OrderKeeper::Notes {
  explicit Notes(settings::Settings chosen) : settings(std::move(chosen)) {}

  const settings::Settings settings;
  os::Mutex mutex;
  store::Order order;
  std::set<base::Digest> names;
  bool has_missed = false;
  bool has_compiled = false;
  /// The last process to add to an order that is worth keeping: of a fork, only one side keeps it.
  int keeper = 0;
};

namespace {

/// Gives each program its recording. After an edit to a header that is still the earlier one.
/// Returns whether the order says anything that `known` does not.
bool complete_order(store::Order& order, const store::Order& known, const store::Disk& disk) {
  std::map<base::Digest, const store::Order::Program*> by_name;
  for (const store::Order::Program& program : known.programs) by_name[program.name()] = &program;
  bool is_news = false;
  for (store::Order::Program& program : order.programs) {
    const base::Digest own = key::recipe_fingerprint(program.fields);
    program.recording = own;
    const auto before = by_name.find(program.name());
    if (before == by_name.end()) {
      is_news = true;
      continue;
    }
    const base::Digest& earlier = before->second->recording;
    if (earlier != own && !disk.contains(store::Item::kRecording, own)) program.recording = earlier;
    is_news = is_news || program.recording != earlier ||
              key::recipe_fingerprint(before->second->fields) != own;
  }
  return is_news;
}

void keep_order(OrderKeeper::Notes& notes) noexcept {
  const settings::Settings& settings = notes.settings;
  store::log_failure(settings, "", [&] {
    std::unique_lock lock(notes.mutex);
    if (notes.keeper != os::this_pid()) return;
    store::Order order = store::cut_to_fit(notes.order, settings.max_size);
    notes.keeper = 0;
    const bool has_missed = std::exchange(notes.has_missed, false);
    const bool has_compiled = std::exchange(notes.has_compiled, false);
    lock.unlock();
    if (order.programs.empty() || service::find_helper(settings).empty() ||
        !store::Folder(settings.dir, false).writable()) {
      return;
    }
    const store::Store store(settings);
    const store::Disk& disk = store.cache.disk();
    const auto known = store::read_order(disk, order.id(), store::Disk::Use::kYes);
    const bool is_news = complete_order(order, known.value_or(store::Order()), disk);
    if (is_news) store::write_order(disk, order);
    if (is_news ? has_missed || settings.share_recordings : has_compiled && known->compiled_here)
      service::queue_upload(store, order.id(), true);
  });
}

struct UnkeptOrders {
  os::Mutex mutex;
  std::set<std::shared_ptr<OrderKeeper::Notes>> all;
  bool are_kept_at_exit = false;
};

UnkeptOrders& unkept_orders() {
  return base::made_once([] { return UnkeptOrders(); });
}

void keep_at_exit(const std::shared_ptr<OrderKeeper::Notes>& notes) {
  UnkeptOrders& unkept = unkept_orders();
  std::unique_lock lock(unkept.mutex);
  unkept.all.insert(notes);
  const bool is_first = !std::exchange(unkept.are_kept_at_exit, true);
  lock.unlock();
  if (is_first) static_cast<void>(std::atexit(keep_orders));
}

}  // namespace

void keep_orders() noexcept {
  const os::CallerGuard caller_guard;
  std::unique_lock lock(unkept_orders().mutex);
  const auto all = std::exchange(unkept_orders().all, {});
  lock.unlock();
  for (const auto& notes : all) keep_order(*notes);
}

OrderKeeper::OrderKeeper(const settings::Settings& settings)
    : notes_(std::make_shared<Notes>(settings)) {}

OrderKeeper::~OrderKeeper() {
  std::unique_lock lock(unkept_orders().mutex);
  const bool is_unkept = unkept_orders().all.erase(notes_) > 0;
  lock.unlock();
  if (is_unkept) keep_order(*notes_);
}

bool OrderKeeper::add(store::Order::Program program, const base::Digest& name, bool is_here) {
  Notes& notes = *notes_;
  std::unique_lock lock(notes.mutex);
  const bool is_new = !notes.names.contains(name);
  if (is_new && notes.names.size() < store::kMostProgramsInOrder) {
    notes.names.insert(name);
    notes.order.programs.push_back(std::move(program));
  }
  notes.has_missed = notes.has_missed || !is_here;
  if (notes.names.size() < store::kFewestProgramsInOrder ||
      !(notes.has_missed || notes.settings.record) || (is_here && notes.keeper != 0)) {
    return is_new;
  }
  notes.keeper = os::this_pid();
  lock.unlock();
  keep_at_exit(notes_);
  return is_new;
}

void OrderKeeper::note_compile() {
  const std::lock_guard lock(notes_->mutex);
  notes_->has_compiled = true;
}

base::Digest OrderKeeper::id() const {
  const std::lock_guard lock(notes_->mutex);
  return notes_->order.id();
}

}  // namespace clkiln::engine
