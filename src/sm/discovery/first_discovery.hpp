// The discovery with which a term begins. It waits for the local port and its link, and reads the whole fabric,
// but for the trunks that the last master's picture accounts for. It writes nothing, since the fabric may have another
// master.
#pragma once

#include "sm/discovery/observer.hpp"
#include "sm/discovery/poller.hpp"
#include "sm/election/role.hpp"
#include "sm/intent_intake.hpp"
#include "sm/warm/recollection.hpp"

namespace weft::sm {

class FirstDiscovery : public SubnetAccess {
public:
    FirstDiscovery(Subnet& subnet, Observer& observer, Poller& poller, Role& role, IntentIntake& intake,
                   Recollection& recollection)
        : SubnetAccess(subnet),
          observer_(observer),
          poller_(poller),
          role_(role),
          intake_(intake),
          recollection_(recollection) {}

    // Returns when the link came up, if it had to be waited for.
    Task<std::optional<Instant>> run();

private:
    Task<> await_own_port();
    Task<> read_fabric();
    Task<Instant> await_own_link();
    [[nodiscard]] bool master_may_be_hidden() const;

    Observer& observer_;
    Poller& poller_;
    Role& role_;
    IntentIntake& intake_;
    Recollection& recollection_;
};

}  // namespace weft::sm
