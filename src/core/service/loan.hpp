// A worker that a client has borrowed.
#pragma once

#include "core/service/caller.hpp"
#include "core/service/pool.hpp"

namespace clkiln::service {

/// Adds a job that passes the client's requests to a worker, until the client hangs up. It starts
/// at once: the client keeps its own limit, and must not wait for another's work.
void lend_worker(Pool& pool, const CallerPtr& caller, const os::ProcessId& borrower,
                 const Borrow& request, os::Socket client);

}  // namespace clkiln::service
