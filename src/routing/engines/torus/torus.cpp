// Packets travel along x, then y, then z, so a credit loop could only run round one ring. Each ring has a dateline
// between its last coordinate and 0. Paths that cross it use another VL on that axis than paths that do not, and
// neither kind reaches all round the ring. To pass a failed switch, a packet turns one hop early and later turns back
// to the earlier axis; that turn, against dimension order, gets VLs of its own.
//
// SL bits 0 to 2 say which datelines a path crosses, and bit 3 is the QoS level. On a cable between switches, VL bit 0
// is the SL's bit for that cable's axis, bit 1 is set right after a turn against dimension order, and bit 2 is the QoS
// level.
#include "routing/engines/torus/torus.hpp"

#include <algorithm>
#include <bit>

#include "base/text.hpp"
#include "routing/engines/mesh/dimension_order.hpp"
#include "routing/engines/torus/layout.hpp"
#include "routing/multicast/backbones.hpp"

namespace weft {
namespace {

constexpr unsigned qos_level_bit = 8;
constexpr unsigned vls_per_qos_level = 4;
constexpr std::size_t axis_count = 3;

// Finds a seed's switches in the fabric. The error says which switch or cable is missing.
Result<MeshAnchor, std::string> find_anchor(const SwitchGraph& graph, const TorusSeed& seed) {
    const Topology& topology = graph.topology();
    const NodeId node = topology.find_node(seed.origin);
    MeshAnchor anchor{node ? topology[node].switch_id : SwitchId{}};
    if (!anchor.origin || !topology[anchor.origin].present) return fmt::format("no switch {}", seed.origin);
    for (const int dateline : seed.datelines) anchor.coordinates.push_back(-dateline);
    for (const auto& [heading, guid] : seed.neighbours) {
        SwitchId found;
        for (const ChannelId channel : graph.channels(anchor.origin))
            if (topology.node_of(graph[channel].to).guid == guid) found = graph[channel].to;
        if (!found) return fmt::format("no cable from {} to a switch {}", topology.name(anchor.origin), guid);
        anchor.neighbours.emplace_back(heading, found);
    }
    return anchor;
}

Result<Mesh, Refusal> find_torus(const SwitchGraph& graph, const TorusLayout& layout) {
    std::string first_gap;
    for (const TorusSeed& seed : layout.seeds) {
        const Result<MeshAnchor, std::string> anchor = find_anchor(graph, seed);
        if (!anchor && first_gap.empty()) first_gap = anchor.error();
        if (!anchor) continue;
        if (std::optional<Mesh> mesh = fit_mesh(graph, layout.axes, *anchor)) return *std::move(mesh);
        return Refusal{fmt::format("the cabling of the {} does not fit the {}x{}x{} grid and the seed at {}:{}",
                                   counted(graph.switches().size(), "switch", "switches"), layout.axes[0].size,
                                   layout.axes[1].size, layout.axes[2].size, layout.file, seed.line)};
    }
    return Refusal{fmt::format("no seed of {} is whole: for the first, there is {}", layout.file, first_gap)};
}

// Whether the shorter way round an unbroken ring crosses the dateline. If both ways are equally long, the path takes
// the one that does not.
bool crosses_dateline(Axis axis, int from, int to) { return axis.wraps && 2 * std::abs(from - to) > axis.size; }

Sl sl_on_torus(const Mesh& mesh, SwitchId from, SwitchId to) {
    unsigned sl = 0;
    for (std::size_t axis = 0; axis < axis_count; ++axis)
        if (crosses_dateline(mesh.axes()[axis], mesh.coordinate(mesh.place(from), axis),
                             mesh.coordinate(mesh.place(to), axis)))
            sl |= 1U << axis;
    return Sl{sl};
}

// `corner` is where the path leaves this axis. True if cables lead all the way there, or to just before it if its
// switch is missing.
bool is_clear(const Mesh& mesh, Mesh::Place from, Mesh::Place corner, Heading heading) {
    for (Mesh::Place at = from; at != corner; at = mesh.place(mesh.neighbour(at, heading)))
        if (!mesh.neighbour(at, heading)) return !mesh.occupant(corner) && mesh.beside(at, heading) == corner;
    return true;
}

// The next switch in dimension order, or none if gaps block the way. It goes the other way round a broken ring, and
// turns one hop early where the switch at the corner is missing.
SwitchId next_switch(const Mesh& mesh, SwitchId from, SwitchId to) {
    const Mesh::Place here = mesh.place(from);
    bool turning_early = false;
    for (std::size_t axis = 0; axis < axis_count; ++axis) {
        const int start = mesh.coordinate(here, axis), end = mesh.coordinate(mesh.place(to), axis);
        if (start == end) continue;
        Heading heading{axis, (start < end) != crosses_dateline(mesh.axes()[axis], start, end) ? 1 : -1};
        const Mesh::Place corner = mesh.moved(here, axis, end);
        if (turning_early ? !mesh.neighbour(here, heading) : !is_clear(mesh, here, corner, heading))
            heading.sign = -heading.sign;
        if (turning_early) return mesh.neighbour(here, heading);
        if (!is_clear(mesh, here, corner, heading)) return {};
        if (const SwitchId next = mesh.neighbour(here, heading)) return next;
        turning_early = true;
    }
    return {};
}

// `VLs` is a power of two; the bits that it has no room for are dropped.
unsigned vl_on_cable(unsigned sl, std::size_t axis, bool against_order, unsigned vls) {
    return ((sl >> axis & 1U) | (against_order ? 2U : 0U) | ((sl & qos_level_bit) >> 1)) & (vls - 1);
}

// Checks the routes for credit loops, with one node for each VL of each link. The two QoS levels are alike, so one is
// checked. Parallel cables count as one link.
class TorusTurns {
public:
    TorusTurns(const Mesh& mesh, unsigned vls) : mesh_(mesh), vls_(vls) {
        std::vector<std::uint32_t> first_channels{0};
        for (Mesh::Place at = 0; at < mesh.place_count(); ++at)
            first_channels.push_back(first_channels.back() + (axis_count * 2 * vls_per_qos_level));
        std::vector<ChannelId> reverses(first_channels.back());
        for (const ChannelId channel : mesh.graph().channels())
            for (unsigned vl = 0; vl < vls_per_qos_level; ++vl)
                reverses[buffer(channel, vl).value()] = buffer(mesh.graph()[channel].reverse, vl);
        turns_ = TurnGraph(first_channels, reverses);
        followed_.resize(reverses.size());
    }

    void add_routes(const NextHops& next_hops) {
        std::ranges::fill(followed_, 0);
        for (const SwitchId from : next_hops.nearest_first().subspan(1)) {
            const unsigned sl = sl_on_torus(mesh_, from, next_hops.target()).value();
            ChannelId channel = next_hops.choices(from)[0], waiting = buffer({}, channel, sl);
            for (SwitchId at = mesh_.graph()[channel].to; at != next_hops.target(); at = mesh_.graph()[channel].to) {
                if ((followed_[waiting] >> sl & 1U) != 0) break;
                followed_[waiting] |= 1U << sl;
                const ChannelId next = buffer(channel, next_hops.choices(at)[0], sl);
                turns_.add_unchecked(std::exchange(waiting, next), next);
                channel = next_hops.choices(at)[0];
            }
        }
    }

    [[nodiscard]] bool routes_are_safe() { return turns_.sort(); }

    // Multicast is on SL 0, and may enter the tree anywhere.
    bool try_add(const SpanningTree& tree) {
        const SwitchGraph& graph = mesh_.graph();
        std::vector<Turn> turns;
        for (const auto& [from, to] : tree_turns(graph, tree)) {
            turns.push_back({buffer({}, from, 0), buffer(from, to, 0)});
            for (const ChannelId back : graph.channels(graph[from].from))
                if (back != from && is_branch(graph, tree, back))
                    turns.push_back({buffer(graph[back].reverse, from, 0), buffer(from, to, 0)});
        }
        return turns_.try_add_all(turns);
    }

private:
    using Turn = TurnGraph::Turn;

    [[nodiscard]] ChannelId buffer(ChannelId channel, unsigned vl) const {
        const Heading heading = mesh_.heading(channel);
        const std::size_t line = (mesh_.place(mesh_.graph()[channel].from) * axis_count) + heading.axis;
        return ChannelId{(((line * 2) + (heading.sign > 0 ? 1 : 0)) * vls_per_qos_level) + vl};
    }
    [[nodiscard]] ChannelId buffer(ChannelId before, ChannelId channel, unsigned sl) const {
        const std::size_t axis = mesh_.heading(channel).axis;
        return buffer(channel, vl_on_cable(sl, axis, before && mesh_.heading(before).axis > axis, vls_));
    }

    const Mesh& mesh_;
    unsigned vls_;
    TurnGraph turns_;
    Indexed<ChannelId, std::uint8_t> followed_;  // a bit for each SL already followed toward this target
};

// Only cables between switches count: hosts' links need just one VL for each QoS level.
unsigned vls_between_switches(const SwitchGraph& graph) {
    unsigned vls = 2 * vls_per_qos_level;
    for (const ChannelId id : graph.channels())
        vls = std::min<unsigned>(vls, graph.topology()[SwitchPort{graph[id].from, graph[id].port}].link.vls);
    return std::bit_floor(std::max(vls, 1U));
}

VlAssignment torus_vls(const Mesh& mesh, unsigned count) {
    const SwitchGraph& graph = mesh.graph();
    const bool two_qos_levels = count > vls_per_qos_level;
    VlAssignment vls{.count = static_cast<std::uint8_t>(count)};
    vls.free_sl_bits = two_qos_levels ? qos_level_bit : 0;

    // The SL2VL tables: two for each output axis, after a turn in dimension order and against it; then two toward end
    // ports, with one VL and with more.
    constexpr std::size_t to_end_port = 2 * axis_count;
    vls.maps.resize(to_end_port + 2);
    for (unsigned sl = 0; sl < Sl2VlMap().size(); ++sl) {
        for (std::size_t map = 0; map < to_end_port; ++map)
            vls.maps[map][sl] = Vl{vl_on_cable(sl, map / 2, map % 2 == 1, count)};
        vls.maps[to_end_port + 1][sl] = Vl{two_qos_levels ? sl / qos_level_bit : 0};
    }

    vls.sls.assign(graph.switch_slots(), Indexed<SwitchId, Sl>(graph.switch_slots()));
    vls.map_choices.resize(graph.switch_slots());
    for (const SwitchId at : graph.switches()) {
        for (const SwitchId to : graph.switches()) vls.sls[at][to] = sl_on_torus(mesh, at, to);
        const auto& ports = graph.topology().node_of(at).ports;
        for (const PortNum input : ports.ids())
            for (const PortNum output : ports.ids()) {
                const ChannelId back = graph.channel_at(at, input), onward = graph.channel_at(at, output);
                const std::size_t axis = onward ? mesh.heading(onward).axis : 0;
                const std::size_t turning = (2 * axis) + (back && mesh.heading(back).axis > axis ? 1 : 0);
                vls.map_choices[at].push_back(onward ? turning : to_end_port + (ports[output].link.vls > 1 ? 1 : 0));
            }
    }
    return vls;
}

Diagnostics damage_warnings(const Mesh& mesh, const TorusLayout& layout) {
    std::vector<std::string> clauses = mesh.damage();
    if (clauses.empty()) return {};
    const std::size_t unnamed = clauses.size() - std::min(clauses.size(), layout.max_changes);
    clauses.resize(clauses.size() - unnamed);
    if (unnamed > 0) clauses.push_back(counted(unnamed, "gap") + " not named here");
    return {{"W3511", fmt::format("The {} is not whole: {}.", mesh.shape(), fmt::join(clauses, "; ")),
             "Routes go round the gaps and keep their SLs. Mend them soon: a second gap in a ring cannot be routed."}};
}

void apply_port_order(const SwitchGraph& graph, const TorusLayout& layout, std::span<Destination> order) {
    while (!order.empty()) {
        const std::size_t on_this_switch = graph.destinations(order[0].at.id).size();
        std::ranges::stable_sort(order.first(on_this_switch), {}, [&](const Destination& destination) {
            return std::ranges::find(layout.port_order, destination.at.port);
        });
        order = order.subspan(on_this_switch);
    }
}

Refusal too_few_vls(const Mesh& mesh, const RoutingOptions& options, unsigned vls) {
    if (!options.qos) return {"its routes need more than one VL, and QoS (-Q) is off"};
    if (vls < vls_per_qos_level)
        return {fmt::format("its routes need more than the {} of some cable", counted(vls, "VL"))};
    return {fmt::format("the ways round the gaps of the {} would close a credit loop", mesh.description())};
}

}  // namespace

Result<Routes, Refusal> route_torus(const Topology& topology, const RoutingOptions& options) {
    if (!options.torus) return Refusal{"it needs a layout file (--torus_config)"};
    const TorusLayout& layout = *options.torus;
    const SwitchGraph graph(topology);
    const Result<Mesh, Refusal> mesh = find_torus(graph, layout);
    if (!mesh) return mesh.error();
    const unsigned vls = options.qos ? vls_between_switches(graph) : 1;

    Routes routes{.method = mesh->description() + " in dimension order", .warnings = damage_warnings(*mesh, layout)};
    PortSettings settings(graph);
    apply_port_order(graph, layout, settings.order);
    TorusTurns turns(*mesh, vls);
    std::optional<Refusal> cut;
    std::size_t done = 0;
    routes.tables = balance_ports(graph, settings, [&](SwitchId target, NextHops& next_hops) {
        Stage{options, "routing in dimension order"}.reached(done++, graph.switches().size());
        next_hops.follow(graph, target, [&](SwitchId from) { return next_switch(*mesh, from, target); });
        turns.add_routes(next_hops);
        for (const SwitchId from : graph.switches())
            if (!cut && next_hops.cost(from) == NextHops::unreachable)
                cut = Refusal{fmt::format("gaps have cut a line of the {} in two, on the way from {} to {}",
                                          mesh->shape(), topology.name(from), topology.name(target))};
    });
    if (cut) return *cut;

    const auto fits = [&](const SpanningTree& tree) { return turns.try_add(tree); };
    std::optional<SpanningTree> backbone = turns.routes_are_safe() ? comb_tree(*mesh, fits) : std::nullopt;
    if (!backbone) return too_few_vls(*mesh, options, vls);
    routes.backbones = {*std::move(backbone)};
    if (vls > 1) routes.vls = Shared(torus_vls(*mesh, vls));
    return routes;
}

}  // namespace weft
