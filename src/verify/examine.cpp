#include "verify/examine.hpp"

#include <absl/container/flat_hash_map.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "base/text.hpp"
#include "verify/dependencies.hpp"

namespace weft {
namespace {

using Fate = RouteTree::Fate;
using LaneMask = std::uint16_t;
using MaskByLevel = std::array<LaneMask, 16>;

LaneMask mask_of(Vl lane) { return 1U << (lane.value() & 15); }

void for_each_lane(unsigned mask, auto&& visit) {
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
    Faults dropped, looping, held_out, stray, dead_lanes;
    std::size_t lost_host_pairs = 0;
    LaneMask lanes = 0;

    void add(const Findings& more) {
        for (const auto kind :
             {&Findings::dropped, &Findings::looping, &Findings::held_out, &Findings::stray, &Findings::dead_lanes})
            (this->*kind).add(more.*kind);
        lost_host_pairs += more.lost_host_pairs;
        lanes |= more.lanes;
    }
};

// One more than the highest lane that a packet can be given.
unsigned lane_limit(const Lanes& lanes, std::span<const Turn> extra_turns) {
    unsigned highest = std::max(lanes.first, lanes.multicast_level.value());
    for (const auto& row : lanes.levels)
        for (const Sl sl : row) highest = std::max<unsigned>(highest, sl.value());
    for (const Turn& turn : extra_turns) highest = std::max<unsigned>(highest, turn.sl.value());
    for (const LaneMap& map : lanes.maps)
        for (const Vl lane : map)
            if (lane != discard_lane) highest = std::max<unsigned>(highest, lane.value());
    return std::min(highest + 1, 15U);
}

class Examiner {
public:
    Examiner(const Topology& topology, const Routes& routes, Scope scope, std::span<const Turn> extra_turns)
        : topology_(topology),
          routes_(routes),
          lanes_(*routes.lanes),
          scope_(scope),
          wiring_(topology),
          one_lane_(lanes_.levels.empty() && lanes_.map_choices.empty()),
          lane_limit_(one_lane_ ? 1 : lane_limit(lanes_, extra_turns)),
          dependencies_(wiring_, lane_limit_),
          turns_(extra_turns.begin(), extra_turns.end()) {
        if (!lanes_.map_choices.empty()) find_first_lanes();
    }

    Verdict run() {
        std::vector<Findings> by_block(block_count(wiring_, routes_.tables));
        tbb::parallel_for(std::size_t{0}, by_block.size(), [&](std::size_t block) {
            Indexed<SwitchId, MaskByLevel> seen;
            for_each_route_tree(wiring_, routes_.tables, block, [&](const RouteTree& tree) {
                if (scope_ == Scope::everything || tree.target.is_present_host) look_at(tree, seen, by_block[block]);
            });
        });
        for (const Findings& findings : by_block) found_.add(findings);

        if (scope_ == Scope::everything) add_backbones();
        add_turns();
        report_faults();
        report_credit_loop();
        return std::move(verdict_);
    }

private:
    // The lanes on which each SL may leave by each port, when it comes from the switch itself or from one of its hosts.
    void find_first_lanes() {
        first_lanes_.resize(wiring_.slot_count());
        for (const SwitchId at : wiring_.switches())
            for (const PortNum input : wiring_.ports(at)) {
                if (input != management_port && !topology_[SwitchPort{at, input}].delivers_to) continue;
                for (const PortNum output : wiring_.ports(at))
                    for (const Sl sl : NumberRange<Sl>(0, 16))
                        first_lanes_[wiring_.slot({at, output})][sl.value()] |=
                            mask_of(lanes_.lane(topology_, at, input, output, sl));
            }
    }

    [[nodiscard]] LaneMask first_lanes(SwitchPort out, Sl sl) const {
        return first_lanes_.empty() ? mask_of(Vl{sl.value()}) : first_lanes_[wiring_.slot(out)][sl.value() & 15];
    }

    [[nodiscard]] bool is_live(SwitchPort out, Vl lane) const {
        return lane != discard_lane && lane.value() < wiring_.cable(out).lanes;
    }

    // Without a lane assignment, hosts may use any SL and ports may fold lanes together: all lanes count as one.
    void add_dependency(Buffer waiting, PortNum output, Vl lane) {
        if (one_lane_) waiting.lane = lane = Vl{0};
        const std::atomic_ref cell(dependencies_.exits(wiring_, waiting)[output.value()]);
        if ((cell.load(std::memory_order_relaxed) & mask_of(lane)) == 0)
            cell.fetch_or(mask_of(lane), std::memory_order_relaxed);
    }

    void look_at(const RouteTree& tree, Indexed<SwitchId, MaskByLevel>& seen, Findings& found) {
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
            const Sl sl{lanes_.level(from, tree.target.at.id).value() & 15};
            for_each_lane(first_lanes(out, sl), [&](Vl lane) { follow(tree, from, sl, lane, seen, found); });
        }
    }

    // Until the route joins one that has been followed with the same SL on the same lane.
    void follow(const RouteTree& tree, SwitchId at, Sl sl, Vl lane, Indexed<SwitchId, MaskByLevel>& seen,
                Findings& found) {
        Buffer waiting;
        while (const SwitchPort next = tree.next[at]) {
            const SwitchPort out{at, tree.ports[at]};
            if (waiting.at) lane = lanes_.lane(topology_, at, waiting.at.port, out.port, sl);
            if (!is_live(out, lane)) return found.dead_lanes.add({1, out, tree.lid});
            if (waiting.at) add_dependency(waiting, out.port, lane);
            if ((seen[at][sl.value()] & mask_of(lane)) != 0) return;
            seen[at][sl.value()] |= mask_of(lane);
            found.lanes |= mask_of(lane);
            waiting = {next, lane};
            at = next.id;
        }
    }

    void add_backbones() {
        const auto turns = backbone_turns(wiring_, routes_.backbones, lanes_.multicast_level);
        if (turns)
            turns_.insert(turns_.end(), turns->begin(), turns->end());
        else
            verdict_.faults.push_back(
                {"E4101", fmt::format("a multicast backbone does not span the fabric as a tree: it breaks at {}.",
                                      topology_.name(turns.error()))});
    }

    // A turn's packets arrive on whichever lanes the switch before gives them, from a host or after another turn.
    void add_turns() {
        const auto lane_after = [&](const Turn& turn) {
            return lanes_.lane(topology_, turn.at, turn.input, turn.output, turn.sl);
        };
        absl::flat_hash_map<std::pair<std::size_t, Sl>, LaneMask> sent_on;
        for (const Turn& turn : turns_)
            sent_on[{wiring_.slot({turn.at, turn.output}), turn.sl}] |= mask_of(lane_after(turn));
        for (const Turn& turn : turns_) {
            const SwitchPort in{turn.at, turn.input}, out{turn.at, turn.output};
            const SwitchPort sender = wiring_.cable(in).far;
            if (!sender || !wiring_.cable(out).far) continue;
            if (!is_live(out, lane_after(turn))) {
                found_.dead_lanes.add({1, out, Lid{}});
                continue;
            }
            for_each_lane(first_lanes(sender, turn.sl) | sent_on[{wiring_.slot(sender), turn.sl}], [&](Vl lane) {
                if (is_live(sender, lane)) add_dependency({in, lane}, turn.output, lane_after(turn));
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
        report("E4106", found_.dead_lanes, "hop is on a lane that its cable lacks",
               "hops are on lanes that their cables lack", [&](const Faults& first) {
                   return fmt::format("{} has {}", name(first.at), counted(wiring_.cable(first.at).lanes, "lane"));
               });

        verdict_.lost_routes = found_.dropped.count + found_.looping.count;
        verdict_.lost_host_pairs = found_.lost_host_pairs;
        verdict_.looping_routes = found_.looping.count;
        verdict_.held_out_entries = found_.held_out.count;
        verdict_.stray_entries = found_.stray.count;
        verdict_.dead_lane_hops = found_.dead_lanes.count;
        verdict_.lanes = std::max(1, std::popcount(found_.lanes));
        verdict_.pieces = wiring_.piece_count();
    }

    // A host's LID if there is one.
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
            verdict_.credit_loop.push_back({ring[hop], one_lane_ ? Vl{lanes_.first} : cycle[hop].lane,
                                            lid_taking(ring[hop], ring[(hop + 1) % ring.size()])});
        verdict_.faults.push_back(
            {"E4107", fmt::format("a credit loop of {} can deadlock: {}.", counted(ring.size(), "hop"), chain(ring))});
    }

    const Topology& topology_;
    const Routes& routes_;
    const Lanes& lanes_;
    Scope scope_;
    Wiring wiring_;
    bool one_lane_;
    unsigned lane_limit_;
    Dependencies dependencies_;
    std::vector<Turn> turns_;
    std::vector<MaskByLevel> first_lanes_;  // by slot; empty if SL n is lane n everywhere
    Findings found_;
    Verdict verdict_;
};

}  // namespace

Verdict examine(const Topology& topology, const Routes& routes, Scope scope, std::span<const Turn> extra_turns) {
    return Examiner(topology, routes, scope, extra_turns).run();
}

}  // namespace weft
