#include "planner/adoption.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "planner/migration.hpp"
#include "routing/bits.hpp"
#include "routing/completion.hpp"
#include "routing/engines.hpp"
#include "routing/general/lane_repair.hpp"
#include "verify/traffic.hpp"
#include "verify/wiring.hpp"

namespace weft {
namespace {

// From the most that could be kept to the least that is worth keeping.
enum class Keep { all, routes_to_hosts, routes_between_hosts };

// Which switches' entries for one LID are to stay.
void choose(const Wiring& wiring, const RouteTree& tree, Keep keep, Indexed<SwitchId, std::uint8_t>& stays) {
    stays.assign(tree.ports.size(), 0);
    if (keep != Keep::all && !tree.target.is_present_host) return;
    for (std::size_t index = tree.order.size(); index-- > 0;) {
        const SwitchId at = tree.order[index];
        if (!wiring.must_reach(at, tree.target) || tree.fates[at] == RouteTree::Fate::loops) continue;
        // A route that ends short keeps its entries at first: most will be right again once the hole is filled.
        if (keep == Keep::all) stays[at] = 1;
        if (tree.fates[at] != RouteTree::Fate::arrives) continue;
        if (keep == Keep::routes_to_hosts || wiring.present_hosts(at) > 0) stays[at] = 1;
        if (stays[at] != 0 && tree.next[at]) stays[tree.next[at].id] = 1;
    }
}

ForwardingTables pruned(const Topology& topology, const ForwardingTables& found, Keep keep) {
    const Wiring wiring(topology);
    // By block, then switch: a bit for each entry that goes.
    std::vector<Indexed<SwitchId, std::uint64_t>> doomed(block_count(wiring, found));
    tbb::parallel_for(std::size_t{0}, doomed.size(), [&](std::size_t block) {
        doomed[block].resize(wiring.switches().size());
        Indexed<SwitchId, std::uint8_t> stays;
        for_each_route_tree(wiring, found, block, [&](const RouteTree& tree) {
            choose(wiring, tree, keep, stays);
            for (const SwitchId at : wiring.switches())
                if (stays[at] == 0 && tree.ports[at] != no_port)
                    doomed[block][at] |= std::uint64_t{1} << (tree.lid.value() % ForwardingTable::block_size);
        });
    });

    ForwardingTables tables = found;
    tables.resize(wiring.switches().size());
    for (const SwitchId at : wiring.switches()) {
        if (!topology[at].present) tables[at] = {};
        for (std::size_t block = 0; block < doomed.size(); ++block)
            for_each_bit(doomed[block][at], [&](unsigned offset) {
                tables[at].amend(Lid{(block * ForwardingTable::block_size) + offset}, no_port);
            });
    }
    return tables;
}

// The fresh backbones come first: if these tables are our own, so are the multicast trees on the switches.
Routes found_routes(ForwardingTables tables, Shared<Lanes> lanes, const Routes& fresh) {
    return {.tables = std::move(tables),
            .lanes = std::move(lanes),
            .backbones = fresh.backbones,
            .engine = fresh.engine,
            .method = "tables found on the switches",
            .warnings = fresh.warnings};
}

// Nothing can be added to routes with a credit loop, so they must do as they are.
Result<Adoption, Refusal> adopt_with_loops(const Topology& topology, const ForwardingTables& found, const Routes& fresh,
                                           IncrementalVerifier& verifier) {
    Routes routes = found_routes(pruned(topology, found, Keep::all), fresh.lanes, fresh);
    Verdict verdict = verifier.check(topology, routes);
    if (!verdict.passed() && !verdict.has_only_a_credit_loop()) return Refusal{verdict.faults.front().cause};
    return Adoption{{std::move(routes), std::move(verdict)}};
}

Result<Adoption, Refusal> adopt_on_one_lane(const SwitchGraph& graph, const ForwardingTables& found,
                                            const Routes& fresh, IncrementalVerifier& verifier) {
    const Topology& topology = graph.topology();
    const Shared lane(Lanes{.first = fresh.lanes->first, .multicast_level = fresh.lanes->multicast_level});
    for (const Keep keep : {Keep::all, Keep::routes_to_hosts, Keep::routes_between_hosts}) {
        Routes routes = found_routes(pruned(topology, found, keep), lane, fresh);
        if (!complete_routes(graph, routes)) continue;
        if (Verdict verdict = verifier.check(topology, routes); verdict.passed())
            return Adoption{{std::move(routes), std::move(verdict)}};
    }
    const Verdict verdict = verify_host_routes(topology, {.tables = found});
    return Refusal{verdict.credit_loop.empty() ? "they leave no safe way for multicast." : verdict.faults.back().cause};
}

// Nothing unless the hosts' routes are safe with these SLs.
std::optional<Adoption> adopt_on_lanes(const SwitchGraph& graph, const ForwardingTables& found, const Lanes& lanes,
                                       const Routes& fresh, IncrementalVerifier& verifier) {
    const Topology& topology = graph.topology();
    Routes routes = found_routes(pruned(topology, found, Keep::all), Shared(lanes), fresh);
    if (!verify_host_routes(topology, routes).credit_loop.empty()) return std::nullopt;
    fit_backbone(graph, routes);
    mend_within_lanes(graph, routes);
    Verdict verdict = verifier.check(topology, routes);
    if (!verdict.passed()) return std::nullopt;
    return Adoption{{std::move(routes), std::move(verdict)}};
}

// Without a record, the SLs are most likely those of a fresh routing, or all the same. Failing that, any that fit the
// tables let running connections keep routes that are safe with theirs.
Result<Adoption, Refusal> adopt_without_record(const SwitchGraph& graph, const ForwardingTables& found,
                                               const Routes& fresh, IncrementalVerifier& verifier) {
    auto on_one_lane = adopt_on_one_lane(graph, found, fresh, verifier);
    if (on_one_lane) return on_one_lane;
    if (fresh.lanes->count > 1)
        if (auto adopted = adopt_on_lanes(graph, found, *fresh.lanes, fresh, verifier)) return *std::move(adopted);
    const auto lanes = fit_lanes(graph, pruned(graph.topology(), found, Keep::all), Vl{fresh.lanes->first});
    auto adopted = lanes ? adopt_on_lanes(graph, found, *lanes, fresh, verifier) : std::nullopt;
    if (!adopted) return Refusal{"no SLs were found that keep them free of credit loops on the VLs of this fabric."};
    adopted->levels_unknown = true;
    return *std::move(adopted);
}

// As after a power cut, or when the fabric was cabled anew.
bool connects_few_hosts(const Topology& topology, const ForwardingTables& found) {
    std::size_t hosts = 0, lids = 0;
    for (const EndPortId id : topology.end_ports())
        if (topology[id].present && topology.is_destination(id) && topology.is_host(id)) {
            ++hosts;
            lids += topology[id].lids().size();
        }
    return verify_host_routes(topology, {.tables = found}).lost_host_pairs * 4 > hosts * lids * 3;
}

Adoption adopt_as_fresh(const Topology& topology, const ForwardingTables& found, VerifiedRoutes same,
                        IncrementalVerifier& verifier) {
    for (const SwitchId at : same.routes.tables.ids())
        if (found.has(at) && found[at].block_count() == same.routes.tables[at].block_count() &&
            found[at] == same.routes.tables[at])
            same.routes.tables[at] = found[at];
    // The verifier must let go of the fresh copy too.
    verifier.check(topology, same.routes);
    return {.verified = std::move(same), .is_fresh = true};
}

}  // namespace

Overlap overlap_of(const ForwardingTables& found, const ForwardingTables& fresh) {
    Overlap overlap;
    if (std::ranges::none_of(found, &ForwardingTable::block_count)) return overlap;
    for (const SwitchId at : fresh.ids())
        for (std::size_t index = 0; index < fresh[at].block_count(); ++index) {
            const auto wanted = fresh[at].view(index), held = table_of(found, at).view(index);
            for (std::size_t offset = 0; offset < wanted.size(); ++offset) {
                const bool both = wanted[offset] != no_port && held[offset] != no_port;
                overlap.wanted += wanted[offset] != no_port;
                overlap.filled += both;
                overlap.differing += both && wanted[offset] != held[offset];
            }
        }
    return overlap;
}

double share_of_bandwidth(const Topology& topology, const ForwardingTables& tables, const ForwardingTables& rival) {
    // Both meet the same patterns, and a large fabric averages over many flows in each.
    const std::size_t patterns = std::clamp<std::size_t>(200'000 / (topology.end_ports().size() + 1), 16, 400);
    const Bandwidth own = measure_bandwidth(topology, tables, patterns);
    const Bandwidth other = measure_bandwidth(topology, rival, patterns);
    if (other.shift == 0 || other.random == 0) return 1;
    return std::min(own.shift / other.shift, own.random / other.random);
}

ForwardingTables without_strays(const Topology& topology, const ForwardingTables& tables) {
    return pruned(topology, tables, Keep::all);
}

Result<Adoption, Refusal> adopt(const Topology& topology, const ForwardingTables& found,
                                const std::optional<Lanes>& recorded, const VerifiedRoutes& fresh,
                                const RoutingOptions& options, IncrementalVerifier& verifier) {
    const Overlap overlap = overlap_of(found, fresh.routes.tables);
    if (overlap.filled * 2 <= overlap.wanted) return Refusal{};

    const Engine& engine = *find_engine(fresh.routes.engine);
    const bool has_record = recorded && assigns_levels(engine, options);
    if (overlap.differing == 0 && (!has_record || has_same_levels(topology, *recorded, topology, *fresh.routes.lanes)))
        return adopt_as_fresh(topology, found, fresh, verifier);
    if (prescribes_tables(engine))
        return Refusal{fmt::format("they are not the ones that the engine {} prescribes.", engine.name)};
    if (overlap.differing * 2 > overlap.filled && connects_few_hosts(topology, found))
        return Refusal{"most of their routes between hosts do not arrive."};
    if (!fresh.verdict.passed()) return adopt_with_loops(topology, found, fresh.routes, verifier);

    const SwitchGraph graph(topology);
    if (has_record)
        if (auto adopted = adopt_on_lanes(graph, found, *recorded, fresh.routes, verifier)) return *std::move(adopted);
    // A fresh routing on one lane is safe with whatever SLs connections hold, so none need be made up for it.
    if (fresh.routes.lanes->count > 1) return adopt_without_record(graph, found, fresh.routes, verifier);
    return adopt_on_one_lane(graph, found, fresh.routes, verifier);
}

}  // namespace weft
