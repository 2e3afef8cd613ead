#include "intent/drains.hpp"

#include <algorithm>

#include "intent/places.hpp"

namespace weft {
namespace {

bool covers(Drain drain, Drain end) {
    return drain.node == end.node && (drain.port == management_port || drain.port == end.port);
}

// The switch port that this one is cabled to, if any.
std::optional<Drain> far_end(const Topology& topology, Drain end) {
    const NodeId node = present_switch(topology, end.node);
    const PortRef peer = node && topology[node].ports.has(end.port) ? topology[node].ports[end.port].peer : PortRef{};
    if (!peer || !topology[peer.node].is_switch()) return std::nullopt;
    return Drain{topology[peer.node].guid, peer.port};
}

// Most of its trunks must go where the old switch's did. A working switch that was given one of those cables does not
// qualify.
bool stands_in_place_of(const Topology& topology, Guid candidate, Drain old, const Drains& drains) {
    std::ptrdiff_t lead = 0;
    for (const PortNum port : topology[topology.find_node(candidate)].external_ports()) {
        const auto far = far_end(topology, {candidate, port});
        const auto was_the_old_ones = [&](const DrainedCable& cable) {
            return cable.far == far && covers(old, cable.near);
        };
        if (far) lead += std::ranges::any_of(drains.cables, was_the_old_ones) ? 1 : -1;
    }
    return lead > 0;
}

std::optional<Drain> successor_of(Drain drain, const Drains& drains, const Topology& topology) {
    for (const DrainedCable& cable : drains.cables) {
        const auto now = covers(drain, cable.near) ? far_end(topology, cable.far) : std::nullopt;
        if (!now) continue;
        if (drain.port != management_port) return now;
        if (stands_in_place_of(topology, now->node, drain, drains)) return Drain{now->node, management_port};
    }
    return std::nullopt;
}

void note_cables(Drain drain, Drains& drains, const Topology& topology) {
    for (const PortNum port : topology[topology.find_node(drain.node)].external_ports()) {
        const Drain near{drain.node, port};
        const auto far = covers(drain, near) ? far_end(topology, near) : std::nullopt;
        if (!far || std::ranges::count(drains.cables, DrainedCable{near, *far}) > 0) continue;
        std::erase_if(drains.cables, [&](const DrainedCable& cable) { return cable.far == *far; });
        drains.cables.push_back({near, *far});
    }
}

void drop_cables_without_a_drain(Drains& drains) {
    std::erase_if(drains.cables, [&](const DrainedCable& cable) {
        return std::ranges::none_of(drains.list, [&](Drain drain) { return covers(drain, cable.near); });
    });
}

}  // namespace

void follow_fabric(Drains& drains, const Topology& topology) {
    std::vector<Drain> list;
    for (const Drain drain : drains.list) {
        const auto successor = present_switch(topology, drain.node) ? drain : successor_of(drain, drains, topology);
        // A new switch is cabled one port at a time, and the places that are still empty are its own too.
        if (successor && successor != drain && drain.port == management_port)
            for (DrainedCable& cable : drains.cables)
                if (covers(drain, cable.near)) cable.near.node = successor->node;
        if (auto note = drains.notes.extract(drain))
            drains.notes.emplace(successor.value_or(drain), std::move(note.mapped()));
        if (std::ranges::count(list, successor.value_or(drain)) == 0) list.push_back(successor.value_or(drain));
    }
    drains.list = std::move(list);
    for (const Drain drain : drains.list)
        if (present_switch(topology, drain.node)) note_cables(drain, drains, topology);
    drop_cables_without_a_drain(drains);
}

void add_drain(Drains& drains, Drain what, const OrderNote& note) {
    const bool is_new = std::ranges::count(drains.list, what) == 0;
    if (is_new) drains.list.push_back(what);
    if (note != OrderNote{} && (is_new || !note.reason.empty())) drains.notes[what] = note;
}

bool remove_drain(Drains& drains, Drain what) {
    std::size_t removed = std::erase(drains.list, what);
    for (const DrainedCable& cable : drains.cables)
        if (cable.far == what) removed += std::erase(drains.list, cable.near);
    drop_cables_without_a_drain(drains);
    std::erase_if(drains.notes, [&](const auto& note) { return std::ranges::count(drains.list, note.first) == 0; });
    return removed > 0;
}

}  // namespace weft
