// Finds out which virtual ports an adapter port has. On the way it runs the guard, and sets VirtualizationInfo as
// virt_enabled asks.
#pragma once

#include "sm/steps/virtual_ports/guard.hpp"
#include "sm/steps/virtual_ports/virtual_pkeys.hpp"

namespace weft::sm {

// The Active virtual ports of a port that passes the guard, with their P_Keys. It sends only Gets, and keeps nothing.
Task<std::vector<VirtualPort>> read_active_virtual_ports(Subnet& subnet, PortRef at);

class VirtualPortScanner : public SubnetAccess {
public:
    VirtualPortScanner(Subnet& subnet, VirtualPortRoster& roster) : SubnetAccess(subnet), roster_(roster) {}

    // Sends only Gets, and leaves the port in need of a scan.
    Task<> survey(EndPortId id);
    Task<> scan(EndPortId id);

private:
    Task<Reply<bool>> is_supported(EndPortId id);
    Task<GuardResult> guard(EndPortId id);
    void judge(EndPortId id, GuardResult& result);
    Task<Failure> enable_and_read(EndPortId id);
    Task<Failure> disable(EndPortId id);
    Task<Reply<wire::VirtualizationInfo>> write_info(EndPortId id, bool enabled);
    Task<Failure> read_ports(EndPortId id, const VirtualPortStates& states);
    Task<Failure> read_port(EndPortId id, std::uint16_t index);

    VirtualPortRoster& roster_;
    std::set<wire::IndexPlace> logged_places_;
};

}  // namespace weft::sm
