#include "verify/full_check.hpp"

#include <absl/container/flat_hash_map.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "base/cancellation.hpp"
#include "base/text.hpp"
#include "verify/backbone_turns.hpp"
#include "verify/dependencies.hpp"
#include "verify/route_tree.hpp"

namespace weft {
namespace {

using Fate = RouteTree::Fate;
using VlMask = std::uint16_t;
using MaskBySl = std::array<VlMask, 16>;

VlMask mask_of(Vl vl) { return 1U << (vl.value() & 15); }

void for_each_vl(unsigned mask, auto&& visit) {
    for (; mask != 0; mask &= mask - 1) visit(Vl{std::countr_zero(mask)});
}

// Faults of one kind, and the first of them.
struct Faults {
    std::size_t count = 0;
    SwitchPort at;
    Lid lid;

    void add(const Faults& more) {
        const std::size_t before = count;
        if (before == 0) *this = more;
        count = before + more.count;
    }
};

struct Findings {
    Faults dropped, looping, held_out, stray, dead_vls;
    std::size_t lost_host_pairs = 0;
    VlMask vls = 0;

    void add(const Findings& more) {
        for (const auto kind :
             {&Findings::dropped, &Findings::looping, &Findings::held_out, &Findings::stray, &Findings::dead_vls})
            (this->*kind).add(more.*kind);
        lost_host_pairs += more.lost_host_pairs;
        vls |= more.vls;
    }
};

// One more than the highest VL that a packet can be given.
unsigned vl_limit(const VlAssignment& vls, std::span<const Turn> extra_turns) {
    unsigned highest = std::max(vls.first, vls.multicast_sl.value());
    for (const auto& row : vls.sls)
        for (const Sl sl : row) highest = std::max<unsigned>(highest, sl.value());
    for (const Turn& turn : extra_turns) highest = std::max<unsigned>(highest, turn.sl.value());
    for (const Sl2VlMap& map : vls.maps)
        for (const Vl vl : map)
            if (vl != discard_vl) highest = std::max<unsigned>(highest, vl.value());
    return std::min(highest + 1, 15U);
}

class FullCheck {
public:
    FullCheck(const Topology& topology, const Routes& routes, Scope scope, std::span<const Turn> extra_turns)
        : topology_(topology), routes_(routes), scope_(scope), turns_(extra_turns.begin(), extra_turns.end()) {
        if (!vls_.map_choices.empty()) find_first_vls();
    }

    Verdict run(const std::stop_token& stop) {
        std::vector<Findings> by_block(block_count(wiring_, routes_.tables));
        tbb::parallel_for(std::size_t{0}, by_block.size(), [&](std::size_t block) {
            if (stop.stop_requested()) return;
            Indexed<SwitchId, MaskBySl> seen;
            for_each_route_tree(wiring_, routes_.tables, block, [&](const RouteTree& tree) {
                if (scope_ == Scope::everything || tree.target.is_present_host) look_at(tree, seen, by_block[block]);
            });
        });
        throw_if_stopped(stop);
        for (const Findings& findings : by_block) found_.add(findings);

        if (scope_ == Scope::everything) add_backbones();
        add_turns();
        report_faults();
        report_credit_loop();
        return std::move(verdict_);
    }

private:
    // The VLs on which each SL may leave by each port, when it comes from the switch itself or from one of its hosts.
    void find_first_vls() {
        first_vls_.resize(wiring_.slot_count());
        for (const SwitchId at : wiring_.switches())
            for (const PortNum input : wiring_.ports(at)) {
                if (input != management_port && !topology_[SwitchPort{at, input}].delivers_to) continue;
                for (const PortNum output : wiring_.ports(at))
                    for (const Sl sl : NumberRange<Sl>(0, 16))
                        first_vls_[wiring_.slot({at, output})][sl.value()] |=
                            mask_of(vls_.vl_for(topology_, at, input, output, sl));
            }
    }

    [[nodiscard]] VlMask first_vls(SwitchPort out, Sl sl) const {
        return first_vls_.empty() ? mask_of(Vl{sl.value()}) : first_vls_[wiring_.slot(out)][sl.value() & 15];
    }

    [[nodiscard]] bool is_live(SwitchPort out, Vl vl) const {
        return vl != discard_vl && vl.value() < wiring_.cable(out).vls;
    }

    // Records that a buffer waits for one at the next switch. If the routing assigns no VLs, hosts may use any SL and
    // ports may map several to one VL, so all VLs count as one.
    void add_dependency(Buffer waiting, PortNum output, Vl vl) {
        if (one_vl_) waiting.vl = vl = Vl{0};
        const std::atomic_ref cell(dependencies_.exits(wiring_, waiting)[output.value()]);
        if ((cell.load(std::memory_order_relaxed) & mask_of(vl)) == 0)
            cell.fetch_or(mask_of(vl), std::memory_order_relaxed);
    }

    void look_at(const RouteTree& tree, Indexed<SwitchId, MaskBySl>& seen, Findings& found) {
        seen.assign(tree.ports.size(), {});
        for (const SwitchId from : wiring_.switches()) {
            const SwitchPort out{from, tree.ports[from]};
            const Faults one{1, out, tree.lid};
            if (!wiring_.must_reach(from, tree.target)) {
                if (out.port != no_port && scope_ == Scope::everything) found.stray.add(one);
                continue;
            }
            const unsigned senders =
                tree.target.is_present_host ? wiring_.present_hosts(from) - unsigned{from == tree.target.at.id} : 0;
            if (scope_ == Scope::host_routes && senders == 0) continue;
            if (wiring_.cable(out).held_out) found.held_out.add(one);
            if (tree.fates[from] != Fate::arrives) {
                (tree.fates[from] == Fate::loops ? found.looping : found.dropped).add(one);
                found.lost_host_pairs += senders;
            }
            if (tree.fates[from] == Fate::loops || !tree.next[from]) continue;
            const Sl sl{vls_.sl_between(from, tree.target.at.id).value() & 15};
            for_each_vl(first_vls(out, sl), [&](Vl vl) { follow(tree, from, sl, vl, seen, found); });
        }
    }

    // Follows a route and records its waits, until it joins one that has been followed with the same SL on the same VL.
    void follow(const RouteTree& tree, SwitchId at, Sl sl, Vl vl, Indexed<SwitchId, MaskBySl>& seen, Findings& found) {
        Buffer waiting;
        while (const SwitchPort next = tree.next[at]) {
            const SwitchPort out{at, tree.ports[at]};
            if (waiting.at) vl = vls_.vl_for(topology_, at, waiting.at.port, out.port, sl);
            if (!is_live(out, vl)) return found.dead_vls.add({1, out, tree.lid});
            if (waiting.at) add_dependency(waiting, out.port, vl);
            if ((seen[at][sl.value()] & mask_of(vl)) != 0) return;
            seen[at][sl.value()] |= mask_of(vl);
            found.vls |= mask_of(vl);
            waiting = {next, vl};
            at = next.id;
        }
    }

    void add_backbones() {
        const auto turns = backbone_turns(wiring_, routes_.backbones, vls_.multicast_sl);
        if (turns)
            turns_.insert(turns_.end(), turns->begin(), turns->end());
        else
            verdict_.faults.push_back(
                {"E4101", fmt::format("a multicast backbone does not span the fabric as a tree: it breaks at {}.",
                                      topology_.name(turns.error()))});
    }

    // Records the waits of multicast and the extra turns. A turn's packets may arrive on any VL that the switch before
    // gives them, whether they come from a host there or from another turn.
    void add_turns() {
        const auto vl_after = [&](const Turn& turn) {
            return vls_.vl_for(topology_, turn.at, turn.input, turn.output, turn.sl);
        };
        absl::flat_hash_map<std::pair<std::size_t, Sl>, VlMask> sent_on;
        for (const Turn& turn : turns_)
            sent_on[{wiring_.slot({turn.at, turn.output}), turn.sl}] |= mask_of(vl_after(turn));
        for (const Turn& turn : turns_) {
            const SwitchPort in{turn.at, turn.input}, out{turn.at, turn.output};
            const SwitchPort sender = wiring_.cable(in).far;
            if (!sender || !wiring_.cable(out).far) continue;
            if (!is_live(out, vl_after(turn))) {
                found_.dead_vls.add({1, out, Lid{}});
                continue;
            }
            for_each_vl(first_vls(sender, turn.sl) | sent_on[{wiring_.slot(sender), turn.sl}], [&](Vl vl) {
                if (is_live(sender, vl)) add_dependency({in, vl}, turn.output, vl_after(turn));
            });
        }
    }

    [[nodiscard]] std::string name(SwitchPort at) const { return topology_.name(topology_.port_of(at)); }
    [[nodiscard]] std::string name(Lid lid) const {
        const EndPortId owner = topology_.owner_of(lid);
        return owner ? fmt::format("{}, LID {}", topology_.name(owner), lid) : fmt::format("LID {}", lid);
    }
    [[nodiscard]] SwitchPort step(SwitchId at, Lid lid) const { return {at, table_of(routes_.tables, at)[lid]}; }

    [[nodiscard]] std::string where_it_ends(const Faults& dropped) const {
        SwitchPort last = dropped.at;
        while (const SwitchPort next = wiring_.cable(last).far) last = step(next.id, dropped.lid);
        if (last.port == no_port) return fmt::format("{} has no entry for it", topology_.name(last.id));
        if (last.port == management_port) return fmt::format("{} keeps it for itself", topology_.name(last.id));
        const auto& ports = topology_.node_of(last.id).ports;
        const PortRef peer = ports.has(last.port) ? ports[last.port].peer : PortRef{};
        return fmt::format("{} leads {}", name(last), peer ? "to " + topology_.name(peer.node) : "nowhere");
    }

    [[nodiscard]] std::string circle(const Faults& looping) const {
        std::vector<SwitchPort> trail;
        SwitchPort at = looping.at;
        for (; std::ranges::find(trail, at) == trail.end(); at = step(wiring_.cable(at).far.id, looping.lid))
            trail.push_back(at);
        return chain({std::ranges::find(trail, at), trail.end()});
    }

    [[nodiscard]] std::string chain(std::span<const SwitchPort> ring) const {
        constexpr std::size_t shown = 24;
        std::string text;
        for (const SwitchPort hop : ring.first(std::min(ring.size(), shown))) text += name(hop) + " -> ";
        return text + (ring.size() > shown ? "..." : topology_.name(ring.front().id));
    }

    void report_faults() {
        const auto report = [&](Code code, const Faults& faults, std::string_view one, std::string_view many,
                                auto example) {
            if (faults.count > 0)
                verdict_.faults.push_back(
                    {code, fmt::format("{}; for example, {}.", counted(faults.count, one, many), example(faults))});
        };
        const auto route = [&](const Faults& first) {
            return fmt::format("from {} to {}", topology_.name(first.at.id), name(first.lid));
        };
        report("E4102", found_.dropped, "route ends short", "routes end short",
               [&](const Faults& first) { return fmt::format("{}: {}", route(first), where_it_ends(first)); });
        report("E4103", found_.looping, "route runs in a circle", "routes run in circles",
               [&](const Faults& first) { return fmt::format("{}: {}", route(first), circle(first)); });
        report("E4104", found_.held_out, "entry uses a held-out cable", "entries use held-out cables",
               [&](const Faults& first) { return fmt::format("{} by port {}", route(first), first.at.port); });
        report("E4105", found_.stray, "entry is for a LID that is not there", "entries are for LIDs that are not there",
               route);
        report("E4106", found_.dead_vls, "hop is on a VL that its cable lacks",
               "hops are on VLs that their cables lack", [&](const Faults& first) {
                   return fmt::format("{} has {}", name(first.at), counted(wiring_.cable(first.at).vls, "VL"));
               });

        verdict_.lost_routes = found_.dropped.count + found_.looping.count;
        verdict_.lost_host_pairs = found_.lost_host_pairs;
        verdict_.looping_routes = found_.looping.count;
        verdict_.held_out_entries = found_.held_out.count;
        verdict_.stray_entries = found_.stray.count;
        verdict_.dead_vl_hops = found_.dead_vls.count;
        verdict_.vls = std::max(1, std::popcount(found_.vls));
        verdict_.pieces = wiring_.piece_count();
    }

    // A LID whose route takes these two hops, to show in the report. A host's is preferred.
    [[nodiscard]] Lid lid_taking(SwitchPort first, SwitchPort second) const {
        Lid other;
        for (const Lid lid : NumberRange<Lid>(1, wiring_.lid_count())) {
            if (step(first.id, lid) != first || step(second.id, lid) != second) continue;
            if (wiring_.target(lid).is_present_host) return lid;
            if (wiring_.target(lid).at) other = lid;
        }
        return other;
    }

    void report_credit_loop() {
        const std::vector<Buffer> cycle = dependencies_.find_cycle(wiring_);
        if (cycle.empty()) return;
        std::vector<SwitchPort> ring(cycle.size());
        std::ranges::transform(cycle, ring.begin(), [&](const Buffer& buffer) { return wiring_.cable(buffer.at).far; });
        for (std::size_t hop = 0; hop < ring.size(); ++hop)
            verdict_.credit_loop.push_back({ring[hop], one_vl_ ? Vl{vls_.first} : cycle[hop].vl,
                                            lid_taking(ring[hop], ring[(hop + 1) % ring.size()])});
        verdict_.faults.push_back(
            {"E4107", fmt::format("a credit loop of {} can deadlock: {}.", counted(ring.size(), "hop"), chain(ring))});
    }

    const Topology& topology_;
    const Routes& routes_;
    Scope scope_;
    std::vector<Turn> turns_;
    const VlAssignment& vls_ = *routes_.vls;
    Wiring wiring_{topology_};
    bool one_vl_ = vls_.sls.empty() && vls_.map_choices.empty();
    BufferDependencies dependencies_{wiring_, one_vl_ ? 1 : vl_limit(vls_, turns_)};
    std::vector<MaskBySl> first_vls_;  // by Wiring::slot(); empty if SL n uses VL n everywhere
    Findings found_;
    Verdict verdict_;
};

}  // namespace

Verdict check_every_route(const Topology& topology, const Routes& routes, Scope scope,
                          std::span<const Turn> extra_turns, const std::stop_token& stop) {
    return FullCheck(topology, routes, scope, extra_turns).run(stop);
}

}  // namespace weft
