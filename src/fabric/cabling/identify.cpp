#include "fabric/cabling/identify.hpp"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <map>
#include <queue>

#include "base/text.hpp"
#include "fabric/descriptions.hpp"

namespace weft {
namespace {

// One end of one cable of the plan.
struct PlannedEnd {
    std::size_t cable, side;

    [[nodiscard]] PlannedEnd far() const { return {cable, 1 - side}; }
};

// "gpu01 HCA-1" may be what another driver calls "gpu01 mlx5_0", but it is never "gpu01 HCA-2".
bool may_be_same_adapter(std::string_view one, std::string_view other) {
    const auto stem = [](std::string_view text) {
        return folded(text.substr(0, text.find_last_not_of("0123456789 ") + 1));
    };
    const std::string_view host = host_name_in(one);
    return !host.empty() && equal_ignoring_case(host, host_name_in(other)) && stem(one) != stem(other);
}

class Identifier {
public:
    Identifier(const CablingPlan& plan, const Topology& topology, const NodeNames& names, const OwnDescriptions& own)
        : plan_(plan), topology_(topology), names_(names), as_described_(topology) {
        for (const auto& [node, description] : own) as_described_.describe(node, description);
        if (!own.empty()) own_names_.emplace(as_described_);
        ends_of_.resize(plan.nodes.size());
        is_taken_by_guid_.resize(topology.nodes().size());
        found_.ends.resize(plan.cables.size());
        found_.is_found.resize(plan.nodes.size());
        found_.departed.resize(plan.nodes.size());
        found_.is_planned.resize(topology.nodes().size());
        for (std::size_t cable = 0; cable < plan.cables.size(); ++cable)
            for (const PlannedEnd end : {PlannedEnd{cable, 0}, PlannedEnd{cable, 1}})
                ends_of_[planned(end).node].push_back(end);
    }

    Identities identify() && {
        for_each_open(&Identifier::match_guid_and_name);
        for_each_open(&Identifier::match_name);
        if (!found_.errors.empty()) return std::move(found_);
        match_replaced_by_name();
        for_each_open(&Identifier::match_guid);
        match_switches_by_cables();
        for (const auto& [id, rails] : unnumbered_rails_) match_rails_by_cables(id, rails);
        for_each_open(&Identifier::match_adapter_by_cables);
        // Of several namesakes, only one may be left now.
        match_replaced_by_name();
        for_each_open(&Identifier::recall_departed);
        return std::move(found_);
    }

private:
    void for_each_open(void (Identifier::*step)(PlannedNodeId)) {
        for (const PlannedNodeId id : plan_.nodes.ids())
            if (!found_.is_found[id]) (this->*step)(id);
    }

    [[nodiscard]] PlannedPort planned(PlannedEnd end) const {
        return end.side == 0 ? plan_.cables[end.cable].from : plan_.cables[end.cable].to;
    }
    PortRef& port_of(PlannedEnd end) { return found_.ends[end.cable][end.side]; }

    // What is really at this end: whatever the cable in the far end's port leads to.
    PortRef reached_from_far_end(PlannedEnd end) {
        const PortRef far = port_of(end.far());
        return far && topology_[far.node].ports.has(far.port) ? topology_[far].peer : PortRef{};
    }

    [[nodiscard]] bool is_cabled(NodeId node) const {
        return std::ranges::any_of(topology_[node].ports,
                                   [](const Port& port) { return static_cast<bool>(port.peer); });
    }

    [[nodiscard]] bool may_be(PlannedNodeId id, NodeId node) const {
        const bool is_switch = topology_[node].is_switch();
        return plan_.nodes[id].is_switch.value_or(is_switch) == is_switch && is_cabled(node);
    }

    [[nodiscard]] NodeId node_with(Guid guid) const {
        if (const NodeId node = topology_.find_node(guid)) return node;
        const EndPortId port = topology_.find_end_port(guid);
        return port ? topology_[port].at.node : NodeId{};
    }

    [[nodiscard]] bool has_planned_name(PlannedNodeId id, NodeId node) const {
        const PlannedNode& wanted = plan_.nodes[id];
        if (wanted.description == topology_[node].description) return true;
        const std::string description = folded(wanted.description);
        return description == folded(topology_[node].description) ||
               description == folded(as_described_[node].description) ||
               folded(wanted.name) == folded(topology_.name(node));
    }

    // Cabled or not. A description goes before a host's name, and the node name map before what nodes call themselves.
    [[nodiscard]] std::vector<NodeId> nodes_called(const std::string& name) const {
        for (const NodeNames* names : {&names_, own_names_ ? &*own_names_ : nullptr})
            for (const auto look : {&NodeNames::described_as, &NodeNames::called})
                if (auto nodes = names != nullptr ? (names->*look)(name) : std::vector<NodeId>(); !nodes.empty())
                    return nodes;
        // Text that was pasted into a spreadsheet often has no-break spaces.
        const std::string plain = absl::StrReplaceAll(name, {{"\xC2\xA0", " "}});
        return plain == name ? std::vector<NodeId>() : nodes_called(plain);
    }

    [[nodiscard]] std::vector<NodeId> candidates(PlannedNodeId id) const {
        std::vector<NodeId> nodes = nodes_called(plan_.nodes[id].description);
        std::erase_if(nodes, [&](NodeId node) { return !may_be(id, node); });
        return nodes;
    }

    void settle(PlannedNodeId id, NodeId node) {
        found_.is_found[id] = found_.is_planned[node] = true;
        if (plan_.nodes[id].guid) is_taken_by_guid_[node] = true;
        for (const PlannedEnd end : ends_of_[id]) port_of(end) = {node, planned(end).port};
    }

    void settle_end(PlannedEnd end, PortRef port) {
        found_.is_found[planned(end).node] = found_.is_planned[port.node] = true;
        port_of(end) = port;
    }

    void note_stand_in(PlannedNodeId id, NodeId node) {
        const PlannedNode& wanted = plan_.nodes[id];
        const std::string name = printable(wanted.name), other = printable(topology_.name(node));
        if (!wanted.guid)
            found_.notes.push_back(
                {CablingNote::Kind::assumed, fmt::format("{} is taken to be {}, which has its place.", name, other)});
        else if (node_with(wanted.guid) == node)
            found_.notes.push_back({CablingNote::Kind::renamed, fmt::format("{} is now called {}.", name, other)});
        else
            found_.notes.push_back(
                {CablingNote::Kind::replaced,
                 fmt::format("{} has been replaced{}: its GUID was {}, and is {}.", name,
                             name == other ? "" : " by " + other, wanted.guid, topology_[node].guid)});
    }

    void settle_with_note(PlannedNodeId id, NodeId node) {
        settle(id, node);
        note_stand_in(id, node);
    }

    void match_guid_and_name(PlannedNodeId id) {
        const PlannedNode& wanted = plan_.nodes[id];
        const NodeId node = wanted.guid ? node_with(wanted.guid) : NodeId{};
        if (node && may_be(id, node) && (has_planned_name(id, node) || parse_guid(wanted.name) == wanted.guid))
            settle(id, node);
    }

    void match_name(PlannedNodeId id) {
        if (plan_.nodes[id].guid || found_.errors.size() >= most_plan_errors) return;
        const std::string& name = plan_.nodes[id].name;
        const std::vector<NodeId> nodes = candidates(id);
        if (nodes.empty()) return;
        const auto fits_adapter = [&](PlannedEnd end) { return topology_[nodes[0]].ports.has(planned(end).port); };
        const auto is_on_that_host = [&](NodeId node) {
            return !topology_[node].is_switch() && words(name).size() == 1 && !is_anonymous(name);
        };
        if (std::ranges::all_of(nodes, is_on_that_host) &&
            (nodes.size() > 1 || !std::ranges::all_of(ends_of_[id], fits_adapter)))
            return match_rails(id, nodes);
        if (nodes.size() == 1) return settle(id, nodes[0]);
        found_.errors.push_back({"E3110",
                                 fmt::format("this name is ambiguous: {}.", list_choices(topology_, name, nodes)),
                                 "Write the one that is meant as it is listed here, or only its GUID.",
                                 {plan_.file, plan_.cables[ends_of_[id][0].cable].line}});
    }

    // The plan numbers the ports of a whole host. If it numbers just those that are there, port N is the Nth rail.
    // Otherwise nothing tells which rail has which number, so any will do.
    void match_rails(PlannedNodeId id, const std::vector<NodeId>& adapters) {
        std::vector<PortRef> rails;
        for (const NodeId node : adapters)
            for (const PortNum port : topology_[node].external_ports())
                if (topology_[node].ports[port].peer) rails.push_back({node, port});
        const auto is_counted = [&](PlannedEnd end) { return planned(end).port.value() <= rails.size(); };
        found_.is_found[id] = true;
        if (ends_of_[id].size() == rails.size() && std::ranges::all_of(ends_of_[id], is_counted))
            for (const PlannedEnd end : ends_of_[id]) settle_end(end, rails[planned(end).port.value() - 1]);
        else
            unnumbered_rails_.emplace_back(id, std::move(rails));
    }

    void match_rails_by_cables(PlannedNodeId id, std::vector<PortRef> rails) {
        std::vector<PlannedEnd> open;
        for (const PlannedEnd end : ends_of_[id])
            if (const PortRef there = reached_from_far_end(end); std::erase(rails, there) > 0)
                settle_end(end, there);
            else if (!match_unnamed_rail(end))
                open.push_back(end);
        // With rails to spare, those that are left are more likely unplanned than astray.
        if (rails.size() > open.size()) return;
        for (std::size_t at = 0; at < rails.size(); ++at) settle_end(open[at], rails[at]);
    }

    bool match_unnamed_rail(PlannedEnd end) {
        const PortRef there = reached_from_far_end(end);
        if (!is_free_adapter(there) || !is_anonymous(topology_[there.node].description)) return false;
        settle_end(end, there);
        note_stand_in(planned(end).node, there.node);
        return true;
    }

    // A replaced device has a new GUID and the old name. That tells it only if one is wanted and one is there.
    void match_replaced_by_name() {
        std::map<std::string, std::vector<PlannedNodeId>> wanted;
        for (const PlannedNodeId id : plan_.nodes.ids())
            if (const PlannedNode& node = plan_.nodes[id];
                !found_.is_found[id] && node.guid && !is_anonymous(node.description))
                wanted[folded(node.description)].push_back(id);
        for (const auto& [description, ids] : wanted) {
            if (ids.size() > 1) continue;
            std::vector<NodeId> nodes = candidates(ids[0]);
            std::erase_if(nodes, [this](NodeId node) { return is_taken_by_guid_[node]; });
            if (nodes.size() == 1) settle_with_note(ids[0], nodes[0]);
        }
    }

    void match_guid(PlannedNodeId id) {
        const NodeId node = plan_.nodes[id].guid ? node_with(plan_.nodes[id].guid) : NodeId{};
        if (node && may_be(id, node) && !found_.is_planned[node]) settle_with_note(id, node);
    }

    // The switch that is in no plan, and to which most of the cables lead that should lead to this node.
    NodeId switch_in_place_of(PlannedNodeId id) {
        std::map<NodeId, std::size_t> votes;
        std::size_t cables = 0;
        for (const PlannedEnd end : ends_of_[id])
            if (const PortRef there = reached_from_far_end(end)) {
                ++votes[there.node];
                ++cables;
            }
        for (const auto& [node, count] : votes)
            if (2 * count > cables && topology_[node].is_switch() && !found_.is_planned[node] &&
                (count > 1 || is_anonymous(topology_[node].description) || has_planned_name(id, node)))
                return node;
        return {};
    }

    // Each switch that is found tells of its neighbours. Those with the most known neighbours go first, so that one
    // wrong cable does not decide.
    void match_switches_by_cables() {
        Indexed<PlannedNodeId, std::size_t> known(plan_.nodes.size());
        std::priority_queue<std::pair<std::size_t, PlannedNodeId>> waiting;
        const auto tell_neighbour = [&](PlannedEnd end) {
            const PlannedNodeId id = planned(end.far()).node;
            if (port_of(end) && !found_.is_found[id] && plan_.nodes[id].is_switch.value_or(ends_of_[id].size() > 1))
                waiting.emplace(++known[id], id);
        };
        for (const std::vector<PlannedEnd>& ends : ends_of_) std::ranges::for_each(ends, tell_neighbour);
        while (!waiting.empty()) {
            const auto [count, id] = waiting.top();
            waiting.pop();
            const NodeId node = found_.is_found[id] || count != known[id] ? NodeId{} : switch_in_place_of(id);
            if (!node) continue;
            settle_with_note(id, node);
            std::ranges::for_each(ends_of_[id], tell_neighbour);
        }
    }

    [[nodiscard]] bool is_free_adapter(PortRef at) const {
        return at && !topology_[at.node].is_switch() && !topology_[at.node].is_aggregation_node() &&
               !found_.is_planned[at.node];
    }

    // One cable proves little, so an adapter that names another host is never taken for the planned one.
    void match_adapter_by_cables(PlannedNodeId id) {
        const PlannedNode& wanted = plan_.nodes[id];
        if (wanted.is_switch.value_or(false)) return;
        const bool is_whole_host = !wanted.guid && words(wanted.name).size() == 1 && ends_of_[id].size() > 1;
        for (const PlannedEnd end : ends_of_[id]) {
            if (is_whole_host) {
                match_unnamed_rail(end);
            } else if (const PortRef there = reached_from_far_end(end); is_free_adapter(there)) {
                const std::string& description = topology_[there.node].description;
                if (is_anonymous(description) || (wanted.guid && is_anonymous(wanted.description)) ||
                    has_planned_name(id, there.node) || may_be_same_adapter(wanted.description, description))
                    return settle_with_note(id, there.node);
            }
        }
    }

    void recall_departed(PlannedNodeId id) {
        const PlannedNode& wanted = plan_.nodes[id];
        const std::vector<NodeId> nodes = wanted.guid ? std::vector{node_with(wanted.guid)} : nodes_called(wanted.name);
        if (nodes.size() == 1 && nodes[0] && !is_cabled(nodes[0])) found_.departed[id] = nodes[0];
    }

    const CablingPlan& plan_;
    const Topology& topology_;
    const NodeNames& names_;
    Topology as_described_;  // without the node name map
    std::optional<NodeNames> own_names_;

    Indexed<PlannedNodeId, std::vector<PlannedEnd>> ends_of_;
    // A spreadsheet may spell one node in several ways, but two GUIDs are two devices.
    Indexed<NodeId, bool> is_taken_by_guid_;
    std::vector<std::pair<PlannedNodeId, std::vector<PortRef>>> unnumbered_rails_;
    Identities found_;
};

}  // namespace

Identities identify(const CablingPlan& plan, const Topology& topology, const NodeNames& names,
                    const OwnDescriptions& own) {
    return Identifier(plan, topology, names, own).identify();
}

}  // namespace weft
