// All that hosts have registered with the SA. As one snapshot follows another, it ends what ports that have left the
// fabric or a partition can no longer have, and announces ports that come and go.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <set>

#include "sa/registrations/aliases.hpp"
#include "sa/registrations/groups.hpp"
#include "sa/registrations/service_records.hpp"
#include "sa/registrations/subscriptions.hpp"

namespace weft::sa {

class Registry {
public:
    Registry(SaState& state, Transport& transport)
        : aliases(state),
          groups(state),
          services(state),
          subscriptions(state, transport),
          state_(state),
          end_of_grace_(state.loop, [this] { drop_unrenewed(); }) {}

    // Also puts the snapshot into the SaState.
    void follow(std::shared_ptr<const Snapshot> snapshot);
    // This manager is no longer the master.
    void stand_down();
    // Ends the memberships and services that a port can no longer have.
    void review(Guid port);

    [[nodiscard]] store::Registrations all() const;

    Aliases aliases;
    Groups groups;
    ServiceRecords services;
    Subscriptions subscriptions;

private:
    void restore();
    bool restore(const store::Registration& registration);
    void compare_ports(const Snapshot& before);
    void take_new_ports(const Snapshot& before);
    void compare_virtual_ports(const Snapshot& before, std::span<const Guid> ports);
    void restore_absent(Guid port);
    void set_aside_absent(const store::Registrations& registrations);
    void start_grace_times(const Snapshot* before);
    void start_grace_time(Guid port, Instant asked);
    void drop_unrenewed();

    SaState& state_;
    std::set<std::pair<Instant, Guid>> asked_to_reregister_;  // the ports whose grace time is running
    Timer end_of_grace_;
    // A port that a new master does not find may only be silent, with its jobs still running. What it had registered is
    // kept here, so that it gets that back when it answers again. Each membership is preceded by its group.
    absl::flat_hash_map<Guid, store::Registrations> of_absent_ports_;
    std::optional<std::uint64_t> completed_term_;  // the last for which the manager was told that it has all demands
    bool has_restored_groups_ = false;             // of those, since the groups last followed the configuration
};

}  // namespace weft::sa
