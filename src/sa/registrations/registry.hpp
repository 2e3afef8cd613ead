// All that hosts have registered with the SA. As one snapshot follows another, it ends what ports that have left the
// fabric or a partition can no longer have, and announces ports that come and go.
#pragma once

#include "sa/registrations/absent_ports.hpp"
#include "sa/registrations/aliases.hpp"
#include "sa/registrations/groups.hpp"
#include "sa/registrations/reregistration.hpp"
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
          reregistration_(state.loop, [this](Guid port, Instant asked) { drop_unrenewed(port, asked); }) {}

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
    void drop_unrenewed(Guid port, Instant asked);

    SaState& state_;
    Reregistration reregistration_;
    AbsentPorts absent_ports_;
};

}  // namespace weft::sa
