#include "sa/query/path_cache.hpp"

namespace weft::sa {
namespace {

// Copies of a Topology share the nodes that did not change.
bool has_same_switches(const Topology& a, const Topology& b) {
    if (a.switches().size() != b.switches().size() || a.switches().size() == 0) return false;
    for (const SwitchId id : a.switches())
        if (&a.node_of(id) != &b.node_of(id)) return false;
    return true;
}

}  // namespace

PathCache::PathCache(std::shared_ptr<const Snapshot> snapshot, const PathCache* before)
    : snapshot_(std::move(snapshot)) {
    if (before != nullptr && differ_only_in_virtual_ports(*before->snapshot_, *snapshot_)) {
        cabling_ = before->cabling_;
        gathered_ = before->gathered_;
        return;
    }
    gathered_ = std::make_shared<Gathered>();
    gathered_->ports.resize(snapshot_->topology->end_ports().size());
    if (before != nullptr && has_same_switches(*before->snapshot_->topology, *snapshot_->topology))
        cabling_ = before->cabling_;
}

const PathCache::Cabling& PathCache::cabling() {
    if (cabling_) return *cabling_;
    const Topology& topology = *snapshot_->topology;
    Cabling found{.components = Indexed<SwitchId, SwitchId>(topology.switches().size())};
    if (found.components.empty()) found.anywhere.narrow(topology[topology[snapshot_->own_port].at].link);

    for (const SwitchId first : topology.switches()) {
        if (found.components[first]) continue;
        found.components[first] = first;
        for (std::vector<SwitchId> open{first}; !open.empty();) {
            const Node& node = topology.node_of(open.back());
            open.pop_back();
            for (const Port& port : node.ports) {
                if (!port.peer || port.held_out) continue;
                found.anywhere.narrow(port.link);
                if (port.delivers_to) continue;
                found.between_switches.narrow(port.link);
                const SwitchId far = topology[port.peer.node].switch_id;
                if (far && !std::exchange(found.components[far], first)) open.push_back(far);
            }
        }
    }
    cabling_ = std::make_shared<const Cabling>(std::move(found));
    return *cabling_;
}

const PathCache::PortFacts& PathCache::facts(EndPortId id) {
    PortFacts& known = gathered_->ports[id];
    if (known.key_count != 0) return known;
    const EndPort& port = (*snapshot_->topology)[id];
    const LinkTraits& link = (*snapshot_->topology)[port.at].link;
    const Pkeys keys = pkeys_of(*snapshot_, id);
    known = {link.rate.megabits(), port.attachment ? cabling().components[port.attachment.id] : SwitchId{},
             port.attachment.id, link.mtu, static_cast<std::uint8_t>(std::min(keys.size(), known.keys.size() + 1))};
    std::copy_n(keys.begin(), std::min(keys.size(), known.keys.size()), known.keys.begin());
    return known;
}

Pkeys PathCache::pkeys(AnyPort port) {
    if (port.is_virtual()) return pkeys_of(*snapshot_, port);
    const PortFacts& known = facts(port.physical);
    return known.key_count <= known.keys.size() ? Pkeys(known.keys).first(known.key_count) : pkeys_of(*snapshot_, port);
}

const std::vector<const VirtualPort*>& PathCache::virtual_ports() {
    if (virtual_ports_) return *virtual_ports_;
    const VirtualPorts& table = virtual_ports_of(*snapshot_);
    virtual_ports_.emplace();
    for (const EndPortId owner : table.owners())
        for (const VirtualPort& port : table.of(owner)) virtual_ports_->push_back(&port);
    return *virtual_ports_;
}

std::optional<Limits> PathCache::evident_limits(EndPortId a, EndPortId b) {
    const PortFacts &near = facts(a), &far = facts(b);
    const Limits ends{std::min(near.mtu, far.mtu), std::min(near.megabits, far.megabits)};
    const Limits& trunks = narrowest_trunk();
    if (!near.component || near.component != far.component || ends.mtu > trunks.mtu || ends.megabits > trunks.megabits)
        return std::nullopt;
    return ends;
}

const std::vector<PathCache::Trunk>& PathCache::trunks_of(SwitchId id) {
    const Topology& topology = *snapshot_->topology;
    if (gathered_->trunks.empty()) gathered_->trunks.resize(topology.switches().size());
    std::vector<Trunk>& known = gathered_->trunks[id];
    if (!known.empty()) return known;
    known.reserve(topology.node_of(id).ports.size());
    for (const Port& port : topology.node_of(id).ports)
        known.push_back({port.peer ? topology[port.peer.node].switch_id : SwitchId{}, port.link.rate.megabits()});
    return known;
}

std::optional<Limits> PathCache::limits_on_way_to(EndPortId a, EndPortId b, Lid lid) {
    const PortFacts &near = facts(a), &far = facts(b);
    Limits limits{std::min(near.mtu, far.mtu), std::min(near.megabits, far.megabits)};
    if (!near.component || near.component != far.component || limits.mtu > narrowest_trunk().mtu) return std::nullopt;
    const Lfts& tables = snapshot_->routes->tables;
    SwitchId at = near.first_switch;
    for (std::size_t hops = 0; at != far.first_switch; ++hops) {
        if (!tables.has(at) || hops > tables.size()) return std::nullopt;
        const std::size_t out = tables[at][lid].value();
        const std::vector<Trunk>& trunks = trunks_of(at);
        if (out >= trunks.size()) return std::nullopt;
        limits.megabits = std::min(limits.megabits, trunks[out].megabits);
        at = trunks[out].far;
    }
    return limits;
}

}  // namespace weft::sa
