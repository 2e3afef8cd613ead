#include "apps/weftd/resources.hpp"

#include <malloc.h>
#include <sched.h>

namespace weft {

void take_turns_on_processors() {
    const sched_param none{};
    if (::sched_getscheduler(0) == SCHED_OTHER) ::sched_setscheduler(0, SCHED_BATCH, &none);
}

MemoryReturn::MemoryReturn(EventLoop& loop)
    : calm_(loop, [] { ::malloc_trim(0); }), changed_(loop, [this] { calm_.start_after(1s); }) {}

}  // namespace weft
