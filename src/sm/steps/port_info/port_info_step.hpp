// Writes PortInfo where it differs from what is wanted, and takes ports from Init through Armed to Active. A port goes
// Active only once its LID, its P_Keys and its switch's LFT are acknowledged.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <set>
#include <utility>
#include <vector>

#include "sm/steps/pkeys/pkey_step.hpp"

namespace weft::sm {

class PortInfoStep final : public Step {
public:
    // A port may lose its P_Keys when this step resets its link.
    PortInfoStep(Subnet& subnet, PkeyStep& pkeys) : Step(subnet), pkeys_(pkeys) {}

    void begin_pass() override { bounced_.clear(); }
    // LIDs, the subnet prefix, MasterSMLID, and each HCA's MTU and VLs.
    Task<> prepare_ports(const DirtyPorts& ports) override;
    std::string_view lacked_by(PortRef port) override;
    Task<> audit_port(NodeAudit& audit, PortRef port) override;

    // The ends of cables that are not Active, and that no LFT entry in use leads into.
    [[nodiscard]] std::vector<PortRef> unused_cables() const;
    // Makes those Active ahead of the new LFTs, so that routes which move onto them lose no packet.
    Task<> open_unused_cables();
    // For all dirty ports: MasterSMSL and link settings, Armed on both ends, Active, and then ClientReregister.
    Task<> bring_up();
    // ClientReregister alone, for the ports that are Active already. The others are told as they become so.
    Task<> request_reregistration();

private:
    enum class LftAge : bool { must_be_final, may_be_old };

    Task<> make_active(std::vector<PortRef> ports, LftAge lfts);
    Task<> write_settings(PortRef port);
    Task<> reset_link(PortRef port, wire::PortInfo wanted);
    Task<> await_reset_links();
    Task<> await_link(PortRef host, Instant deadline);
    Task<> update_master_sm_sls();
    Task<> arm(PortRef port);
    Task<> activate(PortRef port);
    Task<> reregister(PortRef port);
    Task<bool> write(PortRef port, wire::PortInfo wanted);
    void note_bounce(PortRef port);
    Task<bool> look_again(PortRef port, wire::PortState wanted, Failure refusal);

    [[nodiscard]] wire::PortInfo wanted(PortRef port) const;
    [[nodiscard]] bool is_ready(PortRef port, LftAge lfts) const;
    [[nodiscard]] bool may_write(PortRef port) const;
    [[nodiscard]] bool needs_new_link(PortRef port, const wire::PortInfo& wanted) const;
    [[nodiscard]] bool must_reregister(PortRef port) const;

    PkeyStep& pkeys_;
    // Ports that a reply in this pass has shown in another PortState. They wait until discovery has read them.
    std::set<PortRef> bounced_;
    std::vector<PortRef> reset_links_;  // the adapters that this pass has sent Down
    // The MTU and VLs for which an adapter was sent Down, until it is Active again.
    absl::flat_hash_map<EndPortId, std::pair<Mtu, std::uint8_t>> links_set_to_;
    bool sls_may_differ_ = true;  // some port's MasterSMSL may not be the configured one
};

}  // namespace weft::sm
