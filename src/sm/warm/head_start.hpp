// A new master's first work if the fabric is as the last one left it. It has the SA answer from the remembered routes,
// and tells the hosts of itself, before the trunks and the LFTs are read back. All that it writes goes to end ports
// and the switch ports in front of them, and is built from what those have just said. The first pass then follows as
// after any start.
#pragma once

#include "sm/addresses/addresses.hpp"
#include "sm/discovery/observer.hpp"
#include "sm/master/publisher.hpp"
#include "sm/warm/recollection.hpp"

namespace weft::sm {

class HeadStart : public SubnetAccess {
public:
    struct Parts {
        Recollection& recollection;
        Observer& observer;
        Addresses& addresses;
        Steps& steps;
        Publisher& publisher;
        std::shared_ptr<const Routes>& routes;  // Wanted::recalled_routes, of which it is the one writer
    };

    HeadStart(Subnet& subnet, Parts parts) : SubnetAccess(subnet), parts_(parts) {}

    // Whether there can be one. This only reads.
    Task<bool> prepare();
    Task<> run();
    // Call it after each complete pass.
    void conclude();
    // Set from run() until the subnet is up.
    [[nodiscard]] std::optional<Diagnostic> trouble() const;

private:
    Task<std::string> find_obstacle();
    Task<> compare_block(SwitchId id, SwitchId& differing);
    [[nodiscard]] bool has_route(PortRef from, PortRef to) const;
    void publish();

    Parts parts_;
    std::vector<PortRef> ports_;  // the end ports in service, the manager's own first
    std::shared_ptr<const Topology> topology_;
    std::shared_ptr<const Routes> routes_;
    bool has_run_ = false;
};

}  // namespace weft::sm
