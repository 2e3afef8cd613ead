#include "sm/policy_change.hpp"

#include <algorithm>

#include "config/policy_review.hpp"
#include "config/qos_policy.hpp"
#include "routing/engines.hpp"
#include "routing/general/layers.hpp"
#include "routing/option_checks.hpp"
#include "routing/same_options.hpp"
#include "sm/kept_partitions.hpp"
#include "sm/port_settings.hpp"

namespace weft {
namespace {

constexpr std::size_t shifts_logged = 20;
constexpr std::size_t ports_named = 5;

void log_memberships(const Context& context, const Config& before) {
    const FabricState& fabric = context.fabric;
    // Without a file, the partitions in force were those found on the fabric.
    const bool replaces_kept = context.config->partitions && !before.partitions && fabric.kept_partitions;
    const auto kept =
        replaces_kept ? fabric.kept_partitions->laid_over(std::make_shared<const Config>(before)) : nullptr;
    const auto shifts =
        compare_memberships(kept ? *kept : before, *context.config, fabric.topology, fabric.own_end_port());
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
    topology.describe(node, name);
}

}  // namespace

bool take_in_new_config(Context& context, const Config& before) {
    FabricState& fabric = context.fabric;
    log_memberships(context, before);
    // An open fabric's P_Key tables were read only in part.
    const bool first_policy = context.config->partitions && !before.partitions;
    const unsigned lanes_before = common_lanes(SwitchGraph(fabric.topology));
    for (const NodeId node : fabric.topology.nodes()) {
        fabric.dirty.insert(node);
        rename_node(context, node);
        for (const PortNum number : fabric.topology[node].ports.ids()) {
            if (fabric.topology[node].ports[number].peer) update_link_traits(context, {node, number});
            if (first_policy) fabric.doubt_pkeys({node, number});
        }
    }
    const RoutingOptions& options = context.config->routing;
    if (!route_the_same(before.routing, options)) return true;
    if (!context.routes) return false;
    // The planner will not see these options, so it cannot say which of them are idle.
    const Engine& engine = *find_engine(context.routes->engine);
    for (const Diagnostic& warning : check_options(engine, fabric.topology, options)) context.log.report(warning);
    return options.qos && engine.reads.contains(EngineOption::qos) &&
           common_lanes(SwitchGraph(fabric.topology)) != lanes_before;
}

Diagnostics idle_policy(const Context& context) {
    const Config& config = *context.config;
    Diagnostics warnings = review_policy(config, context.fabric.topology);

    const auto is_raised = [&](Sl level) { return (level.value() & ~context.routes->lanes->free_level_bits) != 0; };
    const bool sets_levels =
        std::ranges::any_of(partitions_of(config).partitions(), is_raised, &Partition::sl) ||
        (config.qos_policy && std::ranges::any_of(config.qos_policy->levels, is_raised, &QosLevel::sl));
    if (sets_levels && context.routes->lanes->prescribes_levels())
        warnings.push_back(
            {"W5231",
             fmt::format(
                 "The engine {} uses service levels to avoid deadlock, so paths carry its levels and not the policy's.",
                 context.routes->engine),
             "The policy's other limits apply. To have its levels too, choose an engine that needs one lane, such as "
             "updn."});
    return warnings;
}

}  // namespace weft
