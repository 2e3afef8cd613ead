#include "routing/general/shortest.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "base/text.hpp"
#include "routing/completion.hpp"
#include "routing/mesh/dimension_order.hpp"
#include "routing/min_hop.hpp"
#include "routing/port_balancer.hpp"

namespace weft {
namespace {

// Fills tables one LID at a time, each along the whole paths that earlier ones have loaded least for their rate.
class Spreader {
public:
    explicit Spreader(const SwitchGraph& graph)
        : graph_(graph),
          tables_(graph.delivery_tables()),
          entries_(edit_all_entries(tables_)),
          chosen_(graph.switch_slots()),
          costs_(graph.switch_slots()),
          senders_(graph.switch_slots()) {
        for (const ChannelId channel : graph.channels()) steps_.add(1.0 / std::max(graph[channel].megabits, 1U));
        loads_.push_back(steps_);
    }

    void route(const Ways& ways, const Destination& destination, bool adds_load) {
        if (loads_.size() < destination.lids().size()) loads_.resize(destination.lids().size(), steps_);
        taken_.clear();
        for (const Lid lid : destination.lids()) {
            Loads& loads = loads_[lid.value() - destination.lid.value()];
            choose_apart(ways, loads);
            for (const SwitchId at : ways.nearest_first()) senders_[at] = adds_load ? graph_.host_count(at) : 0;
            for (const SwitchId at : ways.nearest_first().subspan(1) | std::views::reverse) {
                const ChannelId channel = chosen_[at];
                entries_[at][lid.value()] = graph_[channel].port;
                loads[channel] += senders_[at] * steps_[channel];
                senders_[graph_[channel].to] += senders_[at];
                if (destination.lmc > 0 && senders_[at] > 0) taken_.push_back(channel);
            }
        }
    }

    // To the neighbours that the next LID would take.
    void narrow(Ways& ways) {
        choose(ways, loads_.front());
        ways.narrow(graph_, [&](std::span<const ChannelId> choices) { return chosen_[graph_[choices[0]].from]; });
    }

    ForwardingTables tables() && { return std::move(tables_); }

private:
    using Loads = Indexed<ChannelId, double>;

    // Each LID shuns the channels of the port's earlier ones.
    void choose_apart(const Ways& ways, const Loads& loads) {
        if (taken_.empty()) return choose(ways, loads);
        Loads raised = loads;
        for (const ChannelId channel : taken_) raised[channel] += loads[channel];
        choose(ways, raised);
    }

    void choose(const Ways& ways, const Loads& loads) {
        costs_[ways.target()] = 0;
        for (const SwitchId at : ways.nearest_first().subspan(1)) {
            double least = std::numeric_limits<double>::infinity();
            ChannelId best;
            for (const ChannelId channel : ways.choices(at)) {
                const double cost = costs_[graph_[channel].to] + loads[channel];
                best = cost < least ? channel : best;
                least = std::min(cost, least);
            }
            costs_[at] = least;
            chosen_[at] = best;
        }
    }

    const SwitchGraph& graph_;
    ForwardingTables tables_;
    Indexed<SwitchId, std::span<PortNum>> entries_;
    Loads steps_;  // what one more route adds to a load
    // By a LID's offset from its port's first. A job uses the same one of every port, so each is balanced by itself.
    std::vector<Loads> loads_;
    std::vector<ChannelId> taken_;  // by the earlier LIDs of the port in hand
    Indexed<SwitchId, ChannelId> chosen_;
    Indexed<SwitchId, double> costs_;
    Indexed<SwitchId, unsigned> senders_;
};

// Traffic to a switch is light, and needs no turns or lanes of its own if it follows a host's.
void follow_hosts(const SwitchGraph& graph, ForwardingTables& tables) {
    for (const SwitchId home : graph.switches()) {
        const std::span<const Destination> all = graph.destinations(home);
        const auto host = std::ranges::find_if(all, &Destination::is_host);
        for (const Destination& other : all)
            for (const Lid lid : other.lids())
                if (!other.is_host && host != all.end())
                    for (const SwitchId at : graph.switches())
                        if (at != home) tables[at].set(lid, tables[at][host->lid]);
    }
}

enum class PathFor : std::uint8_t { each_lid, each_switch };

ForwardingTables spread(const SwitchGraph& graph, const RoutingOptions& options, const PortSettings& settings,
                        PathFor path_for, const WayFinder& find_ways) {
    const Stage stage{options, "spreading shortest paths"};
    Spreader spreader(graph);
    Ways ways(graph);
    SwitchId target;
    for (const Destination& destination : settings.order) {
        stage.reached(&destination - settings.order.data(), settings.order.size());
        if (std::exchange(target, destination.at.id) != destination.at.id) {
            find_ways(target, ways);
            if (path_for == PathFor::each_switch) spreader.narrow(ways);
        }
        spreader.route(ways, destination, destination.is_host && !settings.ignored[destination.id]);
    }
    ForwardingTables tables = std::move(spreader).tables();
    follow_hosts(graph, tables);
    return tables;
}

ForwardingTables by_port_order(const SwitchGraph& graph, const PortSettings& settings, const WayFinder& find_ways) {
    return balance_ports(graph, settings, [&](SwitchId target, Ways& ways) {
        find_ways(target, ways);
        ways.narrow(graph, [&](std::span<const ChannelId> choices) {
            return std::ranges::min(choices, {}, [&](ChannelId id) { return settings.search_positions[id]; });
        });
    });
}

// Complete routes on one lane, or else tables that hold a credit loop there.
Result<Routes, ForwardingTables> try_one_lane(const SwitchGraph& graph, const PortSettings& settings,
                                              const std::function<ForwardingTables(const WayFinder&)>& fill) {
    if (const WayFinder in_order = shortest_ways_in_a_tree(graph, settings.weights))
        if (Routes routes{.tables = fill(in_order)}; complete_routes(graph, routes)) return routes;
    Routes routes{.tables = fill(shortest_ways(graph, settings.weights))};
    if (complete_routes(graph, routes)) return routes;
    return std::move(routes.tables);
}

Result<Routes, ForwardingTables> balanced(const SwitchGraph& graph, const RoutingOptions& options,
                                          const PortSettings& settings, PathFor path_for) {
    return try_one_lane(graph, settings,
                        [&](const WayFinder& ways) { return spread(graph, options, settings, path_for, ways); });
}

Result<Routes, ForwardingTables> in_port_order(const SwitchGraph& graph, const PortSettings& settings) {
    return try_one_lane(graph, settings, [&](const WayFinder& ways) { return by_port_order(graph, settings, ways); });
}

Routes safe_or_not(const SwitchGraph& graph, Result<Routes, ForwardingTables> paths) {
    return paths ? *std::move(paths) : Routes{.tables = paths.error(), .backbones = {central_tree(graph)}};
}

// The lanes that an engine may use, and the search for the fewest that its tables need.
class Budget {
public:
    Budget(const SwitchGraph& graph, const RoutingOptions& options, Vl first)
        : graph_(graph), options_(options), first_(first), common_(options.qos ? common_lanes(graph) : 1) {}

    [[nodiscard]] unsigned lanes() const { return common_ - std::min<unsigned>(common_, first_.value()); }

    [[nodiscard]] std::optional<Routes> fit(Result<Routes, ForwardingTables> paths) const {
        if (lanes() == 0) return std::nullopt;
        if (paths) {
            paths->lanes = Shared(Lanes{.first = first_.value(), .multicast_level = Sl{first_.value()}});
            return *std::move(paths);
        }
        if (lanes() == 1) return std::nullopt;
        Layers layers = layers_around(graph_, central_tree(graph_), 1);
        layers.turns.resize(lanes(), TurnGraph(graph_));
        return fit(paths.error(), std::move(layers));
    }

    [[nodiscard]] std::optional<Routes> fit(const ForwardingTables& tables, Layers layers) const {
        if (!assign_lanes(graph_, tables, layers, {options_, "assigning lanes"})) return std::nullopt;
        return layered_routes(tables, std::move(layers), first_);
    }

    [[nodiscard]] Refusal refusal() const {
        if (!options_.qos)
            return {fmt::format("{}, and without QoS (-Q) only lane 0 may be used",
                                first_ == Vl{} ? "its routes need more than one lane" : "lash_start_vl is set")};
        if (lanes() == 0)
            return {fmt::format("lash_start_vl is {}, but some link has only {}", first_, counted(common_, "lane"))};
        return {fmt::format("its routes need more than the {} that every link has{}", counted(lanes(), "lane"),
                            first_ == Vl{} ? "" : " from lash_start_vl on")};
    }

private:
    const SwitchGraph& graph_;
    const RoutingOptions& options_;
    Vl first_;
    unsigned common_;
};

Routes described(Routes routes, std::string_view method, Diagnostics warnings) {
    const unsigned lanes = routes.lanes->count;
    routes.method = lanes == 1 ? std::string(method) : fmt::format("{}, on {} lanes", method, lanes);
    routes.warnings = std::move(warnings);
    return routes;
}

// Walls are best on a whole torus; round the gaps of a damaged one, lanes that start empty may be.
std::optional<Routes> lash_on_mesh(const Mesh& mesh, const PortSettings& settings, const Budget& budget) {
    const SwitchGraph& graph = mesh.graph();
    const Walls walls = Walls::fewest(mesh);
    const ForwardingTables tables = walls.shortest_paths(settings);
    std::optional<Routes> best = budget.fit(tables, walls.layers(budget.lanes()));
    if (best && best->lanes->count == 1) return best;
    Layers empty = walls.layers(1);
    empty.turns.resize(best ? best->lanes->count - 1 : budget.lanes(), TurnGraph(graph));
    std::optional<Routes> other = budget.fit(tables, std::move(empty));
    return other ? other : best;
}

}  // namespace

Result<Routes, Refusal> route_sssp(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    Diagnostics warnings;
    const PortSettings settings(graph, options, warnings);
    return described(safe_or_not(graph, balanced(graph, options, settings, PathFor::each_lid)),
                     "balanced shortest paths", std::move(warnings));
}

Result<Routes, Refusal> route_dor(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    Diagnostics warnings;
    const PortSettings settings(graph, options, warnings);
    return described(safe_or_not(graph, in_port_order(graph, settings)), "shortest paths in the order of ports",
                     std::move(warnings));
}

Result<Routes, Refusal> route_dfsssp(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    Diagnostics warnings;
    const PortSettings settings(graph, options, warnings);
    const Budget budget(graph, options, Vl{});
    std::optional<Routes> routes = budget.fit(balanced(graph, options, settings, PathFor::each_lid));
    if (!routes) return budget.refusal();
    return described(*std::move(routes), "balanced shortest paths", std::move(warnings));
}

Result<Routes, Refusal> route_lash(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    Diagnostics warnings;
    const PortSettings settings(graph, {}, warnings);
    const Budget budget(graph, options, options.lash_first_lane);
    if (budget.lanes() == 0) return budget.refusal();

    if (const std::optional<Mesh> mesh = options.mesh_analysis ? analyse_mesh(graph) : std::nullopt) {
        if (std::optional<Routes> routes = lash_on_mesh(*mesh, settings, budget))
            return described(*std::move(routes), mesh->description() + " in dimension order", {});
    } else if (options.mesh_analysis) {
        warnings.push_back({"W3501", "Mesh analysis found no mesh or torus in the cabling, so lash routes without it.",
                            "If the fabric should be one, look for a cable that joins the wrong switches."});
    }
    // Paths in the order of ports share more turns, and so need fewer lanes, but are not balanced.
    std::optional<Routes> routes = budget.fit(balanced(graph, options, settings, PathFor::each_switch));
    if (!routes) routes = budget.fit(in_port_order(graph, settings));
    if (!routes) return budget.refusal();
    return described(*std::move(routes), "one shortest path for each pair of switches", std::move(warnings));
}

}  // namespace weft
