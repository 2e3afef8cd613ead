// The one way to change the topology. Discovery enters cables and nodes here, address assignment LIDs, and planning the
// cables that are held out. Everything else, the steps above all, sees it read-only.
#pragma once

#include <string>
#include <vector>

#include "intent/change.hpp"
#include "sm/state/subnet.hpp"

namespace weft::sm {

class TopologyEditor : public SubnetAccess {
public:
    TopologyEditor(Subnet& subnet, Topology& topology) : SubnetAccess(subnet), topology_(topology) {}

    // For changes that no other state depends on.
    Topology& topology() { return topology_; }

    NodeId add_node(const wire::NodeInfo& info, std::string description);
    // Gives a node the operator's name for it, or else its NodeDescription.
    void name_node(NodeId node);
    // Enters the rate, MTU and VLs that the two ends of this cable can agree on.
    void update_link_traits(PortRef end);

    // Applies new names and VL limits. Returns whether the number of VLs that all cables have is another now.
    bool take_change(const IntentChange& change);

    // These also remove every switch that can no longer be reached.
    void remove_cable(PortRef end);
    // Returns the ports that led to it. The manager's own switch stays.
    std::vector<PortRef> remove_switch(NodeId node);
    // The same, and it is not looked for again for a while.
    void set_aside_switch(NodeId node);
    void recompute_directed_routes() { remove_switches(devices_.directed_routes.recompute()); }

private:
    void note_departure(PortRef port);
    void remove_switches(const std::vector<SwitchId>& lost);

    Topology& topology_;
};

}  // namespace weft::sm
