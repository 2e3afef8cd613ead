#include "health/memory/seen_fabric.hpp"

#include <algorithm>

#include "fabric/descriptions.hpp"
#include "fabric/hosts.hpp"
#include "health/wording.hpp"
#include "store/packing.hpp"

namespace weft::health {
namespace {

struct StoredCable {
    PortNum port;
    Guid far_node;
    PortNum far_port;
    std::string rate;
    std::uint8_t mtu = 0, vls = 0;

    MSGPACK_DEFINE(port, far_node, far_port, rate, mtu, vls)
};

struct StoredNode {
    std::uint8_t type = 0, ports = 0;
    Guid system_guid;
    std::uint16_t device_id = 0;
    std::string description;
    std::vector<StoredCable> cables;

    MSGPACK_DEFINE(type, ports, system_guid, device_id, description, cables)
};

bool is_remembered(const Topology& topology, NodeId node) {
    return topology[node].guid && !topology[node].is_aggregation_node() && is_on_fabric(topology, node);
}

}  // namespace

bool is_on_fabric(const Topology& topology, NodeId node) {
    if (!node || topology.find_node(topology[node].guid) != node) return false;
    if (topology[node].is_switch()) return topology[topology[node].switch_id].present;
    return std::ranges::any_of(topology[node].ports, [](const Port& port) { return static_cast<bool>(port.peer); });
}

SeenFabric::SeenFabric(const std::vector<store::Record>& records, std::size_t most_nodes) : most_nodes_(most_nodes) {
    for (const store::Record& record : records) load(record);
    // A cable counts only if the records of both its ends agree.
    for (auto& [guid, node] : nodes_)
        for (const PortNum port : node.cables.ids()) {
            std::optional<Cable>& cable = node.cables[port];
            if (!cable || (!cable->far.node && node.type != NodeType::switch_node)) continue;
            const std::optional<Cable>* far = slot(cable->far);
            if (far == nullptr || far == &cable || !*far || (*far)->far != GuidPort{guid, port}) cable.reset();
        }
}

void SeenFabric::load(const store::Record& record) {
    const Guid guid = parse_guid(record.key);
    const auto stored = store::unpack<StoredNode>(record.value);
    if (!guid || !stored || stored->type < 1 || stored->type > 3 || stored->ports >= no_port.value()) return;
    Seen node{NodeType{stored->type}, stored->system_guid, stored->device_id, stored->description};
    node.cables.assign(stored->ports + 1, {});
    for (const StoredCable& cable : stored->cables)
        if (const auto rate = parse_link_rate(cable.rate);
            rate && is_valid(Mtu{cable.mtu}) && cable.port != management_port && node.cables.has(cable.port))
            node.cables[cable.port] = Cable{{cable.far_node, cable.far_port}, {*rate, Mtu{cable.mtu}, cable.vls}};
    nodes_[guid] = std::move(node);
}

std::optional<std::string> SeenFabric::record_of(Guid node) const {
    const auto found = nodes_.find(node);
    if (found == nodes_.end()) return std::nullopt;
    const Seen& seen = found->second;
    StoredNode stored{static_cast<std::uint8_t>(seen.type), static_cast<std::uint8_t>(seen.cables.size() - 1),
                      seen.system_guid, seen.device_id, seen.description};
    for (const PortNum port : seen.cables.ids())
        if (const std::optional<Cable>& cable = seen.cables[port])
            stored.cables.push_back({port, cable->far.node, cable->far.port, to_string(cable->best.rate),
                                     static_cast<std::uint8_t>(cable->best.mtu), cable->best.vls});
    return store::pack(stored);
}

std::optional<SeenFabric::Cable>* SeenFabric::slot(GuidPort end) {
    const auto found = nodes_.find(end.node);
    return found != nodes_.end() && found->second.cables.has(end.port) ? &found->second.cables[end.port] : nullptr;
}

bool SeenFabric::is_here(Guid node) const { return is_on_fabric(*topology_, topology_->find_node(node)); }

bool SeenFabric::has_link(GuidPort end) const {
    const PortRef port = port_at(*topology_, end);
    return port && (*topology_)[port].peer;
}

std::vector<store::Edit> SeenFabric::observe(const Topology& topology) {
    topology_ = &topology;
    Indexed<NodeId, bool> remembered(topology.nodes().size());
    for (const NodeId id : topology.nodes()) {
        remembered[id] = is_remembered(topology, id);
        if (remembered[id]) see_node(topology[id]);
    }
    for (const NodeId id : topology.nodes())
        for (const PortNum port : topology[id].external_ports()) {
            const PortRef near{id, port}, far = topology[near].peer;
            if (!remembered[id]) break;
            if (far && near < far && remembered[far.node])
                see_cable(place_of(topology, near), place_of(topology, far), topology[near].link);
            // Nobody misses a cable from a switch to itself.
            if (const auto* cable = far ? nullptr : slot(place_of(topology, near));
                cable != nullptr && *cable && (*cable)->far.node == topology[id].guid)
                unlink(place_of(topology, near));
        }
    for (const auto& [old_switch, successor] : std::exchange(successions_, {})) hand_over(old_switch, successor);
    drop_replaced_adapters();
    tidy();

    std::vector<store::Edit> edits;
    for (const Guid node : std::exchange(changed_, {})) edits.push_back({to_string(node), record_of(node)});
    std::ranges::sort(edits, {}, &store::Edit::key);
    new_ = {};
    topology_ = nullptr;
    return edits;
}

void SeenFabric::see_node(const Node& node) {
    if (const auto known = nodes_.find(node.guid); known != nodes_.end()) {
        Seen& seen = known->second;
        if (seen.type == node.type && seen.cables.size() == node.ports.size()) {
            // A host that boots shows its factory's description for a while.
            if (seen.description == node.description ||
                (is_anonymous(node.description) && !is_anonymous(seen.description)))
                return;
            seen.description = node.description;
            changed_.insert(node.guid);
            if (!node.is_switch()) new_names_ = true;
            return;
        }
        forget(node.guid);
    }
    Seen& seen = nodes_[node.guid] = {node.type, node.system_guid, node.device_id, node.description};
    seen.cables.assign(node.ports.size(), {});
    changed_.insert(node.guid);
    new_.insert(node.guid);
    new_names_ = true;
}

void SeenFabric::see_cable(GuidPort near, GuidPort far, LinkTraits link_now) {
    if (const std::optional<Cable>& known = *slot(near); known && known->far == far) {
        if (link_now.rate.megabits() > known->best.rate.megabits()) link(near, far, link_now);
        return;
    }
    const bool were_free = !*slot(near) && !*slot(far);
    displace(near, far.node);
    displace(far, near.node);
    if (were_free) drop_moved_cable(near, far.node);
    link(near, far, link_now);
}

void SeenFabric::link(GuidPort near, GuidPort far, LinkTraits best) {
    *slot(near) = Cable{far, best};
    *slot(far) = Cable{near, best};
    changed_.insert({near.node, far.node});
}

void SeenFabric::unlink(GuidPort end) {
    const std::optional<Cable> cable = std::exchange(*slot(end), std::nullopt);
    if (!cable) return;
    changed_.insert(end.node);
    if (!cable->far.node) return;
    slot(cable->far)->reset();
    changed_.insert(cable->far.node);
}

// The port now leads to `taker`. If that is new, it has replaced what was there. If it has only moved here, the host
// that was there is still missed.
void SeenFabric::displace(GuidPort end, Guid taker) {
    const std::optional<Cable> old = *slot(end);
    unlink(end);
    if (!old || !old->far.node || old->far.node == taker) return;
    const NodeType was = nodes_.at(old->far.node).type;
    const bool is_replaced = new_.contains(taker) && nodes_.at(taker).type == was;
    if (was == NodeType::switch_node) {
        if (is_replaced && !is_here(old->far.node)) successions_.emplace_back(old->far.node, taker);
    } else if (!is_replaced && !has_link(old->far)) {
        *slot(old->far) = Cable{{}, old->best};
    }
}

// The cables of a replaced switch that have yet to be plugged into the new one are missed there.
void SeenFabric::hand_over(Guid old_switch, Guid successor) {
    if (!nodes_.contains(old_switch)) return;
    const auto cables = nodes_.at(old_switch).cables;
    for (const PortNum port : cables.ids())
        if (const auto* place = slot({successor, port}); const std::optional<Cable>& cable = cables[port]) {
            displace({old_switch, port}, successor);
            if (place != nullptr && !*place && cable->far.node != old_switch && cable->far.node != successor)
                link({successor, port}, cable->far, cable->best);
        }
    successions_.clear();
    forget(old_switch);
}

// A new cable between two nodes makes up for one that they had lost, and so does any new cable of an adapter.
void SeenFabric::drop_moved_cable(GuidPort near, Guid far) {
    for (const auto& [own, other] : {std::pair(near.node, far), std::pair(far, near.node)}) {
        const Seen& node = nodes_.at(own);
        for (const PortNum port : node.cables.ids())
            if (const std::optional<Cable>& cable = node.cables[port]; cable &&
                                                                       (cable->far.node == other || !cable->far.node) &&
                                                                       !has_link({own, port}) && !has_link(cable->far))
                return unlink({own, port});
    }
}

// An adapter is replaced by one that has its description, wherever that is plugged in.
void SeenFabric::drop_replaced_adapters() {
    if (!std::exchange(new_names_, false)) return;
    absl::flat_hash_map<std::string_view, std::vector<Guid>> gone;
    for (const auto& [guid, node] : nodes_)
        if (node.type == NodeType::adapter && !is_here(guid) && !host_name_in(node.description).empty())
            gone[node.description].push_back(guid);
    std::vector<Guid> replaced;
    for (const Guid guid : changed_) {
        if (!is_here(guid)) continue;
        const auto namesakes = gone.find(nodes_.at(guid).description);
        if (namesakes != gone.end() && namesakes->second.size() == 1) replaced.push_back(namesakes->second.front());
    }
    for (const Guid guid : replaced) forget(guid);
}

void SeenFabric::forget(Guid node) {
    if (!nodes_.contains(node)) return;
    for (const PortNum port : nodes_.at(node).cables.ids()) unlink({node, port});
    nodes_.erase(node);
    changed_.insert(node);
}

void SeenFabric::tidy() {
    if (changed_.empty()) return;
    const bool is_full = nodes_.size() > most_nodes_;
    const auto keeps_it = [&](const std::optional<Cable>& cable) {
        return cable && (!is_full || is_here(cable->far.node));
    };
    std::vector<Guid> placeless;
    for (const auto& [guid, node] : nodes_)
        if (std::ranges::none_of(node.cables, keeps_it) && !is_here(guid)) placeless.push_back(guid);
    for (const Guid guid : placeless) forget(guid);
}

Topology SeenFabric::whole() const {
    std::vector<Guid> guids;
    guids.reserve(nodes_.size());
    for (const auto& entry : nodes_) guids.push_back(entry.first);
    std::ranges::sort(guids);

    Topology topology;
    std::uint64_t end_ports = 0;
    for (const Guid guid : guids) {
        const Seen& seen = nodes_.at(guid);
        const Node node{.type = seen.type,
                        .guid = guid,
                        .system_guid = seen.system_guid,
                        .description = seen.description,
                        .device_id = seen.device_id};
        const NodeId id = topology.add_node(node, seen.cables.size() - 1, Guid{++end_ports});
        for (const PortNum port : seen.cables.ids()) {
            const std::optional<Cable>& cable = seen.cables[port];
            if (!cable) continue;
            if (!node.is_switch()) topology.edit(topology.add_end_port({id, port}, Guid{++end_ports})).present = true;
            if (cable->far.node && cable->far < GuidPort{guid, port})
                topology.connect({id, port}, port_at(topology, cable->far), cable->best);
        }
    }
    return topology;
}

}  // namespace weft::health
