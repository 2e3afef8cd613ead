#include "planner/adoption.hpp"

#include <tbb/parallel_for.h>

#include "planner/migration.hpp"
#include "planner/table_measures.hpp"
#include "routing/bits.hpp"
#include "routing/completion.hpp"
#include "routing/engines.hpp"
#include "routing/repair/within_vls.hpp"
#include "verify/route_tree.hpp"

namespace weft {
namespace {

// Which of the routes found are kept. If one choice holds a credit loop, the next is tried: other managers often leave
// loops only among the routes to and from switches.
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

Lfts pruned(const Topology& topology, const Lfts& found, Keep keep) {
    const Wiring wiring(topology);
    // By block, then switch: a bit for each entry that goes.
    std::vector<Indexed<SwitchId, std::uint64_t>> to_remove(block_count(wiring, found));
    tbb::parallel_for(std::size_t{0}, to_remove.size(), [&](std::size_t block) {
        to_remove[block].resize(wiring.switches().size());
        Indexed<SwitchId, std::uint8_t> stays;
        for_each_route_tree(wiring, found, block, [&](const RouteTree& tree) {
            choose(wiring, tree, keep, stays);
            for (const SwitchId at : wiring.switches())
                if (stays[at] == 0 && tree.ports[at] != no_port)
                    to_remove[block][at] |= std::uint64_t{1} << (tree.lid.value() % Lft::block_size);
        });
    });

    Lfts tables = found;
    tables.resize(wiring.switches().size());
    for (const SwitchId at : wiring.switches()) {
        if (!topology[at].present) tables[at] = {};
        for (std::size_t block = 0; block < to_remove.size(); ++block)
            for_each_bit(to_remove[block][at],
                         [&](unsigned offset) { tables[at].amend(Lid{(block * Lft::block_size) + offset}, no_port); });
    }
    return tables;
}

// Wraps the tables found as Routes. They start with the fresh routing's backbones: if Weft wrote these tables, the MFTs
// on the switches most likely follow those too.
Routes found_routes(Lfts tables, const Shared<VlAssignment>& vls, const Routes& fresh) {
    return {.tables = std::move(tables),
            .vls = vls,
            .backbones = fresh.backbones,
            .engine = fresh.engine,
            .method = "tables found on the switches",
            .warnings = fresh.warnings};
}

// For when the fresh routing has a credit loop too, which the operator has allowed. No safe route can be added to such
// tables, so they must be complete as they are.
Result<Adoption, Refusal> adopt_with_loops(const Topology& topology, const Lfts& found, const Routes& fresh,
                                           IncrementalVerifier& verifier) {
    Routes routes = found_routes(pruned(topology, found, Keep::all), fresh.vls, fresh);
    Verdict verdict = verifier.check(topology, routes);
    if (!verdict.passed() && !verdict.has_only_a_credit_loop()) return Refusal{verdict.faults.front().cause};
    return Adoption{{std::move(routes), std::move(verdict)}};
}

Result<Adoption, Refusal> adopt_on_one_vl(const SwitchGraph& graph, const Lfts& found, const Routes& fresh,
                                          IncrementalVerifier& verifier) {
    const Topology& topology = graph.topology();
    const Shared vl(VlAssignment{.first = fresh.vls->first, .multicast_sl = fresh.vls->multicast_sl});
    for (const Keep keep : {Keep::all, Keep::routes_to_hosts, Keep::routes_between_hosts}) {
        Routes routes = found_routes(pruned(topology, found, keep), vl, fresh);
        if (!complete_routes(graph, routes)) continue;
        if (Verdict verdict = verifier.check(topology, routes); verdict.passed())
            return Adoption{{std::move(routes), std::move(verdict)}};
    }
    const Verdict verdict = verify_host_routes(topology, {.tables = found});
    return Refusal{verdict.credit_loop.empty() ? "they leave no safe way for multicast." : verdict.faults.back().cause};
}

// Nothing unless the hosts' routes are safe with these SLs.
std::optional<Adoption> adopt_on_vls(const SwitchGraph& graph, const Lfts& found, const VlAssignment& vls,
                                     const Routes& fresh, IncrementalVerifier& verifier) {
    const Topology& topology = graph.topology();
    Routes routes = found_routes(pruned(topology, found, Keep::all), Shared(vls), fresh);
    if (!verify_host_routes(topology, routes).credit_loop.empty()) return std::nullopt;
    fit_backbone(graph, routes);
    mend_within_vls(graph, routes);
    Verdict verdict = verifier.check(topology, routes);
    if (!verdict.passed()) return std::nullopt;
    return Adoption{{std::move(routes), std::move(verdict)}};
}

// For tables whose SLs are not on record. Most likely they need only one VL, or have the SLs of a fresh routing.
// Failing that, any SLs that make the tables safe are taken. Running connections hold other SLs then, but the routes
// that suit those stay in place.
Result<Adoption, Refusal> adopt_without_record(const SwitchGraph& graph, const Lfts& found, const Routes& fresh,
                                               IncrementalVerifier& verifier) {
    auto on_one_vl = adopt_on_one_vl(graph, found, fresh, verifier);
    if (on_one_vl) return on_one_vl;
    if (fresh.vls->count > 1)
        if (auto adopted = adopt_on_vls(graph, found, *fresh.vls, fresh, verifier)) return *std::move(adopted);
    const auto vls = fit_vls(graph, pruned(graph.topology(), found, Keep::all), Vl{fresh.vls->first});
    auto adopted = vls ? adopt_on_vls(graph, found, *vls, fresh, verifier) : std::nullopt;
    if (!adopted) return Refusal{"no SLs were found that keep them free of credit loops on the VLs of this fabric."};
    adopted->sls_unknown = true;
    return *std::move(adopted);
}

// Whether more than three quarters of the routes between hosts fail, as after a power cut or recabling.
bool connects_few_hosts(const Topology& topology, const Lfts& found) {
    std::size_t hosts = 0, lids = 0;
    for (const EndPortId id : topology.end_ports())
        if (topology[id].present && topology.is_destination(id) && topology.is_host(id)) {
            ++hosts;
            lids += topology[id].lids().size();
        }
    return verify_host_routes(topology, {.tables = found}).lost_host_pairs * 4 > hosts * lids * 3;
}

// For tables that equal the fresh routing. The result shares their bytes, so that the fresh copy can be freed.
Adoption adopt_as_fresh(const Topology& topology, const Lfts& found, VerifiedRoutes same,
                        IncrementalVerifier& verifier) {
    for (const SwitchId at : same.routes.tables.ids())
        if (found.has(at) && found[at].block_count() == same.routes.tables[at].block_count() &&
            found[at] == same.routes.tables[at])
            same.routes.tables[at] = found[at];
    // The verifier holds on to the last tables that it checked, so it must drop the fresh copy too.
    verifier.check(topology, same.routes);
    return {.verified = std::move(same), .is_fresh = true};
}

}  // namespace

Lfts without_strays(const Topology& topology, const Lfts& tables) { return pruned(topology, tables, Keep::all); }

Result<Adoption, Refusal> adopt(const Topology& topology, const Lfts& found,
                                const std::optional<VlAssignment>& recorded, const VerifiedRoutes& fresh,
                                const RoutingOptions& options, IncrementalVerifier& verifier) {
    const Overlap overlap = overlap_of(found, fresh.routes.tables);
    if (overlap.filled * 2 <= overlap.wanted) return Refusal{};

    const Engine& engine = *find_engine(fresh.routes.engine);
    const bool has_record = recorded && assigns_sls(engine, options);
    if (overlap.differing == 0 && (!has_record || has_same_sls(topology, *recorded, topology, *fresh.routes.vls)))
        return adopt_as_fresh(topology, found, fresh, verifier);
    if (prescribes_tables(engine))
        return Refusal{fmt::format("they are not the ones that the engine {} prescribes.", engine.name)};
    if (overlap.differing * 2 > overlap.filled && connects_few_hosts(topology, found))
        return Refusal{"most of their routes between hosts do not arrive."};
    if (!fresh.verdict.passed()) return adopt_with_loops(topology, found, fresh.routes, verifier);

    const SwitchGraph graph(topology);
    if (has_record)
        if (auto adopted = adopt_on_vls(graph, found, *recorded, fresh.routes, verifier)) return *std::move(adopted);
    // A fresh routing on one VL is safe with whatever SLs connections hold, so none need be made up for it.
    if (fresh.routes.vls->count > 1) return adopt_without_record(graph, found, fresh.routes, verifier);
    return adopt_on_one_vl(graph, found, fresh.routes, verifier);
}

}  // namespace weft
