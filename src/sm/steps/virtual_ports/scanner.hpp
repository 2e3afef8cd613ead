// Finds out which virtual ports an adapter port has. On the way it runs the guard, and sets VirtualizationInfo as
// virt_enabled asks.
#pragma once

#include "sm/steps/virtual_ports/guard.hpp"
#include "sm/steps/virtual_ports/virtual_pkeys.hpp"

namespace weft::sm {

class VirtualPortScanner : public SubnetAccess {
public:
    VirtualPortScanner(Subnet& subnet, VirtualPortRoster& roster, VirtualPkeys& pkeys)
        : SubnetAccess(subnet), roster_(roster), pkeys_(pkeys) {}

    // Sends only Gets, and leaves the port in need of a scan.
    Task<> survey(EndPortId id);
    Task<> scan(EndPortId id);

private:
    Task<bool> is_supported(EndPortId id);
    Task<GuardResult> guard(EndPortId id);
    Task<Failure> enable_and_read(EndPortId id);
    Task<Failure> disable(EndPortId id);
    Task<Reply<wire::VirtualizationInfo>> write_info(EndPortId id, bool enabled);
    Task<Failure> read_ports(EndPortId id, const VirtualPortStates& states);
    Task<Failure> read_port(EndPortId id, std::uint16_t index);

    VirtualPortRoster& roster_;
    VirtualPkeys& pkeys_;
    std::set<wire::IndexPlace> logged_places_;
};

}  // namespace weft::sm
