// Writes the alias GUIDs that the SA has granted, as for SR-IOV virtual functions, into the ports' GUIDInfo tables.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "sm/steps/step.hpp"

namespace weft::sm {

class GuidInfoStep final : public Step {
public:
    using Step::Step;

    void take_demand(const Demand& demand) override;
    Task<> after_routes() override;
    Task<> audit_port(NodeAudit& audit, PortRef port) override;

private:
    using Place = std::pair<EndPortId, unsigned>;  // a port, and a block of its table
    struct Block {
        wire::GuidBlock wanted;
        std::optional<std::uint32_t> written_to;  // the node's incarnation that has acknowledged it
        bool refused = false;
    };

    Task<> write(Place place);
    // The port's acknowledged blocks, by number and as they were written.
    [[nodiscard]] std::vector<std::pair<std::uint32_t, wire::GuidBlock>> acknowledged(EndPortId port) const;
    void doubt(EndPortId port);
    [[nodiscard]] wire::GuidBlock as_sent(Place place, wire::GuidBlock block) const;

    std::map<Place, Block> blocks_;
};

}  // namespace weft::sm
