#include "apps/weftd/process/resources.hpp"

#include <malloc.h>
#include <sched.h>

namespace weft {

void prepare_for_threads() {
    // A packet passes through several threads. Where they share a processor, each would otherwise interrupt the one
    // before it for every packet.
    const sched_param none{};
    if (::sched_getscheduler(0) == SCHED_OTHER) ::sched_setscheduler(0, SCHED_BATCH, &none);

    // With a heap for each thread, their peaks would add up. And a repair is quicker in pages that are already mapped.
    constexpr int kept_bytes = 16 << 20;
    ::mallopt(M_ARENA_MAX, 1);
    ::mallopt(M_TRIM_THRESHOLD, 2 * kept_bytes);
    ::mallopt(M_MMAP_THRESHOLD, kept_bytes);
}

}  // namespace weft
