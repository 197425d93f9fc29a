#pragma once

#include <cstddef>

namespace support {

// How often the calling thread has called malloc, in any library. Replacing operator new would miss
// libclkiln.so, which has its own. Needs the target `allocations`.
std::size_t allocations();

}  // namespace support
