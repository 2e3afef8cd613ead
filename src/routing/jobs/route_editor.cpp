#include "routing/jobs/route_editor.hpp"

#include <algorithm>
#include <array>

namespace weft {

void list_missing_turns(const Topology& topology, const FabricTurns& turns, std::span<const Lfts* const> versions,
                        Lid lid, SwitchPort exit, std::vector<TurnGraph::Turn>& missing) {
    const ChannelId hop = turns.channel_at(exit.id, exit.port);
    if (!hop) return;
    const auto need = [&](ChannelId from, ChannelId to) {
        if (from && to && !turns.graph().has(from, to)) missing.push_back({from, to});
    };
    const SwitchId next = turns.far_end(hop).id;
    for (const Lfts* tables : versions) need(hop, turns.channel_at(next, (*tables)[next][lid]));

    for (const PortNum port : topology.node_of(exit.id).external_ports()) {
        const ChannelId back = turns.channel_at(exit.id, port);
        if (!back) continue;
        const SwitchPort sender = turns.far_end(back);
        const ChannelId arriving = turns.channel_at(sender.id, sender.port);
        // The graph is asked first, since it is much the quicker to read.
        if (!turns.graph().has(arriving, hop) &&
            std::ranges::any_of(versions, [&](const Lfts* tables) { return (*tables)[sender.id][lid] == sender.port; }))
            missing.push_back({arriving, hop});
    }
}

RouteEditor::RouteEditor(const SwitchGraph& graph, const Routes& base, const Routes& standing, const Lfts& installed)
    : graph_(graph),
      base_(base),
      standing_(standing),
      installed_(installed),
      tables_(standing.tables),
      turns_(std::make_shared<FabricTurns>(*standing.turns)) {
    turns_->follow(graph.topology());
}

bool RouteEditor::admit(Lid lid, std::span<const ChannelId> path) {
    const std::array<const Lfts*, 4> versions{&base_.tables, &standing_.tables, &installed_, &tables_};
    missing_.clear();
    for (std::size_t step = 0; step < path.size(); ++step) {
        const Channel& channel = graph_[path[step]];
        if (hop(channel.from, lid) == path[step]) continue;
        list_missing_turns(graph_.topology(), *turns_, versions, lid, {channel.from, channel.port}, missing_);
        if (step + 1 < path.size())
            missing_.push_back({turns_->channel_of(channel), turns_->channel_of(graph_[path[step + 1]])});
    }
    return turns_->graph().try_add_all(missing_);
}

bool RouteEditor::try_route(Lid lid, std::span<const ChannelId> path) {
    if (!admit(lid, path)) return false;
    for (const ChannelId id : path) {
        const Channel& channel = graph_[id];
        if (hop(channel.from, lid) == id) continue;
        tables_[channel.from].amend(lid, channel.port);
        changed_blocks_.emplace(channel.from, Lft::block_of(lid));
    }
    return true;
}

void RouteEditor::withdraw_all_but(const Indexed<Lid, bool>& kept) {
    for (const SwitchId at : graph_.switches())
        for_each_difference(standing_.tables[at], base_.tables[at], [&](Lid lid) {
            if (kept.has(lid) && kept[lid]) return;
            tables_[at].amend(lid, base_.tables[at][lid]);
            changed_blocks_.emplace(at, Lft::block_of(lid));
        });
}

Routes RouteEditor::finish() {
    // Equal tables share their bytes again.
    for (const SwitchId at : graph_.switches())
        if (!tables_[at].shares_with(standing_.tables[at]) && tables_[at] == base_.tables[at])
            tables_[at] = base_.tables[at];
    Routes routes = base_;
    routes.tables = std::move(tables_);
    routes.turns = std::move(turns_);
    return routes;
}

}  // namespace weft
