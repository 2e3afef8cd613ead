#include "routing/engines/shortest_paths.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "base/text.hpp"
#include "routing/completion.hpp"
#include "routing/engines/mesh/dimension_order.hpp"
#include "routing/engines/min_hop.hpp"
#include "routing/engines/port_balancer.hpp"
#include "routing/multicast/backbones.hpp"

namespace weft {
namespace {

// Fills the LFTs one LID at a time. Each switch takes the shortest path whose links, summed from there to the
// destination, have the least load for their rate.
class PathBalancer {
public:
    explicit PathBalancer(const SwitchGraph& graph) : graph_(graph) {
        for (const ChannelId channel : graph.channels()) steps_.add(1.0 / std::max(graph[channel].megabits, 1U));
        loads_.push_back(steps_);
    }

    void route(const NextHops& next_hops, const Destination& destination, bool adds_load) {
        if (loads_.size() < destination.lids().size()) loads_.resize(destination.lids().size(), steps_);
        taken_.clear();
        for (const Lid lid : destination.lids()) {
            Loads& loads = loads_[lid.value() - destination.lid.value()];
            choose_apart(next_hops, loads);
            for (const SwitchId at : next_hops.nearest_first()) senders_[at] = adds_load ? graph_.host_count(at) : 0;
            for (const SwitchId at : next_hops.nearest_first().subspan(1) | std::views::reverse) {
                const ChannelId channel = chosen_[at];
                entries_[at][lid.value()] = graph_[channel].port;
                loads[channel] += senders_[at] * steps_[channel];
                senders_[graph_[channel].to] += senders_[at];
                if (destination.lmc > 0 && senders_[at] > 0) taken_.push_back(channel);
            }
        }
    }

    // Leaves each switch only its cables to the neighbour that the next LID would take.
    void narrow(NextHops& next_hops) {
        choose(next_hops, loads_.front());
        next_hops.narrow(graph_, [&](std::span<const ChannelId> choices) { return chosen_[graph_[choices[0]].from]; });
    }

    Lfts tables() && { return std::move(tables_); }

private:
    using Loads = Indexed<ChannelId, double>;

    // With an LMC, the channels that the port's earlier LIDs took count as more loaded, so that the paths differ.
    void choose_apart(const NextHops& next_hops, const Loads& loads) {
        if (taken_.empty()) return choose(next_hops, loads);
        Loads raised = loads;
        for (const ChannelId channel : taken_) raised[channel] += loads[channel];
        choose(next_hops, raised);
    }

    void choose(const NextHops& next_hops, const Loads& loads) {
        costs_[next_hops.target()] = 0;
        for (const SwitchId at : next_hops.nearest_first().subspan(1)) {
            double least = std::numeric_limits<double>::infinity();
            ChannelId best;
            for (const ChannelId channel : next_hops.choices(at)) {
                const double cost = costs_[graph_[channel].to] + loads[channel];
                best = cost < least ? channel : best;
                least = std::min(cost, least);
            }
            costs_[at] = least;
            chosen_[at] = best;
        }
    }

    const SwitchGraph& graph_;
    Lfts tables_ = graph_.delivery_tables();
    Indexed<SwitchId, std::span<PortNum>> entries_ = edit_all_entries(tables_);
    Loads steps_;  // what one more route adds to a load
    // By a LID's offset from its port's first. A job uses the same one of every port, so each is balanced by itself.
    std::vector<Loads> loads_;
    std::vector<ChannelId> taken_;  // by the earlier LIDs of the port being routed
    PerSwitch<ChannelId> chosen_{graph_};
    PerSwitch<double> costs_{graph_};
    PerSwitch<unsigned> senders_{graph_};
};

// Traffic to a switch's own LID is light. It copies the routes to one of that switch's hosts, and so needs no turns or
// VLs of its own.
void follow_hosts(const SwitchGraph& graph, Lfts& tables) {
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

Lfts spread(const SwitchGraph& graph, const RoutingOptions& options, const PortSettings& settings, PathFor path_for,
            const NextHopFinder& find_next_hops) {
    const Stage stage{options, "spreading shortest paths"};
    PathBalancer balancer(graph);
    NextHops next_hops(graph);
    SwitchId target;
    for (const Destination& destination : settings.order) {
        stage.reached(&destination - settings.order.data(), settings.order.size());
        if (std::exchange(target, destination.at.id) != destination.at.id) {
            find_next_hops(target, next_hops);
            if (path_for == PathFor::each_switch) balancer.narrow(next_hops);
        }
        balancer.route(next_hops, destination, destination.is_host && !settings.ignored[destination.id]);
    }
    Lfts tables = std::move(balancer).tables();
    follow_hosts(graph, tables);
    return tables;
}

// Complete and safe routes on one VL. The error is the tables of shortest paths, which hold a credit loop there.
Result<Routes, Lfts> try_one_vl(const SwitchGraph& graph, const PortSettings& settings,
                                const std::function<Lfts(const NextHopFinder&)>& fill) {
    if (const NextHopFinder in_order = shortest_next_hops_in_a_tree(graph, settings.weights))
        if (Routes routes{.tables = fill(in_order)}; complete_routes(graph, routes, {}, settings.stop)) return routes;
    Routes routes{.tables = fill(shortest_next_hops(graph, settings.weights))};
    if (complete_routes(graph, routes, {}, settings.stop)) return routes;
    return std::move(routes.tables);
}

Result<Routes, Lfts> balanced(const SwitchGraph& graph, const RoutingOptions& options, const PortSettings& settings,
                              PathFor path_for) {
    return try_one_vl(graph, settings, [&](const NextHopFinder& next_hops) {
        return spread(graph, options, settings, path_for, next_hops);
    });
}

Result<Routes, Lfts> in_port_order(const SwitchGraph& graph, const PortSettings& settings) {
    const auto first_in_order = [&](std::span<const ChannelId> choices) {
        return std::ranges::min(choices, {}, [&](ChannelId id) { return settings.search_positions[id]; });
    };
    return try_one_vl(graph, settings, [&](const NextHopFinder& find_next_hops) {
        return balance_ports(graph, settings, [&](SwitchId target, NextHops& next_hops) {
            find_next_hops(target, next_hops);
            next_hops.narrow(graph, first_in_order);
        });
    });
}

Routes safe_or_not(const SwitchGraph& graph, Result<Routes, Lfts> paths) {
    return paths ? *std::move(paths) : Routes{.tables = paths.error(), .backbones = {central_tree(graph)}};
}

// The VLs that an engine may use, and the search for the fewest that its tables need.
class VlBudget {
public:
    VlBudget(const SwitchGraph& graph, const RoutingOptions& options, Vl first)
        : graph_(graph), options_(options), first_(first), common_(options.qos ? common_vls(graph) : 1) {}

    [[nodiscard]] unsigned vls() const { return common_ - std::min<unsigned>(common_, first_.value()); }

    // `paths` are either safe on one VL already, or tables that need several. Nothing if there are too few.
    [[nodiscard]] std::optional<Routes> fit(Result<Routes, Lfts> paths) const {
        if (vls() == 0) return std::nullopt;
        if (paths) {
            paths->vls = Shared(VlAssignment{.first = first_.value(), .multicast_sl = Sl{first_.value()}});
            return *std::move(paths);
        }
        if (vls() == 1) return std::nullopt;
        Layers layers = layers_around(graph_, central_tree(graph_), 1);
        layers.turns.resize(vls(), TurnGraph(graph_));
        return fit(paths.error(), std::move(layers));
    }

    [[nodiscard]] std::optional<Routes> fit(const Lfts& tables, Layers layers) const {
        if (!assign_vls(graph_, tables, layers, {options_, "assigning VLs"})) return std::nullopt;
        return layered_routes(tables, std::move(layers), first_);
    }

    [[nodiscard]] Refusal refusal() const {
        if (!options_.qos)
            return {fmt::format("{}, and without QoS (-Q) only VL 0 may be used",
                                first_ == Vl{} ? "its routes need more than one VL" : "lash_start_vl is set")};
        if (vls() == 0)
            return {fmt::format("lash_start_vl is {}, but some link has only {}", first_, counted(common_, "VL"))};
        return {fmt::format("its routes need more than the {} that every link has{}", counted(vls(), "VL"),
                            first_ == Vl{} ? "" : " from lash_start_vl on")};
    }

private:
    const SwitchGraph& graph_;
    const RoutingOptions& options_;
    Vl first_;
    unsigned common_;
};

Routes described(Routes routes, std::string_view method, Diagnostics warnings) {
    const unsigned vls = routes.vls->count;
    routes.method = vls == 1 ? std::string(method) : fmt::format("{}, on {} VLs", method, vls);
    routes.warnings = std::move(warnings);
    return routes;
}

// It tries two ways, and takes the one with fewer VLs. VLs that start with the turns of dimension order are best on a
// whole torus. On a damaged one, VLs that start empty may need fewer.
std::optional<Routes> lash_on_mesh(const Mesh& mesh, const PortSettings& settings, const VlBudget& budget) {
    const SwitchGraph& graph = mesh.graph();
    const DimensionOrder dimension_order = DimensionOrder::fewest(mesh);
    const Lfts tables = dimension_order.shortest_paths(settings);
    std::optional<Routes> best = budget.fit(tables, dimension_order.layers(budget.vls()));
    if (best && best->vls->count == 1) return best;
    Layers empty = dimension_order.layers(1);
    empty.turns.resize(best ? best->vls->count - 1 : budget.vls(), TurnGraph(graph));
    std::optional<Routes> other = budget.fit(tables, std::move(empty));
    return other ? other : best;
}

}  // namespace

Result<Routes, Refusal> route_sssp(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    const PortSettings settings(graph, options);
    return described(safe_or_not(graph, balanced(graph, options, settings, PathFor::each_lid)),
                     "balanced shortest paths", settings.warnings);
}

Result<Routes, Refusal> route_dor(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    const PortSettings settings(graph, options);
    return described(safe_or_not(graph, in_port_order(graph, settings)), "shortest paths in the order of ports",
                     settings.warnings);
}

Result<Routes, Refusal> route_dfsssp(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    const PortSettings settings(graph, options);
    const VlBudget budget(graph, options, Vl{});
    std::optional<Routes> routes = budget.fit(balanced(graph, options, settings, PathFor::each_lid));
    if (!routes) return budget.refusal();
    return described(*std::move(routes), "balanced shortest paths", settings.warnings);
}

Result<Routes, Refusal> route_lash(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    Diagnostics warnings;
    const PortSettings settings(graph);
    const VlBudget budget(graph, options, options.lash_first_vl);
    if (budget.vls() == 0) return budget.refusal();

    if (const std::optional<Mesh> mesh = options.mesh_analysis ? analyse_mesh(graph) : std::nullopt) {
        if (std::optional<Routes> routes = lash_on_mesh(*mesh, settings, budget))
            return described(*std::move(routes), mesh->description() + " in dimension order", {});
    } else if (options.mesh_analysis) {
        warnings.push_back({"W3501", "Mesh analysis found no mesh or torus in the cabling, so lash routes without it.",
                            "If the fabric should be one, look for a cable that joins the wrong switches."});
    }
    // Paths in the order of ports share more turns, and so need fewer VLs, but are not balanced.
    std::optional<Routes> routes = budget.fit(balanced(graph, options, settings, PathFor::each_switch));
    if (!routes) routes = budget.fit(in_port_order(graph, settings));
    if (!routes) return budget.refusal();
    return described(*std::move(routes), "one shortest path for each pair of switches", std::move(warnings));
}

}  // namespace weft
