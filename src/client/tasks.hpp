// Leaving work in the queue for the helper, and waking it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cl/identity.hpp"
#include "store/payloads.hpp"
#include "store/store.hpp"

namespace clkiln::client {

/// Whether a task carries this variable from its owner to the worker that does it.
bool travels_with_task(std::string_view variable);

/// Held by the one supervisor that serves the queue for the processes of this container. Those with
/// other remotes get a supervisor of their own, which has their credentials.
base::Path supervisor_lock_path(const store::Store& store);

/// Queues the capture with a copy of its headers. Takes over one that is pending already. Returns
/// false if no helper is installed. Throws base::Error.
bool queue_capture(const store::Store& store, const cl::Identity& device,
                   store::PendingCapture capture, base::Duration delay);

/// The salt of the key's pending capture, if the driver's own cache still has that compile as it
/// was made, and would serve this build with it. Empty otherwise.
std::string pending_salt(const store::Store& store, const base::Digest& key,
                         const key::Recipe& recipe, const cl::Quirks& quirks);

/// Whether the entry lacks machine code, and should have some.
bool wants_machine_code(const settings::Settings& settings, const cl::Identity& device,
                        const store::Entry& entry);

// These record a fault as an error.

/// An old entry may lack machine code because the setting was off or the card was busy, or because
/// every attempt fails. So it gets two attempts a week.
enum class Age { kNew, kOld };

/// For an entry on disk. Does nothing unless it wants machine code.
void queue_machine_code(store::Store& store, const cl::Identity& device, const store::Entry& entry,
                        const std::optional<std::string>& options, Age age);

/// For a program whose folder holds launch code that its entry lacks.
void queue_launch_code(const store::Store& store, const store::PendingLaunchCode& pending,
                       const base::Path& driver);

/// For an entry or a supplement that this host has just made, if the settings ask for uploads.
void queue_upload(const store::Store& store, const store::Entry& entry);
/// The same by its key, or for an order by its id.
void queue_upload(const store::Store& store, const base::Digest& key, bool is_own);

}  // namespace clkiln::client
