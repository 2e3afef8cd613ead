#include "routing/multicast/trees.hpp"

#include <algorithm>
#include <optional>

namespace weft {

void MulticastTrees::join(Lid group, EndPortId port, bool receives) {
    trees_[group].members[port] = receives;
    stale_.insert(group);
}

void MulticastTrees::leave(Lid group, EndPortId port) {
    const auto found = trees_.find(group);
    if (found != trees_.end() && found->second.members.erase(port) > 0) stale_.insert(group);
}

void MulticastTrees::set_outlet(Lid group, SwitchPort outlet, bool included) {
    if (included)
        trees_[group].outlets.insert(outlet);
    else
        trees_[group].outlets.erase(outlet);
    stale_.insert(group);
}

MulticastTrees::Places MulticastTrees::places_of(const Tree& tree) const {
    Places places;
    for (const auto& [port, receives] : tree.members)
        if (places_[port]) places.emplace_back(places_[port], receives);
    for (const SwitchPort outlet : tree.outlets) places.emplace_back(outlet, true);
    return places;
}

const MulticastMembers& MulticastTrees::members(Lid group) const {
    const auto found = trees_.find(group);
    return found == trees_.end() ? nobody_ : found->second.members;
}

MulticastTrees::Update MulticastTrees::update(const Topology& topology, const std::vector<SpanningTree>& backbones) {
    Update update;
    if (trees_.empty()) return update;
    follow(topology, backbones);
    for (const Lid group : std::exchange(stale_, {})) {
        lay(group, trees_.at(group), update);
        if (trees_.at(group).members.empty() && trees_.at(group).outlets.empty()) trees_.erase(group);
    }
    return update;
}

// Catches up with the fabric, and marks as stale each group whose backbone has changed or whose members may have moved.
void MulticastTrees::follow(const Topology& topology, const std::vector<SpanningTree>& backbones) {
    std::vector<Backbone> cabled(std::max<std::size_t>(backbones.size(), 1), Backbone(topology.switches().size()));
    for (std::size_t i = 0; i < cabled.size(); ++i)
        for (const SwitchId id : topology.switches()) {
            Uplink& uplink = cabled[i][id];
            uplink.capacity = topology[id].mft_capacity;
            const SwitchPort up{id, i < backbones.size() && backbones[i].has(id) ? backbones[i][id] : no_port};
            if (!topology.node_of(id).ports.has(up.port) || topology[up].held_out) continue;
            uplink.port = up.port;
            uplink.parent = topology.far_switch(up);
        }
    std::vector<bool> reshaped(cabled.size());
    for (std::size_t i = 0; i < cabled.size(); ++i)
        reshaped[i] = cabled.size() != backbones_.size() || cabled[i] != backbones_[i];
    backbones_ = std::move(cabled);
    below_.resize(topology.switches().size());

    std::vector<EndPortId> moved;
    places_.resize(topology.end_ports().size());
    for (const EndPortId id : topology.end_ports()) {
        const SwitchPort place = topology[id].present ? topology[id].attachment : SwitchPort{};
        if (std::exchange(places_[id], place) != place) moved.push_back(id);
    }
    const bool any_reshaped = std::ranges::count(reshaped, true) > 0;
    if (!any_reshaped && moved.empty()) return;
    for (const auto& [group, tree] : trees_)
        if ((tree.displaced ? any_reshaped : reshaped[Mft::offset_of(group) % reshaped.size()]) ||
            moved.size() > tree.members.size() ||
            std::ranges::any_of(moved, [&members = tree.members](EndPortId id) { return members.contains(id); }))
            stale_.insert(group);
}

// Counts the members and receivers under each switch. Returns the switches between the members and the roots, each
// before its parent.
std::vector<SwitchId> MulticastTrees::count_upward(const Backbone& backbone, const Places& members) {
    std::vector<SwitchId> reached;
    for (const auto& [place, receives] : members) {
        ++below_[place.id].members;
        below_[place.id].receivers += receives ? 1 : 0;
        for (SwitchId at = place.id; at && !std::exchange(below_[at].reached, true);) {
            reached.push_back(at);
            at = backbone[at].parent.id;
            if (at) ++below_[at].children_to_count;
        }
    }

    std::vector<SwitchId> order;
    std::ranges::copy_if(reached, std::back_inserter(order),
                         [&](SwitchId id) { return below_[id].children_to_count == 0; });
    for (std::size_t next = 0; next < order.size(); ++next) {
        const SwitchId parent = backbone[order[next]].parent.id;
        if (!parent) continue;
        below_[parent].members += below_[order[next]].members;
        below_[parent].receivers += below_[order[next]].receivers;
        if (--below_[parent].children_to_count == 0) order.push_back(parent);
    }
    return order;
}

// The ports of a group's tree. A cable of the backbone forwards in a direction only if there is a member behind it and
// a receiver ahead.
std::vector<SwitchPort> MulticastTrees::prune(const Backbone& backbone, const Places& members) {
    std::vector<SwitchPort> ports;
    for (const auto& [place, receives] : members)
        if (receives) ports.push_back(place);

    const std::vector<SwitchId> order = count_upward(backbone, members);
    for (auto next = order.rbegin(); next != order.rend(); ++next) {
        const Uplink& uplink = backbone[*next];
        Below& here = below_[*next];
        here.root = uplink.parent ? below_[uplink.parent.id].root : *next;
        const Below& all = below_[here.root];
        if (all.receivers > here.receivers) ports.push_back({*next, uplink.port});
        if (all.members > here.members && here.receivers > 0) ports.push_back(uplink.parent);
    }
    for (const SwitchId id : order) below_[id] = {};
    std::ranges::sort(ports);
    return ports;
}

void MulticastTrees::lay(Lid group, Tree& tree, Update& update) {
    const unsigned offset = Mft::offset_of(group);
    const auto is_too_small = [&](SwitchPort port) { return backbones_[0][port.id].capacity <= offset; };

    // MLIDs are dealt out over the backbones in turn. A group skips a backbone on which it would cross a switch whose
    // MFT is too small.
    std::vector<SwitchPort> ports;
    std::optional<std::ptrdiff_t> least_lost;
    const Places members = places_of(tree);
    for (std::size_t tried = 0; tried < backbones_.size() && least_lost != 0; ++tried) {
        auto candidate = prune(backbones_[(offset + tried) % backbones_.size()], members);
        const auto lost = std::ranges::count_if(candidate, is_too_small);
        tree.displaced = tried > 0;
        if (least_lost && lost >= *least_lost) continue;
        least_lost = lost;
        ports = std::move(candidate);
    }
    if (least_lost > 0) update.cut_short[group] = std::ranges::find_if(ports, is_too_small)->id;
    std::erase_if(ports, is_too_small);

    std::vector<SwitchPort> changed;
    std::ranges::set_symmetric_difference(tree.ports, ports, std::back_inserter(changed));
    for (const SwitchPort port : changed)
        tables_.edit(port.id).set(group, port.port, std::ranges::binary_search(ports, port));
    tree.ports = std::move(ports);
    update.groups.push_back(group);
}

}  // namespace weft
