#include "fabric/topology.hpp"

#include <cassert>

#include "base/text.hpp"
#include "fabric/descriptions.hpp"

namespace weft {
namespace {

constexpr std::uint32_t mellanox_vendor = 0x0002C9;
constexpr std::uint16_t aggregation_node_device = 0xCF09;

// A NodeDescription has 64 bytes, but a name map or a fabric file may give any number.
constexpr std::size_t longest_name = 100;

bool is_internal_port(const Node& a_switch, PortNum port, const Node& adapter) {
    return a_switch.is_switch() && may_be_internal_port(port.value(), a_switch.external_ports().size()) &&
           adapter.guid.value() - a_switch.guid.value() <= internal_guid_reach;
}

std::size_t hash_of_description(std::string_view description) { return std::hash<std::string>{}(folded(description)); }

}  // namespace

bool Node::is_aggregation_node() const {
    return type == NodeType::adapter &&
           (is_inside_switch || (vendor_id == mellanox_vendor && device_id == aggregation_node_device));
}

NodeId Topology::add_node(Node node, unsigned port_count, Guid management_guid) {
    assert(!find_node(node.guid) && port_count < no_port.value());
    const NodeId id{nodes_.size()};
    node.ports.assign(port_count + 1, {});
    node.switch_id = node.is_switch() ? switches_.add({.node = id}) : SwitchId{};
    nodes_by_guid_.edit()[node.guid] = id;
    nodes_.add(Shared<Node>(std::move(node)));
    count_description(id, 1);

    if (const SwitchId added = (*this)[id].switch_id) {
        const EndPortId self =
            add_end_port({id, management_port}, management_guid ? management_guid : (*this)[id].guid);
        end_ports_[self].attachment = {added, management_port};
        end_ports_[self].present = true;
        switches_[added].management = self;
    }
    return id;
}

EndPortId Topology::add_end_port(PortRef at, Guid guid) {
    assert(!find_end_port(guid));
    const EndPortId id = end_ports_.add({.at = at, .guid = guid});
    edit(at).end_port = id;
    end_ports_by_guid_.edit()[guid] = id;
    return id;
}

void Topology::connect(PortRef a, PortRef b, LinkTraits link) {
    disconnect(a);
    disconnect(b);
    plug(a, b, link);
    plug(b, a, link);
}

void Topology::plug(PortRef near, PortRef far, LinkTraits link) {
    Port& port = edit(near);
    port.peer = far;
    port.link = link;

    const EndPortId behind = (*this)[far].end_port;
    if (const SwitchId id = (*this)[near.node].switch_id) {
        // The end port that was last cabled here is no longer delivered to from here, so it loses its routes.
        if (port.delivers_to && end_ports_[port.delivers_to].attachment == SwitchPort{id, near.port})
            end_ports_[port.delivers_to].attachment = {};
        port.delivers_to = behind;
        if (behind) end_ports_[behind].attachment = {id, near.port};
    } else {
        end_ports_[port.end_port].present = true;
        if (behind) end_ports_[behind].attachment = {};
        edit(near.node).is_inside_switch = is_internal_port((*this)[far.node], far.port, (*this)[near.node]);
    }
}

void Topology::disconnect(PortRef either_end) {
    const PortRef far = (*this)[either_end].peer;
    if (!far) return;
    for (const PortRef end : {either_end, far}) {
        Port& port = edit(end);
        port.peer = {};
        port.held_out = false;
        if (port.end_port) end_ports_[port.end_port].present = false;
    }
}

void Topology::hold_out(PortRef either_end, bool held) {
    const PortRef far = (*this)[either_end].peer;
    if (!far || (*this)[either_end].held_out == held) return;
    edit(either_end).held_out = held;
    edit(far).held_out = held;
}

void Topology::set_present(SwitchId id, bool present) {
    Switch& changed = switches_[id];
    if (!present)
        for (const PortNum port : node_of(id).external_ports()) disconnect({changed.node, port});
    changed.present = present;
    end_ports_[changed.management].present = present;
}

void Topology::set_lid(EndPortId id, Lid lid, std::uint8_t lmc) {
    EndPort& port = end_ports_[id];
    for (const Lid old : port.lids()) lid_owners_[old] = {};
    port.lid = lid;
    port.lmc = lid == Lid{} ? 0 : lmc;
    for (const Lid taken : port.lids())
        if (const EndPortId loser = owner_of(taken)) set_lid(loser, Lid{});
    for (const Lid taken : port.lids()) {
        if (!lid_owners_.has(taken)) lid_owners_.resize(taken.value() + 1);
        lid_owners_[taken] = id;
    }
    while (!lid_owners_.empty() && !lid_owners_.back()) lid_owners_.resize(lid_owners_.size() - 1);
}

void Topology::retire(NodeId id) {
    if (const SwitchId retired = (*this)[id].switch_id) set_present(retired, false);
    for (const PortNum port : (*this)[id].ports.ids()) {
        disconnect({id, port});
        const EndPortId end_port = (*this)[id].ports[port].end_port;
        if (!end_port) continue;
        set_lid(end_port, Lid{});
        if (find_end_port(end_ports_[end_port].guid) == end_port)
            end_ports_by_guid_.edit().erase(end_ports_[end_port].guid);
    }
    count_description(id, -1);
    if (find_node((*this)[id].guid) == id) nodes_by_guid_.edit().erase((*this)[id].guid);
}

void Topology::describe(NodeId id, std::string description) {
    if (description == (*this)[id].description) return;
    count_description(id, -1);
    edit(id).description = std::move(description);
    count_description(id, 1);
}

// A retired node is not counted: its GUID may belong to another node by now.
void Topology::count_description(NodeId id, int change) {
    const Node& node = (*this)[id];
    if (node.description.empty() || find_node(node.guid) != id) return;
    const std::size_t hash = hash_of_description(node.description);
    auto& counts = description_counts_.edit();
    int& count = counts[hash];
    count += change;
    if (count <= 0) counts.erase(hash);
}

int Topology::nodes_described_as(std::string_view description) const {
    const auto found = description_counts_->find(hash_of_description(description));
    return found == description_counts_->end() ? 0 : found->second;
}

// Whether the description alone can serve as the node's name. It cannot if look_up() might take it for another node's
// LID, GUID or port. Nor can a factory description, even a unique one: the next node discovered may share it.
bool Topology::names_one_node(std::string_view description) const {
    const auto is_number = [this](std::string_view text) {
        const Guid guid = parse_guid(text);
        return parse_number(text) || find_node(guid) || find_end_port(guid);
    };
    const auto is_taken = [&](std::string_view head) {
        return is_number(head) || nodes_described_as(head) > 0 || parse_guid(split_off_remark(head).remark);
    };
    const auto [before_port, port] = split_off_port(description);
    const auto [before_remark, remark] = split_off_remark(description);
    return description.size() <= longest_name && nodes_described_as(description) <= 1 && !is_anonymous(description) &&
           !is_number(description) && !parse_guid(remark) && !(port && is_taken(before_port)) &&
           !(split_off_port(remark).port && is_taken(before_remark));
}

SwitchPort Topology::far_switch(SwitchPort from) const {
    const PortRef peer = (*this)[from].peer;
    const SwitchId id = peer ? (*this)[peer.node].switch_id : SwitchId{};
    return id ? SwitchPort{id, peer.port} : SwitchPort{};
}

bool Topology::is_destination(EndPortId id) const {
    const EndPort& port = end_ports_[id];
    return port.lid != Lid{} && port.attachment && switches_[port.attachment.id].present;
}

bool Topology::is_host(EndPortId id) const { return !node_of(id).is_switch() && !node_of(id).is_aggregation_node(); }

NodeId Topology::find_node(Guid guid) const {
    const auto found = nodes_by_guid_->find(guid);
    return found == nodes_by_guid_->end() ? NodeId{} : found->second;
}

EndPortId Topology::find_end_port(Guid guid) const {
    const auto found = end_ports_by_guid_->find(guid);
    return found == end_ports_by_guid_->end() ? EndPortId{} : found->second;
}

std::string Topology::name(NodeId id) const {
    const Node& node = (*this)[id];
    const std::string_view description = trimmed(node.description);
    if (description.empty()) return to_string(node.guid);
    if (names_one_node(description)) return std::string(description);
    return fmt::format("{} ({})", abridged(description, longest_name), node.guid);
}

std::string Topology::name(PortRef ref) const { return fmt::format("{} port {}", name(ref.node), ref.port); }

std::string Topology::name(EndPortId id) const {
    const EndPort& port = end_ports_[id];
    if (node_of(id).is_switch()) return name(port.at.node);
    if (!port.attachment) return name(port.at);
    return fmt::format("{} ({})", name(port.at.node), name(port_of(port.attachment)));
}

}  // namespace weft
