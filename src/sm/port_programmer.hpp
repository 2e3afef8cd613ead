#pragma once

#include <absl/container/flat_hash_map.h>

#include <utility>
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

    // LIDs, prefix, the manager's address, and each adapter's MTU and VLs.
    Task<> address(const std::vector<PortRef>& end_ports);
    // The SL that leads to the manager, link parameters, Armed on both ends, then Active.
    Task<> bring_up(std::vector<PortRef> ports, Tables tables = Tables::must_be_final);
    // For the ports that were Active already; the others are told as they become so.
    Task<> request_reregistration();

private:
    friend FramePool& frames_of(PortProgrammer& self) { return self.context_.frames; }

    Task<> write_settings(PortRef port);
    Task<> reset_link(PortRef port, wire::PortInfo wanted);
    Task<> await_reset_links();
    Task<> await_link(PortRef host, Instant deadline);
    Task<> follow_routed_levels();
    Task<> arm(PortRef port);
    Task<> activate(PortRef port);
    Task<> reregister(PortRef port);
    Task<bool> write(PortRef port, wire::PortInfo wanted);
    Task<bool> look_again(PortRef port, wire::PortState wanted, Failure refusal);

    [[nodiscard]] wire::PortInfo wanted(PortRef port) const;
    [[nodiscard]] bool is_ready(PortRef port, Tables tables) const;
    [[nodiscard]] bool may_write(PortRef port) const;
    [[nodiscard]] bool needs_new_link(PortRef port, const wire::PortInfo& wanted) const;
    [[nodiscard]] bool must_reregister(PortRef port) const;

    Context& context_;
    FabricState& fabric_;
    std::vector<PortRef> reset_links_;  // the adapters that this pass has sent Down
    // The MTU and VLs for which an adapter was sent Down, until it is Active again.
    absl::flat_hash_map<EndPortId, std::pair<Mtu, std::uint8_t>> links_set_to_;
    bool levels_may_differ_ = true;  // from sm_sl
};

}  // namespace weft
