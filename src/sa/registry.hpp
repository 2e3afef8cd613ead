#pragma once

#include "sa/aliases.hpp"
#include "sa/groups.hpp"
#include "sa/services.hpp"
#include "sa/subscriptions.hpp"

namespace weft::sa {

// All that hosts have registered, kept true to the fabric as one Snapshot follows another.
class Registry {
public:
    Registry(Context& context, Transport& transport)
        : aliases(context), groups(context), services(context), subscriptions(context, transport), context_(context) {}

    // Makes this the Context's Snapshot.
    void follow(std::shared_ptr<const Snapshot> snapshot);
    // Ends the memberships and services that a port can no longer have.
    void review(Guid port);

    [[nodiscard]] store::Registrations all() const;

    Aliases aliases;
    Groups groups;
    Services services;
    Subscriptions subscriptions;

private:
    void restore();
    void compare_ports(const Snapshot& before);

    Context& context_;
};

}  // namespace weft::sa
