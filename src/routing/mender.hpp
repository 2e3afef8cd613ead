#pragma once

#include <cstdint>
#include <functional>
#include <queue>
#include <span>
#include <vector>

#include "routing/fabric_turns.hpp"
#include "routing/switch_graph.hpp"

namespace weft {

// By switch and port: how many host LIDs leave by it. A switch's row is counted when it is first needed.
using PortLoads = Indexed<SwitchId, std::vector<std::uint32_t>>;

// Counts every row now, so that no repair has to.
PortLoads count_port_loads(const SwitchGraph& graph, const ForwardingTables& tables);

struct TableEntry {
    SwitchId at;
    Lid lid;
    PortNum port;
};

// Gives new routes to the switches that have lost theirs, LID by LID, by turns that close no credit loop. It cannot
// fail, given that `turns` holds those of the tables and of the first backbone, which must be whole.
class Mender {
public:
    Mender(const SwitchGraph& graph, FabricTurns& turns, Routes& routes, PortLoads& loads);

    // Notes the holes in a switch's table, and the entries that leave by no channel, by one of the `stale` ports, or
    // for a LID that is out of reach.
    void inspect(SwitchId at, std::span<const PortNum> stale = {});
    // The same for one LID's entries in all tables.
    void inspect(Lid lid);
    // Reroutes what was noted and whatever leads to it.
    void mend();

    // Called with the old entry before each change.
    std::function<void(const TableEntry&)> on_change;
    // If set: these routes before the fault, with `turns`. A switch that finds a way as short as its former one then
    // takes that at once, and whatever leads to it is never looked at.
    const Routes* former_routes = nullptr;
    // The entries that had to be rerouted, holes aside.
    [[nodiscard]] std::size_t broken() const { return broken_; }

private:
    // Which turns a switch may take.
    enum class Daring : std::uint8_t { known, along_backbone, any };

    // A switch's route to the LID in hand.
    struct State {
        Lid lid;  // anything else makes the rest void
        PortNum port;
        bool lost = false;
        bool touched = false;
        std::uint16_t hops = 0;     // 0: not counted yet
        std::uint64_t offered = 0;  // a bit for each length that waits in `offers_`
    };
    struct FormerRoute {
        unsigned hops = 0;  // 0 if it is not known
        SwitchId third;     // counting the one that it starts from
    };
    struct Offer {
        unsigned hops;
        SwitchId at;
        auto operator<=>(const Offer&) const = default;
    };

    void mend(Lid lid, std::span<const std::pair<Lid, SwitchId>> faults);
    State& state(SwitchId at);
    void cut_off(SwitchId at);
    void for_each_sender(SwitchId to, auto visit);
    void lose_senders(std::vector<SwitchId> open, bool may_sidestep);
    [[nodiscard]] FormerRoute former_route(SwitchId from) const;
    bool sidestep(SwitchId at);
    bool settle_with_senders(SwitchId at, SwitchId rejoin_at = {});
    bool list_candidates(SwitchId at, unsigned longest, Daring daring, bool in_haste = false);
    const Channel& take_best_candidate();
    void settle(SwitchId at, const Channel& channel);
    [[nodiscard]] bool carries_jobs(SwitchId at) const { return graph_.host_count(at) > 0 && is_host_[lid_] != 0; }
    unsigned hops(SwitchId at);
    void offer(SwitchId at, unsigned length);
    void offer_neighbours(SwitchId at);
    void take_offers();
    bool attach(SwitchId at, unsigned longest, Daring daring);
    bool attach_any(Daring daring);
    void follow_backbone(SwitchId from);
    void commit();

    // Lost, although cables lead to the target.
    [[nodiscard]] bool is_stranded(SwitchId at) const {
        return states_[at].lost && piece_of_[at] == piece_of_lid_[lid_];
    }
    [[nodiscard]] ChannelId turn_channel(const Channel& channel) const {
        return turns_.channel_at(channel.from, channel.port);
    }
    ChannelId onward(SwitchId at) { return at == target_.id ? ChannelId{} : turns_.channel_at(at, state(at).port); }
    std::vector<std::uint32_t>& loads(SwitchId at);

    const SwitchGraph& graph_;
    FabricTurns& turns_;
    Routes& routes_;
    PortLoads& loads_;

    Indexed<SwitchId, std::uint32_t> piece_of_;
    Indexed<Lid, SwitchPort> places_;
    Indexed<Lid, std::uint32_t> piece_of_lid_;
    Indexed<Lid, std::uint8_t> is_host_;
    std::vector<std::pair<Lid, SwitchId>> faults_;
    std::size_t broken_ = 0;

    Lid lid_;
    SwitchPort target_;
    Indexed<SwitchId, State> states_;
    std::vector<SwitchId> touched_;
    std::vector<TurnGraph::Turn> needed_;
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers_;
    std::vector<std::pair<std::tuple<bool, unsigned, bool, float>, ChannelId>> candidates_;
};

}  // namespace weft
