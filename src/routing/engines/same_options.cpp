#include "routing/engines/same_options.hpp"

#include <algorithm>

#include "routing/engines.hpp"
#include "routing/engines/stored_tables.hpp"
#include "routing/engines/torus/layout.hpp"

namespace weft {
namespace {

bool say_the_same(const GuidList& a, const GuidList& b) {
    const auto meaning = [](const GuidEntry& entry) { return std::tie(entry.guid, entry.numbers); };
    return std::ranges::equal(a.entries, b.entries, {}, meaning, meaning);
}

bool say_the_same(const TorusLayout& a, const TorusLayout& b) { return a == b; }

bool say_the_same(const Lft& a, const Lft& b) { return a == b; }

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

}  // namespace

bool route_the_same(const RoutingOptions& a, const RoutingOptions& b) {
    const std::vector<const Engine*> candidates = engines_that_may_run(a);
    if (candidates != engines_that_may_run(b) || a.allow_credit_loops != b.allow_credit_loops) return false;

    using enum EngineOption;
    const std::initializer_list<std::pair<EngineOption, bool>> sameness{
        {qos, a.qos == b.qos},
        {roots, say_the_same(a.roots, b.roots)},
        {compute_nodes, say_the_same(a.compute_nodes, b.compute_nodes)},
        {io_nodes, say_the_same(a.io_nodes, b.io_nodes)},
        {max_reverse_hops, a.max_reverse_hops == b.max_reverse_hops},
        {switch_ids, say_the_same(a.switch_ids, b.switch_ids)},
        {routing_order, say_the_same(a.routing_order, b.routing_order)},
        {ignored_ports, say_the_same(a.ignored_ports, b.ignored_ports)},
        {hop_weights, say_the_same(a.hop_weights, b.hop_weights)},
        {port_search_orders, say_the_same(a.port_search_orders, b.port_search_orders)},
        {scatter_ports, a.scatter_seed == b.scatter_seed && a.scatter_spares_ordered == b.scatter_spares_ordered},
        {port_shifting, a.port_shifting == b.port_shifting},
        {nue_max_vls, a.nue_max_vls == b.nue_max_vls},
        {lash_first_vl, a.lash_first_vl == b.lash_first_vl},
        {mesh_analysis, a.mesh_analysis == b.mesh_analysis},
        {torus, say_the_same(a.torus, b.torus)},
        {stored_tables, say_the_same(a.stored_tables, b.stored_tables)},
        {stored_hops, say_the_same(a.stored_hops, b.stored_hops)},
    };
    return std::ranges::all_of(sameness, [&](const auto& setting) {
        return setting.second || std::ranges::none_of(candidates, [&](const Engine* engine) {
                   return engine != nullptr && engine->reads.contains(setting.first);
               });
    });
}

}  // namespace weft
