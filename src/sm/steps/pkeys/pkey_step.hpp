// Gives each end port the P_Keys that the policy grants it, and the switch port in front of each host the same, so that
// the switch can check that host's packets. A switch port's keys come from the policy, never from what the host shows.
#pragma once

#include "sm/steps/pkeys/pkey_blocks.hpp"
#include "sm/steps/pkeys/pkey_policy.hpp"
#include "sm/steps/pkeys/pkey_table.hpp"
#include "sm/steps/step.hpp"

namespace weft::sm {

class PkeyStep final : public Step {
public:
    using Step::Step;

    void take_change(const IntentChange& change) override;
    Task<> prepare_ports(const DirtyPorts& ports) override;
    void add_to(Snapshot& snapshot) override { snapshot.config = policy_.config_in_force(); }
    std::string_view lacked_by(PortRef port) override;
    Task<> audit_port(NodeAudit& audit, PortRef port) override;

    // Whether it is known what this port's table holds, or it needs none. If not, it must not be given traffic.
    [[nodiscard]] bool is_sure_of(PortRef port) const;

private:
    using Table = std::vector<Pkey>;

    [[nodiscard]] bool has_pkey_table(PortRef port) const;
    [[nodiscard]] PkeyBlocks blocks_to_check(PortRef port) const;
    std::optional<PkeyLayout> wanted_layout(PortRef port);
    PkeyLayout layout_for(PortRef end_port);
    PkeyLayout layout_in_front_of_host(PortRef port);
    void report_overflow(PortRef port, std::string_view name, std::span<const Pkey> left_out);
    void report_shortcomings(PortRef end_port, const PkeyLayout& layout);
    void limit_grants(PortRef end_port);
    void add_hosts_left_behind(std::vector<PortRef>& ports) const;
    Task<Failure> replace_pkeys(PortRef port, const Table& wanted);
    Task<> program_end_port(PortRef port);
    Task<> program_switch_port(PortRef port);

    PkeyPolicy policy_{subnet_};
};

}  // namespace weft::sm
