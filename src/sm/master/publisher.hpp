// Makes the snapshots that services read: immutable copies of the acknowledged state, which share most of its memory.
#pragma once

#include "sm/planning/route_planning.hpp"
#include "sm/steps/steps.hpp"
#include "sm/surroundings.hpp"

namespace weft::sm {

class Publisher : public SubnetAccess {
public:
    Publisher(Subnet& subnet, Surroundings& around, const OtherManagers& others, Steps& steps,
              const RoutePlanning& planning, std::uint64_t term)
        : SubnetAccess(subnet), around_(around), others_(others), steps_(steps), planning_(planning), term_(term) {}

    // With `is_early`, another follows as soon as the dirty ports are Active.
    void publish(bool is_early);
    // Its two halves, for a caller that has something to add.
    [[nodiscard]] Snapshot draft() const;
    void hand_out(Snapshot snapshot);
    // Null before the first.
    [[nodiscard]] const std::shared_ptr<const Snapshot>& latest() const { return snapshot_; }
    void add_to(ManagerStatus& status) const { status.snapshot = snapshot_; }

private:
    void store_found_partitions(const Config& in_force);

    Surroundings& around_;
    const OtherManagers& others_;
    Steps& steps_;
    const RoutePlanning& planning_;
    std::uint64_t term_;
    std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace weft::sm
