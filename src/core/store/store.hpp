#pragma once

#include "core/store/event_log.hpp"
#include "core/store/local_cache.hpp"
#include "core/store/queue.hpp"

namespace clkiln::store {

/// The parts of the cache folder that one set of settings names. Creates the folder if the mode
/// allows new entries. Thread-safe.
struct Store {
  explicit Store(settings::Settings chosen, std::size_t memory_size = 0,
                 std::optional<Run> run = {})
      : settings(std::move(chosen)),
        log(settings, folder, std::move(run)),
        cache(Disk(folder, settings.max_size), settings.mode, log, memory_size) {}

  const settings::Settings settings;
  const Folder folder{settings.mode == settings::Mode::kOff ? "" : settings.dir,
                      writes_entries(settings.mode)};
  const EventLog log;
  const Queue queue{folder, settings.max_size};
  LocalCache cache;
};

}  // namespace clkiln::store
