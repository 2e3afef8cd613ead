// With QoS on, writes the SL2VL and VL arbitration tables that differ from what ports have acknowledged. The two are
// one step, because a VL that SL2VL sends packets to stalls until VL arbitration gives it weight.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sm/steps/step.hpp"
#include "sm/steps/vl_tables/wanted_vl_tables.hpp"

namespace weft::sm {

class VlTablesStep final : public Step {
public:
    using Step::Step;

    // A routing on one VL is safe with any tables, and one on several only with its own. So tables for several VLs are
    // written before their routes, and those for one VL after.
    Task<> before_routes(bool opens_cables) override {
        if (wanted_.routes->vls->count > 1 || opens_cables) co_await after_routes();
    }
    Task<> after_routes() override;
    std::string_view lacked_by(PortRef port) override;
    Task<> audit_port(NodeAudit& audit, PortRef port) override;

private:
    using Maps = WantedVlTables::Maps;

    void follow_wanted();
    Task<> audit_vl_arbitration(NodeAudit& audit, PortRef port);
    Task<> program_node(NodeId node);
    Task<> write_all_maps(const std::vector<PortRef>& ports);
    Task<bool> write_wildcard(PortRef port, wire::Sl2VlTable map, std::uint32_t modifier);
    Task<> write_maps(PortRef port);
    Task<> write_arbitration(PortRef port);
    bool accept(PortRef port, Failure failure, bool as_written);

    [[nodiscard]] bool takes_wildcards(NodeId node) const;
    [[nodiscard]] PortTables known(PortRef port) const;
    void remember(PortRef port, PortTables tables);

    std::optional<WantedVlTables> tables_;
    Shared<VlAssignment> written_for_;  // the VLs of the routing that all ports were last given tables for
    IdSet<NodeId> refuse_wildcards_;
    // Most ports hold the same tables, and share one copy.
    std::vector<std::shared_ptr<const PortTables>> common_;
};

}  // namespace weft::sm
