// Finds out which node is behind a port, and enters it in the topology. It tells a moved cable from a duplicate GUID by
// asking at both places, and sets aside whatever cannot be used.
#pragma once

#include "sm/discovery/topology_editor.hpp"

namespace weft::sm {

class Prober : public SubnetAccess {
public:
    struct Finding {
        PortRef port;         // none if nothing usable is there
        bool is_new = false;  // a switch that was not on the fabric, and has yet to be read
    };

    Prober(Subnet& subnet, TopologyEditor& editor) : SubnetAccess(subnet), editor_(editor) {}

    Task<bool> identify_own_port();
    Task<bool> reread_own_adapter();
    Task<Finding> probe(PortRef from, Effort effort);

    // Of a switch, or the manager's own node. A node that will not say keeps the name that it had.
    Task<> read_description(NodeId node);

    [[nodiscard]] bool is_answer_of(const wire::NodeInfo& info, PortRef port) const;
    void note_system_guid(NodeId node, Guid guid);

private:
    // A NodeInfo, and the port behind which it was read.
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
    [[nodiscard]] PortRef guid_conflict_of(const Sighting& seen) const;
    void describe(NodeId node, const Reply<wire::NodeDescription>& description);
    NodeId enter_node(const wire::NodeInfo& info);
    PortRef enter_port(const wire::NodeInfo& info);
    void connect(PortRef from, PortRef to);

    TopologyEditor& editor_;
    Topology& topology_ = editor_.topology();
};

}  // namespace weft::sm
