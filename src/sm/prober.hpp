#pragma once

#include <string>
#include <vector>

#include "sm/context.hpp"

namespace weft {

// Finds out who is behind a port, and enters it in the topology. It tells a moved cable from a duplicate GUID by asking
// at both places, and sets aside whatever cannot be used.
class Prober {
public:
    struct Finding {
        PortRef port;         // none if nothing usable is there
        bool is_new = false;  // a switch that was not on the fabric, and has yet to be read
    };

    explicit Prober(Context& context)
        : context_(context), fabric_(context.fabric), topology_(context.fabric.topology) {}

    Task<bool> identify_own_port();
    Task<bool> reread_own_adapter();
    Task<Finding> probe(PortRef from, Effort effort);

    // Of a switch, or the manager's own node. A node that will not say keeps the name that it had.
    Task<> read_description(NodeId node);

    [[nodiscard]] bool is_answer_of(const wire::NodeInfo& info, PortRef port) const;
    void note_system_guid(NodeId node, Guid guid);

private:
    friend FramePool& frames_of(Prober& self) { return self.context_.frames; }

    struct Sighting {
        PortRef from;
        wire::NodeInfo info;
        Effort effort{};
    };

    Task<Finding> meet_switch(Sighting seen);
    Task<Finding> meet_adapter(Sighting seen);
    Task<bool> leads_back(Sighting seen, NodeId known);
    Task<bool> claim_guids(Sighting seen);
    Task<> set_aside(Sighting seen, Diagnostic diagnostic);
    Task<> set_aside_duplicate(Sighting seen, Guid guid, PortRef other);

    [[nodiscard]] bool is_same_device(const wire::NodeInfo& info, NodeId node) const;
    [[nodiscard]] PortRef rival_of(const Sighting& seen) const;
    void describe(NodeId node, const Reply<wire::NodeDescription>& description);
    NodeId enter_node(const wire::NodeInfo& info);
    PortRef enter_port(const wire::NodeInfo& info);
    void connect(PortRef from, PortRef to);

    Context& context_;
    FabricState& fabric_;
    Topology& topology_;
};

}  // namespace weft
