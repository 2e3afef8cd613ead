#include "routing/engines/option_checks.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "routing/engines/stored_tables.hpp"
#include "routing/engines/torus/layout.hpp"

namespace weft {
namespace {

bool say_the_same(const GuidList& a, const GuidList& b) {
    const auto meaning = [](const GuidEntry& entry) { return std::tie(entry.guid, entry.numbers); };
    return std::ranges::equal(a.entries, b.entries, {}, meaning, meaning);
}

template <std::equality_comparable T>
bool say_the_same(const T& a, const T& b) {
    return a == b;
}

bool say_the_same(const NearestPorts& a, const NearestPorts& b) {
    const auto meaning = [](const NearestPorts::Row& row) { return std::tie(row.lid, row.count, row.first); };
    return a.ports == b.ports && std::ranges::equal(a.rows, b.rows, {}, meaning, meaning);
}

template <class Contents>
bool say_the_same(const Stored<Contents>& a, const Stored<Contents>& b) {
    return a.holders == b.holders && std::ranges::equal(a.switches, b.switches, [](const auto& x, const auto& y) {
               return x.guid == y.guid && say_the_same(x.contents, y.contents);
           });
}

template <class File>
bool say_the_same(const std::shared_ptr<const File>& a, const std::shared_ptr<const File>& b) {
    return a == b || (a && b && say_the_same(*a, *b));
}

struct Setting {
    EngineOption option;
    std::string_view name;
    bool differs = false;
    const GuidList* list = nullptr;

    // Only after a comparison with the defaults. A file counts even if it lists nothing.
    [[nodiscard]] bool is_given() const { return differs || (list != nullptr && !list->file.empty()); }
};

// Each setting that only some engines read, and whether it differs from that in `other`.
std::vector<Setting> compare_settings(const RoutingOptions& options, const RoutingOptions& other) {
    const auto row = [&]<class T>(EngineOption option, std::string_view name, T RoutingOptions::* field) {
        Setting setting{option, name, !say_the_same(options.*field, other.*field)};
        if constexpr (std::same_as<T, GuidList>) setting.list = &(options.*field);
        return setting;
    };
    using enum EngineOption;
    return {
        row(roots, "root_guid_file", &RoutingOptions::roots),
        row(compute_nodes, "cn_guid_file", &RoutingOptions::compute_nodes),
        row(io_nodes, "io_guid_file", &RoutingOptions::io_nodes),
        row(max_reverse_hops, "max_reverse_hops", &RoutingOptions::max_reverse_hops),
        row(connect_roots, "connect_roots", &RoutingOptions::connect_roots),
        row(switch_ids, "ids_guid_file", &RoutingOptions::switch_ids),
        row(routing_order, "guid_routing_order_file", &RoutingOptions::routing_order),
        row(ignored_ports, "port_prof_ignore_file", &RoutingOptions::ignored_ports),
        row(hop_weights, "hop_weights_file", &RoutingOptions::hop_weights),
        row(port_search_orders, "port_search_ordering_file", &RoutingOptions::port_search_orders),
        row(scatter_ports, "scatter_ports", &RoutingOptions::scatter_seed),
        row(port_shifting, "port_shifting", &RoutingOptions::port_shifting),
        row(nue_max_vls, "nue_max_num_vls", &RoutingOptions::nue_max_vls),
        row(lash_first_vl, "lash_start_vl", &RoutingOptions::lash_first_vl),
        row(mesh_analysis, "do_mesh_analysis", &RoutingOptions::mesh_analysis),
        row(torus, "torus_config", &RoutingOptions::torus),
        row(stored_tables, "lfts_file", &RoutingOptions::stored_tables),
        row(stored_hops, "lid_matrix_dump_file", &RoutingOptions::stored_hops),
    };
}

std::vector<const Engine*> engines_that_may_run(const RoutingOptions& options) {
    std::vector<const Engine*> all;
    all.reserve(options.engines.size() + 1);
    for (const std::string& name : options.engines) all.push_back(find_engine(name));
    const Engine* const automatic = &engines().front();
    if (all.empty() || !options.no_fallback) all.push_back(automatic);
    // `auto` never declines, so no engine after it runs.
    if (const auto found = std::ranges::find(all, automatic); found != all.end()) all.erase(found + 1, all.end());
    return all;
}

bool any_reads(std::span<const Engine* const> candidates, EngineOption option) {
    return std::ranges::any_of(
        candidates, [&](const Engine* engine) { return engine != nullptr && engine->reads.contains(option); });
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
    for (const Setting& setting : compare_settings(options, {}))
        if (setting.is_given() && !any_reads(tried, setting.option))
            warnings.push_back(unread(*tried.front(), setting));
    return warnings;
}

bool route_the_same(const RoutingOptions& a, const RoutingOptions& b) {
    const std::vector<const Engine*> candidates = engines_that_may_run(a);
    if (candidates != engines_that_may_run(b) || a.allow_credit_loops != b.allow_credit_loops) return false;
    if (a.qos != b.qos && any_reads(candidates, EngineOption::qos)) return false;
    if (a.scatter_spares_ordered != b.scatter_spares_ordered && any_reads(candidates, EngineOption::scatter_ports))
        return false;
    // connect_roots changes no route, since all switches are always connected.
    return std::ranges::none_of(compare_settings(a, b), [&](const Setting& setting) {
        return setting.differs && setting.option != EngineOption::connect_roots &&
               any_reads(candidates, setting.option);
    });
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
    for (const Setting& setting : compare_settings(options, {})) {
        if (!setting.is_given()) continue;
        if (!engine.reads.contains(setting.option))
            warnings.push_back(unread(engine, setting));
        else if (setting.list != nullptr)
            check_guids(topology, *setting.list, warnings);
    }
    return warnings;
}

}  // namespace weft
