// Brings up the virtual ports of SR-IOV adapters: it finds them, gives them their P_Keys and LIDs, and only then makes
// them Active. With virt_enabled 1 it disables them instead, and with 0 it sends nothing.
//
// They are no part of the topology, so one that comes or goes makes no node dirty and needs no plan.
#pragma once

#include <functional>

#include "sm/steps/lft/lft_step.hpp"
#include "sm/steps/pkeys/pkey_step.hpp"
#include "sm/steps/virtual_ports/scanner.hpp"
#include "sm/steps/virtual_ports/virtual_lids.hpp"
#include "sm/steps/virtual_ports/watch.hpp"

namespace weft::sm {

class VirtualPortStep final : public Step {
public:
    VirtualPortStep(Subnet& subnet, PkeyStep& pkeys, LftStep& lft) : Step(subnet), physical_pkeys_(pkeys), lft_(lft) {}

    // Before the master's first read. A standby must not touch the stored records.
    void begin_to_lead();
    Task<> poll_for_ever() { return watch_.poll_for_ever(); }
    void add_troubles(Diagnostics& troubles) const { roster_.add_troubles(troubles); }

    // Before a pass assigns LIDs: reads the virtual ports that may be at work already, so that they keep their LIDs,
    // and their keys stay in the switch ports.
    Task<> survey();
    // Once the physical ports are Active. `publish` is called before any virtual port goes Active. False if work is
    // left for a pass that follows at once.
    Task<bool> bring_up(const std::function<void()>& publish);

    void take_change(const IntentChange& change) override;
    void take_demand(const Demand& demand) override;
    void begin_pass() override;
    Task<> prepare_ports(const DirtyPorts& ports) override;
    void add_to(Snapshot& snapshot) override;
    std::string_view lacked_by(PortRef port) override;
    Task<> audit_port(NodeAudit& audit, PortRef port) override { return watch_.audit(audit, port); }

    // For orders about tenants.
    [[nodiscard]] const VirtualPkeys& pkeys() const { return pkeys_; }
    [[nodiscard]] const VirtualPortRoster& roster() const { return roster_; }

private:
    [[nodiscard]] std::uint8_t mode() const { return wanted_.config->virtual_ports.mode; }
    [[nodiscard]] std::size_t width() const;
    [[nodiscard]] bool is_reachable(EndPortId id) const;
    void log_mode() const;
    void follow_dirty_nodes();
    Task<> update_pkeys(EndPortId id);
    Task<> take_turn(EndPortId id, std::vector<EndPortId>& tended);
    Task<bool> tend(EndPortId id);
    Task<bool> route_own_lids(const std::vector<EndPortId>& owners);
    [[nodiscard]] std::vector<std::uint16_t> ready_ports(EndPortId id);
    Task<> activate_ports_of(EndPortId id);
    Task<bool> tend_if_changed(EndPortId id, const std::vector<std::uint16_t>& suspects);
    Task<Failure> activate(EndPortId id, std::uint16_t index);
    Task<bool> request_reregistration(EndPortId id);

    PkeyStep& physical_pkeys_;
    LftStep& lft_;
    VirtualPortRoster roster_{subnet_};
    VirtualPkeys pkeys_{subnet_, roster_, physical_pkeys_.policy()};
    VirtualLids lids_{subnet_, roster_};
    VirtualPortScanner scanner_{subnet_, roster_};
    VirtualPortWatch watch_{subnet_, roster_};
    bool leads_ = false;
};

}  // namespace weft::sm
