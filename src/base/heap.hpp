#pragma once

namespace clkiln::base {

/// For the command only: keeps a few megabytes of freed memory for reuse by any thread, where
/// fresh pages for each message would cost more than the message.
void keep_freed_memory();

}  // namespace clkiln::base
