#pragma once

#include <memory>
#include <optional>

#include "planner/planner.hpp"
#include "sm/snapshot.hpp"
#include "transport/scheduler.hpp"

namespace weft {

struct ManagerStatus {
    wire::SmState state = wire::SmState::discovering;
    bool subnet_is_up = false;
    // A master has nothing left to do, and any other manager has found its role.
    bool settled = false;
    std::uint64_t term = 0;
    std::uint64_t passes = 0;  // complete ones, in this term
    Duration last_pass{};      // from the event to the last write
    Scheduler::Counters smps;  // in this term
    std::optional<Plan> plan;
    std::shared_ptr<const Snapshot> snapshot;
};

}  // namespace weft
