// Finds new routes on one VL for the LFT entries that are broken or missing, and leaves all others alone.
//
// It takes one LID at a time. A switch whose entry is unusable is "lost", and so is each switch that forwards to a lost
// one. Lost switches are then attached again to neighbours that have a route, shortest route first, by turns that close
// no credit loop. If a switch has no such turn, it follows the first backbone: a spanning tree whose turns are always
// allowed.
#pragma once

#include <cstdint>
#include <functional>
#include <queue>
#include <span>
#include <stop_token>
#include <vector>

#include "routing/fabric_turns.hpp"
#include "routing/switch_graph.hpp"

namespace weft {

// By switch and port: how many hosts' LIDs leave by that port. A switch's row is counted when it is first needed.
using PortLoads = Indexed<SwitchId, std::vector<std::uint32_t>>;

// Counts every row now, so that no repair has to.
PortLoads count_port_loads(const SwitchGraph& graph, const Lfts& tables);
// Keeps a switch's row true when a host's LID changes its port there. Either port may be `no_port`.
inline void move_load(std::vector<std::uint32_t>& row, PortNum from, PortNum to) {
    if (from.value() < row.size() && row[from.value()] > 0) --row[from.value()];
    if (to.value() < row.size()) ++row[to.value()];
}

struct TableEntry {
    SwitchId at;
    Lid lid;
    PortNum port;
};

// It cannot fail, provided that the first backbone spans the fabric, and that `turns` holds its turns and those of the
// tables.
class Mender {
public:
    Mender(const SwitchGraph& graph, FabricTurns& turns, Routes& routes, PortLoads& loads);

    // Notes the faulty entries of one switch: those that are missing, that name a port without a usable cable or one of
    // the `stale` ports, or that are for a LID which cannot be reached.
    void inspect(SwitchId at, std::span<const PortNum> stale = {});
    // The same for every switch, in parallel.
    void inspect_all();
    // The same for one LID's entries in all tables.
    void inspect(Lid lid);
    // Gives new routes to the entries that were noted, and to those whose route led through them.
    void mend(const std::stop_token& stop = {});

    // Called with the old entry before each change.
    std::function<void(const TableEntry&)> on_change;
    // Optional: the routes before the fault, with their `turns`. A switch that finds a route as short as its former one
    // then takes it at once, and the switches that forward to it need not be looked at.
    const Routes* former_routes = nullptr;
    // How many entries had to be rerouted, not counting those that were missing.
    [[nodiscard]] std::size_t broken() const { return broken_; }

private:
    // Which turns a switch may take: only those already in the graph, also new ones onto the backbone, or any safe one.
    // Each new turn forbids others later, so they are not spent lightly.
    enum class TurnScope : std::uint8_t { known, along_backbone, any };

    // A switch's route to the LID that is being mended.
    struct State {
        Lid lid;  // if this is another LID, the other fields are out of date
        PortNum port;
        bool lost = false;
        bool touched = false;
        std::uint16_t hops = 0;     // 0: not counted yet
        std::uint64_t offered = 0;  // a bit for each route length with which it is queued in `offers_`
    };
    struct FormerRoute {
        unsigned hops = 0;  // 0 if it is not known
        SwitchId third;     // the third switch of the route, where the first is the one that it starts from
    };
    // A lost switch, queued to try the neighbours whose routes have at most this length.
    struct Offer {
        unsigned hops;
        SwitchId at;
        auto operator<=>(const Offer&) const = default;
    };

    using Faults = std::vector<std::pair<Lid, SwitchId>>;

    void find_faults(SwitchId at, std::span<const PortNum> stale, Faults& faults) const;
    void mend(Lid lid, std::span<const std::pair<Lid, SwitchId>> faults);
    State& state(SwitchId at);
    void cut_off(SwitchId at);
    void for_each_sender(SwitchId to, auto visit);
    void cut_off_senders(std::vector<SwitchId> open, bool may_reroute_locally);
    [[nodiscard]] FormerRoute former_route(SwitchId from) const;
    bool reroute_locally(SwitchId at);
    bool settle_with_senders(SwitchId at, SwitchId rejoin_at = {});
    bool list_candidates(SwitchId at, unsigned longest, TurnScope turn_scope, bool skip_loaded = false);
    const Channel& take_best_candidate();
    void settle(SwitchId at, const Channel& channel);
    [[nodiscard]] bool carries_host_traffic(SwitchId at) const {
        return graph_.host_count(at) > 0 && is_host_[lid_] != 0;
    }
    unsigned hops(SwitchId at);
    void offer(SwitchId at, unsigned length);
    void offer_neighbours(SwitchId at);
    void take_offers();
    bool attach(SwitchId at, unsigned longest, TurnScope turn_scope);
    bool attach_any(TurnScope turn_scope);
    void follow_backbone(SwitchId from);
    void commit();

    // Lost, although cables lead to the target.
    [[nodiscard]] bool is_stranded(SwitchId at) const {
        return states_[at].lost && piece_of_[at] == piece_of_lid_[lid_];
    }
    ChannelId onward(SwitchId at) { return at == target_.id ? ChannelId{} : turns_.channel_at(at, state(at).port); }
    std::vector<std::uint32_t>& loads(SwitchId at);

    const SwitchGraph& graph_;
    FabricTurns& turns_;
    Routes& routes_;
    PortLoads& loads_;

    PerSwitch<std::uint32_t> piece_of_{graph_};
    Indexed<Lid, SwitchPort> places_;
    Indexed<Lid, std::uint32_t> piece_of_lid_;
    std::vector<std::uint32_t> piece_of_block_;  // if all LIDs of an LFT block are in one
    Indexed<Lid, std::uint8_t> is_host_;
    Faults faults_;
    std::size_t broken_ = 0;

    Lid lid_;
    SwitchPort target_;
    PerSwitch<State> states_{graph_};
    std::vector<SwitchId> touched_;
    std::vector<TurnGraph::Turn> needed_;
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers_;
    std::vector<std::pair<std::tuple<bool, unsigned, bool, float>, ChannelId>> candidates_;
};

}  // namespace weft
