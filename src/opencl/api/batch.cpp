#include "opencl/api/batch.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include "base/parallel.hpp"
#include "core/service/client/batch.hpp"
#include "core/service/client/launch.hpp"
#include "opencl/build/setup.hpp"
#include "os/process.hpp"

namespace clkiln::api {
namespace {

/// Compilations that would compile the same thing. They run in turn, so that all but the first hit.
using Group = std::vector<Compilation*>;

std::vector<Group> groups_of(opencl::Builder& engine, std::span<Compilation* const> compilations) {
  std::vector<Group> groups;
  std::map<base::Digest, std::size_t> numbers;
  for (Compilation* compilation : compilations) {
    const Input& input = compilation->input();
    base::Writer likeness;
    const scan::Recipe recipe = input.recipe();
    likeness.text(recipe.text).optional_text(recipe.options);
    for (const auto& [id, value] : recipe.constants) likeness.number(id).text(value);
    likeness.digest(device_model(engine, input.devices.front()));
    const auto [group, is_new] = numbers.emplace(base::digest_of(likeness.bytes()), groups.size());
    if (is_new) groups.emplace_back();
    groups[group->second].push_back(compilation);
  }
  return groups;
}

/// Null where they would gain nothing, or could not hand back what they compile.
std::unique_ptr<service::Batch> workers_for(opencl::Builder& engine, std::size_t groups) {
  const settings::Settings& settings = engine.settings();
  const unsigned cores = os::core_count();
  if (groups < 2 || cores < 2 || settings.mode != settings::Mode::kOn ||
      !engine.store().cache.writable()) {
    return nullptr;
  }
  const base::Path helper = service::find_helper(settings);
  const unsigned limit = service::worker_limit(settings, cores);
  return helper.empty() ? nullptr
                        : std::make_unique<service::Batch>(helper, settings,
                                                           opencl::setup_for(settings), limit);
}

void run_group(const EnginePtr& engine, const Group& group, service::Batch* workers) noexcept {
  for (Compilation* compilation : group) {
    try {
      compilation->run(engine, workers);
    } catch (const std::exception&) {
      return;  // The owner meets it again, on a thread that can report it.
    }
  }
}

}  // namespace

void run_batch(const EnginePtr& engine, std::span<Compilation* const> compilations) {
  if (compilations.size() == 1) {
    run_group(engine, {compilations.front()}, nullptr);
    return;
  }
  const std::vector<Group> groups = groups_of(*engine, compilations);
  const std::unique_ptr<service::Batch> workers = workers_for(*engine, groups.size());
  base::for_each_in_parallel(groups.size(), thread_limit(),
                             [&](std::size_t i) { run_group(engine, groups[i], workers.get()); });
}

unsigned thread_limit() {
  constexpr unsigned kLeast = 8;
  return std::max(os::core_count(), kLeast);
}

}  // namespace clkiln::api
