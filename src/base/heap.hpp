#pragma once

#include <cstddef>
#include <string>

namespace clkiln::base {

/// An empty string with room for `size` bytes, which the caller is about to write. Its pages are
/// got in one system call: in a virtual machine, a fault for each takes four times as long.
std::string string_with_room(std::size_t size);

/// For the command only: keeps a few megabytes of freed memory for reuse by any thread, where
/// fresh pages for each message would cost more than the message.
void keep_freed_memory();

}  // namespace clkiln::base
