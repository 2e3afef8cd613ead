#include "routing/transition/temporary_detours.hpp"

#include <algorithm>
#include <map>

namespace weft {
namespace {

class DetourFinder {
public:
    DetourFinder(const Topology& topology, Lfts tables, FabricTurns present, FabricTurns wanted)
        : graph_(topology), tables_(std::move(tables)), present_(std::move(present)), wanted_(std::move(wanted)) {}

    Lfts run() && {
        // Find the turns that only the present tables take. Those that fit beside the wanted turns may stay, the most
        // used first. Routes must leave the rest.
        std::map<std::pair<ChannelId, ChannelId>, std::vector<Lid>> users;
        for (const Lid lid : NumberRange<Lid>(1, graph_.topology().highest_lid().value() + 1))
            for (const SwitchId at : graph_.switches()) {
                const ChannelId first = hop(at, lid), second = first ? hop(beyond(first), lid) : ChannelId{};
                if (second && !wanted_.graph().has(first, second)) users[{first, second}].push_back(lid);
            }
        std::vector<std::pair<std::pair<ChannelId, ChannelId>, std::vector<Lid>>> turns(users.begin(), users.end());
        std::ranges::stable_sort(turns, std::greater{}, [](const auto& turn) { return turn.second.size(); });
        std::erase_if(turns,
                      [&](const auto& turn) { return wanted_.graph().try_add(turn.first.first, turn.first.second); });

        for (const auto& [turn, lids] : turns)
            for (const Lid lid : lids) leave(turn.first, turn.second, lid);
        return std::move(tables_);
    }

private:
    [[nodiscard]] ChannelId hop(SwitchId at, Lid lid) const { return present_.channel_at(at, tables_[at][lid]); }
    [[nodiscard]] SwitchId beyond(ChannelId channel) const { return present_.far_end(channel).id; }

    // Takes one LID's route off a turn, at the switch before it or else at the switch that makes it.
    void leave(ChannelId first, ChannelId second, Lid lid) {
        const SwitchPort corner = present_.far_end(first);
        const SwitchId before = beyond(present_.channel_at(corner.id, corner.port));
        if (hop(before, lid) == first && hop(corner.id, lid) == second && !redirect(before, lid))
            redirect(corner.id, lid);
    }

    // Gives an entry another port, whose turns fit both graphs. A forwarding loop needs no test of its own: it would be
    // a cycle of turns.
    bool redirect(SwitchId at, Lid lid) {
        for (const ChannelId id : graph_.channels(at)) {
            const Channel& channel = graph_[id];
            if (channel.port == tables_[at][lid] || tables_[channel.to][lid] == no_port) continue;
            const ChannelId out = present_.channel_at(at, channel.port);
            std::vector<TurnGraph::Turn> turns;
            if (const ChannelId onward = hop(channel.to, lid)) turns.push_back({out, onward});
            for (const ChannelId back : graph_.channels(at))
                if (const ChannelId inward = hop(graph_[back].to, lid); inward && beyond(inward) == at)
                    turns.push_back({inward, out});
            if (!add_to_both(turns)) continue;
            tables_[at].set(lid, channel.port);
            return true;
        }
        return false;
    }

    bool add_to_both(std::span<const TurnGraph::Turn> turns) {
        return wanted_.graph().in_trial(
            [&] { return wanted_.graph().try_add_all(turns) && present_.graph().try_add_all(turns); });
    }

    SwitchGraph graph_;
    Lfts tables_;
    FabricTurns present_, wanted_;
};

}  // namespace

Lfts with_temporary_detours(const Topology& topology, const Lfts& present, FabricTurns present_turns,
                            FabricTurns wanted_turns) {
    return DetourFinder(topology, present, std::move(present_turns), std::move(wanted_turns)).run();
}

}  // namespace weft
