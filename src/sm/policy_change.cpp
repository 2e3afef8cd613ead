#include "sm/policy_change.hpp"

#include <algorithm>

#include "config/policy_review.hpp"
#include "config/qos_policy.hpp"
#include "sm/port_settings.hpp"

namespace weft {
namespace {

constexpr std::size_t shifts_logged = 20;
constexpr std::size_t ports_named = 5;

bool routes_the_same(const RoutingOptions& a, const RoutingOptions& b) {
    const auto settings = [](const RoutingOptions& o) {
        return std::tie(o.engines, o.no_fallback, o.allow_credit_loops, o.qos, o.max_reverse_hops, o.connect_roots,
                        o.scatter_seed, o.scatter_spares_ordered, o.port_shifting, o.nue_max_lanes, o.lash_first_lane,
                        o.mesh_analysis, o.torus, o.stored_tables, o.stored_hops);
    };
    const auto same_list = [&](GuidList RoutingOptions::* list) {
        const auto meaning = [](const GuidEntry& entry) { return std::tie(entry.guid, entry.numbers); };
        return std::ranges::equal((a.*list).entries, (b.*list).entries, {}, meaning, meaning);
    };
    using O = RoutingOptions;
    return settings(a) == settings(b) &&
           std::ranges::all_of(std::array{&O::roots, &O::compute_nodes, &O::io_nodes, &O::switch_ids, &O::routing_order,
                                          &O::ignored_ports, &O::hop_weights, &O::port_search_orders},
                               same_list);
}

void log_memberships(const Context& context, const Config& before) {
    const FabricState& fabric = context.fabric;
    const auto shifts = compare_memberships(before, *context.config, fabric.topology, fabric.own_end_port());
    for (const MembershipShift& shift : std::span(shifts).first(std::min(shifts.size(), shifts_logged)))
        context.log.info("Partition {}.", describe(shift, fabric.topology, ports_named));
    if (shifts.size() > shifts_logged)
        context.log.info("There are {} more changes of membership.", shifts.size() - shifts_logged);
}

void rename_node(Context& context, NodeId node) {
    Topology& topology = context.fabric.topology;
    const auto given = context.config->node_names.find(topology[node].guid);
    const std::string name =
        given != context.config->node_names.end() ? given->second : context.fabric.records[node]->description.text();
    if (name != topology[node].description) topology.edit(node).description = name;
}

}  // namespace

bool take_in_new_config(Context& context, const Config& before) {
    FabricState& fabric = context.fabric;
    log_memberships(context, before);
    // An open fabric's P_Key tables were read only in part.
    const bool first_policy = context.config->partitions && !before.partitions;
    const bool plan_was_due = std::exchange(fabric.needs_plan, false);
    for (const NodeId node : fabric.topology.nodes()) {
        fabric.dirty.insert(node);
        rename_node(context, node);
        for (const PortNum number : fabric.topology[node].ports.ids()) {
            if (fabric.topology[node].ports[number].peer) update_link_traits(context, {node, number});
            if (first_policy) fabric.doubt_pkeys({node, number});
        }
    }
    const bool lanes_changed = fabric.needs_plan && context.config->routing.qos;
    fabric.needs_plan |= plan_was_due;
    return lanes_changed || !routes_the_same(before.routing, context.config->routing);
}

void report_idle_policy(const Context& context) {
    const Config& config = *context.config;
    for (const Diagnostic& warning : review_policy(config, context.fabric.topology)) context.log.report(warning);

    const auto is_raised = [&](Sl level) { return (level.value() & ~context.routes->lanes->free_level_bits) != 0; };
    const bool sets_levels =
        std::ranges::any_of(partitions_of(config).partitions(), is_raised, &Partition::sl) ||
        (config.qos_policy && std::ranges::any_of(config.qos_policy->levels, is_raised, &QosLevel::sl));
    if (sets_levels && context.routes->lanes->prescribes_levels())
        context.log.report(
            {"W5231",
             fmt::format(
                 "The engine {} uses service levels to avoid deadlock, so paths carry its levels and not the policy's.",
                 context.routes->engine),
             "The policy's other limits apply. To have its levels too, choose an engine that needs one lane, such as "
             "updn."});
}

}  // namespace weft
