// Tunes the kernel's scheduler and malloc for a daemon of many threads.
#pragma once

namespace weft {

// Call it before any other thread exists.
void prepare_for_threads();

}  // namespace weft
