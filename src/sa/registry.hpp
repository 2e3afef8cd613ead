#pragma once

#include "sa/absentees.hpp"
#include "sa/aliases.hpp"
#include "sa/grace_times.hpp"
#include "sa/groups.hpp"
#include "sa/services.hpp"
#include "sa/subscriptions.hpp"

namespace weft::sa {

// All that hosts have registered, kept true to the fabric as one Snapshot follows another.
class Registry {
public:
    Registry(Context& context, Transport& transport)
        : aliases(context),
          groups(context),
          services(context),
          subscriptions(context, transport),
          context_(context),
          grace_times_(context.loop, [this](Guid port, Instant asked) { lapse(port, asked); }) {}

    // Makes this the Context's Snapshot.
    void follow(std::shared_ptr<const Snapshot> snapshot);
    // This manager is no longer the master.
    void stand_down();
    // Ends the memberships and services that a port can no longer have.
    void review(Guid port);

    [[nodiscard]] store::Registrations all() const;

    Aliases aliases;
    Groups groups;
    Services services;
    Subscriptions subscriptions;

private:
    void restore();
    bool restore(const store::Registration& registration);
    void compare_ports(const Snapshot& before);
    void greet_ports(const Snapshot& before);
    void lapse(Guid port, Instant asked);

    Context& context_;
    GraceTimes grace_times_;
    Absentees absentees_;
};

}  // namespace weft::sa
