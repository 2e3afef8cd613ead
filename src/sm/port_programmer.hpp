#pragma once

#include <vector>

#include "sm/context.hpp"

namespace weft {

// Writes PortInfo where it differs from what is wanted, and walks ports from Init through Armed to Active.
class PortProgrammer {
public:
    enum class Tables : bool { must_be_final, may_be_old };

    explicit PortProgrammer(Context& context) : context_(context), fabric_(context.fabric) {}

    // The end ports of the dirty nodes that have LIDs, the manager's own first.
    [[nodiscard]] std::vector<PortRef> dirty_end_ports() const;
    // Both ends of each cable of a dirty node that may carry traffic, and enhanced ports 0.
    [[nodiscard]] std::vector<PortRef> dirty_linked_ports() const;

    // LIDs, prefix and the manager's address.
    Task<> address(const std::vector<PortRef>& end_ports);
    // Link parameters, Armed on both ends, then Active.
    Task<> bring_up(std::vector<PortRef> ports, Tables tables = Tables::must_be_final);
    // For the ports that were Active already; the others are told as they become so.
    Task<> request_reregistration();

private:
    friend FramePool& frames_of(PortProgrammer& self) { return self.context_.frames; }

    Task<> write_settings(PortRef port);
    Task<> arm(PortRef port);
    Task<> activate(PortRef port);
    Task<> reregister(PortRef port);
    Task<bool> write(PortRef port, wire::PortInfo wanted);
    Task<bool> look_again(PortRef port, wire::PortState wanted, Failure refusal);

    [[nodiscard]] wire::PortInfo wanted(PortRef port) const;
    [[nodiscard]] bool is_ready(PortRef port, Tables tables) const;
    [[nodiscard]] bool may_write(PortRef port) const;
    [[nodiscard]] bool must_reregister(PortRef port) const;

    Context& context_;
    FabricState& fabric_;
};

}  // namespace weft
