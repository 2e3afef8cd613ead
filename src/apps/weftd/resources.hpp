#pragma once

namespace weft {

// Suits the scheduler and the allocator to the daemon. Call it before any other thread exists.
void prepare_for_threads();

}  // namespace weft
