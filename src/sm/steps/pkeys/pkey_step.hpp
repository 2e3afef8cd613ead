// Gives each end port the P_Keys that the policy grants it, and the switch port in front of each host the same, so that
// the switch can check that host's packets. A switch port's keys come from the policy, never from what the host shows.
#pragma once

#include <functional>
#include <map>
#include <set>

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
    void end_pass() override;
    void add_to(Snapshot& snapshot) override { snapshot.config = policy_.config_in_force(); }
    std::string_view lacked_by(PortRef port) override;
    Task<> audit_port(NodeAudit& audit, PortRef port) override;

    // Whether it is known what this port's table holds, or it needs none. If not, it must not be given traffic.
    [[nodiscard]] bool is_sure_of(PortRef port) const;

    // For a host whose virtual ports have changed during a pass. It does nothing to a port that is not a switch's.
    Task<> program_switch_port(PortRef port);

    // ---- For orders about tenants.

    PkeyPolicy& policy() { return policy_; }
    // Until then, it is not known which partitions the fabric has.
    [[nodiscard]] bool has_ended_a_pass() const { return has_ended_a_pass_; }
    // Calls `review` at the end of the next complete pass to begin, even if some device is still to be tried again.
    void after_next_pass(std::function<void()> review);
    // The end port itself, or the switch port in front of it, if its table could not hold all that these tenants grant.
    [[nodiscard]] PortRef lacks_room_under(const Tenants& tenants, PortRef end_port);
    // The keys that did not fit, for the tables of tenants' members and of their switch ports.
    [[nodiscard]] const std::map<PortRef, std::vector<Pkey>>& left_out() const { return left_out_; }
    // The present end ports that still hold a key of this partition, though they are no longer members.
    [[nodiscard]] std::vector<PortRef> revoked_holders_of(Pkey partition) const;

private:
    using Table = std::vector<Pkey>;

    void take_tenants(const std::vector<TenantChange>& tenants);
    void note_left_out(PortRef port, PortRef end_port, const Table& keys);
    [[nodiscard]] bool has_pkey_table(PortRef port) const;
    [[nodiscard]] PkeyBlocks blocks_to_check(PortRef port) const;
    std::optional<PkeyLayout> wanted_layout(PortRef port);
    [[nodiscard]] PkeyLayout layout_for(PortRef end_port, const Entitlement& wanted) const;
    [[nodiscard]] PkeyLayout layout_in_front_of_host(PortRef port, const Entitlement& hosts);
    void report_overflow(PortRef port, std::string_view name, std::span<const Pkey> left_out);
    void report_shortcomings(PortRef end_port, const PkeyLayout& layout);
    void limit_grants(PortRef end_port);
    void add_hosts_left_behind(std::vector<PortRef>& ports) const;
    Task<Failure> replace_pkeys(PortRef port, const Table& wanted);
    Task<> program_end_port(PortRef port);

    PkeyPolicy policy_{subnet_};
    std::map<PortRef, Table> left_out_;
    std::set<PortRef> behind_;  // the end ports whose `granted_pkeys` are set
    std::vector<std::pair<std::uint64_t, std::function<void()>>> reviews_;  // each with the first pass that counts
    bool has_ended_a_pass_ = false;
};

}  // namespace weft::sm
