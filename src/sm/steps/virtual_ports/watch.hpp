// Notices what no trap has told of. Each sweep polls some adapters' flags, and the audit reads their virtual ports
// back. Both run beside the passes, and only put work on the agenda.
#pragma once

#include "sm/steps/node_audit.hpp"
#include "sm/steps/virtual_ports/roster.hpp"

namespace weft::sm {

class VirtualPortWatch : public SubnetAccess {
public:
    VirtualPortWatch(Subnet& subnet, const VirtualPortRoster& roster) : SubnetAccess(subnet), roster_(roster) {}

    Task<> poll_for_ever();
    Task<> audit(NodeAudit& audit, PortRef port);

private:
    // Null unless the port has shown the feature, has not failed the guard, and can be asked.
    [[nodiscard]] const VirtualPortOwner* watched(EndPortId id) const;
    Task<> poll(EndPortId id);
    Task<> reconsider(NodeAudit& audit, EndPortId id);
    Task<> audit_virtual_port(NodeAudit& audit, VirtualPort port, wire::IndexPlace place);

    const VirtualPortRoster& roster_;
};

}  // namespace weft::sm
