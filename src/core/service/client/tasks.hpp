// Leaving work in the queue for the service.
#pragma once

#include "core/store/store.hpp"

namespace clkiln::service {

/// A task of this process, for the entry of `id.key`, due after `delay`.
store::Task make_task(const store::TaskId& id, store::Setup setup, base::Duration delay = {});

/// Replaces a task with the same id, and wakes the service. Does nothing if no helper is installed.
/// Throws base::Error.
void queue_task(const store::Store& store, const store::Task& task);
/// The same for a caller that holds the task, having read the one that it replaces.
void queue_task(const store::Store& store, const store::Task& task, const os::FileLock& held);

/// For an entry or a supplement that this host has just made, if the settings ask for uploads. A
/// fault is recorded as an error.
void queue_upload(const store::Store& store, const store::Entry& entry);
/// The same by its key, or for an order by its id.
void queue_upload(const store::Store& store, const base::Digest& key, bool is_own);

/// The tasks that this run needs if it records: none unless the settings ask for such uploads.
std::vector<store::Task> uploads_of_recordings(const settings::Settings& settings);

/// What a task's crashes and hangs are counted under. With more time, one that hung deserves new
/// attempts, so that is part of it.
base::Digest failures_of(store::TaskKind kind, const base::Digest& entry, base::Duration timeout);
/// After this many, it is not tried for a week.
inline constexpr std::size_t kMostFailures = 2;
inline constexpr std::string_view kFailedTooOften =
    "it has failed twice, and is not tried again for a week; to try now, run once with mode "
    "recache";

}  // namespace clkiln::service
