#include "planner/fabric_change.hpp"

#include <algorithm>

namespace weft {
namespace {

SwitchPort usable_far_end(const Topology& topology, SwitchPort from) {
    if (from.id.value() >= topology.switches().size() || topology[from].held_out) return {};
    return topology.far_switch(from);
}

SwitchPort place_of(const Topology& topology, Lid lid) {
    const EndPortId owner = topology.owner_of(lid);
    return owner && topology.is_destination(owner) ? topology[owner].attachment : SwitchPort{};
}

void compare_switch(const Topology& before, const Topology& after, SwitchId at, FabricChange& change) {
    const bool known = at.value() < before.switches().size();
    if (const bool was_present = known && before[at].present; was_present != after[at].present)
        (was_present ? change.lost_capacity : change.gained_capacity) = true;
    // Copies share the nodes that neither has edited.
    if (known && &before.node_of(at) == &after.node_of(at)) return;
    for (const PortNum port : after.node_of(at).external_ports()) {
        const SwitchPort near{at, port};
        const SwitchPort was = usable_far_end(before, near), is = usable_far_end(after, near);
        if (was != is) {
            change.lost_capacity |= bool(was);
            change.gained_capacity |= bool(is);
        } else if (is) {
            change.changed_vls |= before[near].link.vls != after[near].link.vls;
        }
    }
}

}  // namespace

FabricChange compare_fabrics(const Topology& before, const Topology& after) {
    FabricChange change;
    for (const SwitchId at : after.switches()) compare_switch(before, after, at, change);
    for (const Lid lid : NumberRange<Lid>(1, std::max(before.highest_lid(), after.highest_lid()).value() + 1))
        if (const SwitchPort is = place_of(after, lid); is != place_of(before, lid))
            ++(is ? change.arrived_lids : change.departed_lids);
    return change;
}

}  // namespace weft
