#include "routing/engines/option_checks.hpp"

#include "base/text.hpp"
#include "routing/engines/torus/layout.hpp"

namespace weft {
namespace {

struct Setting {
    EngineOption option;
    std::string_view name;
    bool given = false;
    const GuidList* list = nullptr;
};

Setting listed(EngineOption option, std::string_view name, const GuidList& list) {
    return {option, name, !list.file.empty() || !list.entries.empty(), &list};
}

std::vector<Setting> settings_of(const RoutingOptions& options) {
    using enum EngineOption;
    return {
        listed(roots, "root_guid_file", options.roots),
        listed(compute_nodes, "cn_guid_file", options.compute_nodes),
        listed(io_nodes, "io_guid_file", options.io_nodes),
        {max_reverse_hops, "max_reverse_hops", options.max_reverse_hops != 0},
        {connect_roots, "connect_roots", options.connect_roots},
        listed(switch_ids, "ids_guid_file", options.switch_ids),
        listed(routing_order, "guid_routing_order_file", options.routing_order),
        listed(ignored_ports, "port_prof_ignore_file", options.ignored_ports),
        listed(hop_weights, "hop_weights_file", options.hop_weights),
        listed(port_search_orders, "port_search_ordering_file", options.port_search_orders),
        {scatter_ports, "scatter_ports", options.scatter_seed != 0},
        {port_shifting, "port_shifting", options.port_shifting},
        {nue_max_vls, "nue_max_num_vls", options.nue_max_vls != 1},
        {lash_first_vl, "lash_start_vl", options.lash_first_vl != Vl{}},
        {mesh_analysis, "do_mesh_analysis", options.mesh_analysis},
        {torus, "torus_config", options.torus != nullptr},
        {stored_tables, "lfts_file", options.stored_tables != nullptr},
        {stored_hops, "lid_matrix_dump_file", options.stored_hops != nullptr},
    };
}

Diagnostic unread(const Engine& engine, const Setting& setting) {
    std::string readers;
    for (const Engine& other : engines())
        if (other.reads.contains(setting.option))
            readers += fmt::format("{}{}", readers.empty() ? "" : ", ", other.name);
    return {"W3001", fmt::format("{} has no effect: the routing engine {} does not use it.", setting.name, engine.name),
            fmt::format("Remove the setting, or choose an engine that uses it: {}.", readers)};
}

// One message for a file, since a list that is out of date has many such lines.
void check_guids(const Topology& topology, const GuidList& list, Diagnostics& warnings) {
    const auto is_unknown = [&](const GuidEntry& entry) { return !find_listed_node(topology, entry.guid); };
    const auto first = std::ranges::find_if(list.entries, is_unknown);
    if (first == list.entries.end()) return;
    const std::size_t more = std::count_if(first + 1, list.entries.end(), is_unknown);
    warnings.push_back({"W3002",
                        fmt::format("No node or port of the fabric has the GUID {}{}.", first->guid,
                                    more == 0 ? "" : fmt::format(", or those on {}", counted(more, "later line"))),
                        "Such lines are skipped. Correct them, unless those devices are only switched off.",
                        {.file = list.file, .line = first->line}});
}

// What an engine needs and has not been given; empty if nothing.
std::string_view missing_setting(const Engine& engine, const RoutingOptions& options) {
    if (engine.reads.contains(EngineOption::stored_tables) && !options.stored_tables && !options.stored_hops)
        return "lfts_file or lid_matrix_dump_file";
    if (!engine.reads.contains(EngineOption::torus)) return {};
    if (!options.torus) return "a layout in torus_config";
    const auto needs_vls = [](const Axis& axis) { return axis.wraps && axis.size > 4; };
    return !options.qos && std::ranges::any_of(options.torus->axes, needs_vls) ? "QoS (-Q, or qos TRUE) for this torus"
                                                                               : "";
}

}  // namespace

Diagnostics find_untried_engines(const RoutingOptions& options) {
    Diagnostics warnings;
    for (auto name = std::ranges::find(options.engines, "auto"); name != options.engines.end(); ++name)
        if (*name != "auto")
            warnings.push_back(
                {"W5053",
                 fmt::format("The engine {} is never tried: auto comes before it, and routes any fabric.", *name),
                 "Put it first in routing_engine, or remove it."});
    return warnings;
}

Diagnostics check_engine_list(const RoutingOptions& options) {
    Diagnostics warnings = find_untried_engines(options);
    std::vector<const Engine*> tried;
    for (const std::string& name : options.engines) {
        const Engine* engine = find_engine(name);
        if (engine == nullptr) continue;
        tried.push_back(engine);
        if (name == "auto") break;
        if (const std::string_view lack = missing_setting(*engine, options); !lack.empty())
            warnings.push_back(
                {"W5054", fmt::format("The engine {} will decline: it needs {}.", name, lack),
                 options.no_fallback
                     ? "Give it that. With no_fallback, the subnet stays down if every listed engine declines."
                     : "Give it that, or another engine will route the fabric."});
    }
    if (tried.empty()) tried.push_back(&engines().front());
    for (const Setting& setting : settings_of(options))
        if (setting.given &&
            std::ranges::none_of(tried, [&](const Engine* engine) { return engine->reads.contains(setting.option); }))
            warnings.push_back(unread(*tried.front(), setting));
    return warnings;
}

NodeId find_listed_node(const Topology& topology, Guid guid) {
    const EndPortId port = topology.find_end_port(guid);
    return port ? topology[port].at.node : topology.find_node(guid);
}

std::vector<SwitchId> find_listed_switches(const Topology& topology, const GuidList& list) {
    Indexed<SwitchId, bool> listed(topology.switches().size());
    for (const GuidEntry& entry : list.entries) {
        const NodeId node = find_listed_node(topology, entry.guid);
        if (!node) continue;
        const EndPortId named = topology.find_end_port(entry.guid);
        for (const Port& port : topology[node].ports)
            if (port.end_port && (!named || port.end_port == named) && topology[port.end_port].attachment)
                listed[topology[port.end_port].attachment.id] = true;
    }
    std::vector<SwitchId> found;
    for (const SwitchId id : topology.switches())
        if (listed[id] && topology[id].present) found.push_back(id);
    return found;
}

Diagnostics check_options(const Engine& engine, const Topology& topology, const RoutingOptions& options) {
    Diagnostics warnings;
    for (const Setting& setting : settings_of(options)) {
        if (!setting.given) continue;
        if (!engine.reads.contains(setting.option))
            warnings.push_back(unread(engine, setting));
        else if (setting.list != nullptr)
            check_guids(topology, *setting.list, warnings);
    }
    return warnings;
}

}  // namespace weft
