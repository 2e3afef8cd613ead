#include "planner/adoption.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "routing/bits.hpp"
#include "routing/completion.hpp"
#include "routing/engines.hpp"
#include "verify/traffic.hpp"
#include "verify/wiring.hpp"

namespace weft {
namespace {

// Moving every route disturbs every running job, so a fresh routing must be clearly better.
constexpr double least_share = 0.8;

struct Overlap {
    std::size_t wanted = 0;     // entries of the fresh routing
    std::size_t filled = 0;     // of those, the ones that have some port now
    std::size_t differing = 0;  // of those, the ones that have another
};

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

Result<VerifiedRoutes, Refusal> make_safe(const Topology& topology, const ForwardingTables& found,
                                          const VerifiedRoutes& fresh, IncrementalVerifier& verifier) {
    // The fresh backbones come first: if these tables are our own, so are the multicast trees on the switches.
    const Routes pattern{.lanes = fresh.routes.lanes,
                         .backbones = fresh.routes.backbones,
                         .engine = fresh.routes.engine,
                         .method = "tables found on the switches",
                         .warnings = fresh.routes.warnings};
    if (pattern.lanes->count > 1 || !fresh.verdict.passed()) {
        // Nothing can be added to such routes, so they must do as they are.
        Routes routes = pattern;
        routes.tables = pruned(topology, found, Keep::all);
        Verdict verdict = verifier.check(topology, routes);
        if (verdict.passed() || (verdict.has_only_a_credit_loop() && !fresh.verdict.passed()))
            return VerifiedRoutes{std::move(routes), std::move(verdict)};
        return Refusal{verdict.faults.front().cause};
    }

    const SwitchGraph graph(topology);
    for (const Keep keep : {Keep::all, Keep::routes_to_hosts, Keep::routes_between_hosts}) {
        Routes routes = pattern;
        routes.tables = pruned(topology, found, keep);
        if (!complete_routes(graph, routes)) continue;
        if (Verdict verdict = verifier.check(topology, routes); verdict.passed())
            return VerifiedRoutes{std::move(routes), std::move(verdict)};
    }
    const Verdict verdict = verify_host_routes(topology, {.tables = found});
    return Refusal{verdict.credit_loop.empty() ? "they leave no safe way for multicast." : verdict.faults.back().cause};
}

}  // namespace

bool keeps_up_with(const Topology& topology, const ForwardingTables& tables, const ForwardingTables& rival,
                   double share) {
    // Both meet the same patterns, and a large fabric averages over many flows in each.
    const std::size_t patterns = std::clamp<std::size_t>(200'000 / (topology.end_ports().size() + 1), 16, 400);
    const Bandwidth own = measure_bandwidth(topology, tables, patterns);
    const Bandwidth other = measure_bandwidth(topology, rival, patterns);
    return own.shift >= share * other.shift && own.random >= share * other.random;
}

Result<VerifiedRoutes, Refusal> adopt(const Topology& topology, const ForwardingTables& found,
                                      const VerifiedRoutes& fresh, IncrementalVerifier& verifier) {
    const Overlap overlap = overlap_of(found, fresh.routes.tables);
    if (overlap.filled * 2 <= overlap.wanted) return Refusal{};
    if (overlap.differing == 0) {
        VerifiedRoutes same = fresh;
        for (const SwitchId at : same.routes.tables.ids())
            if (found.has(at) && found[at].block_count() == same.routes.tables[at].block_count() &&
                found[at] == same.routes.tables[at])
                same.routes.tables[at] = found[at];
        // The verifier must let go of the fresh copy too.
        verifier.check(topology, same.routes);
        return same;
    }
    const Engine& engine = *find_engine(fresh.routes.engine);
    if (!engine.repairable || engine.reads.has(EngineOption::stored_tables))
        return Refusal{fmt::format("they are not the ones that the engine {} prescribes.", engine.name)};

    auto adopted = make_safe(topology, found, fresh, verifier);
    if (adopted && !keeps_up_with(topology, adopted->routes.tables, fresh.routes.tables, least_share))
        return Refusal{
            fmt::format("they give less than {:.0f}% of the bandwidth of a fresh routing.", least_share * 100)};
    return adopted;
}

}  // namespace weft
