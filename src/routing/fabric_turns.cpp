#include "routing/fabric_turns.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "base/cancellation.hpp"
#include "routing/port_runs.hpp"

namespace weft {

void FabricTurns::make_room_for_new_switches(const Topology& topology) {
    std::vector<ChannelId> reverses;
    for (const SwitchPort far : far_ends_) reverses.push_back(far ? channel_at(far.id, far.port) : ChannelId{});
    for (const SwitchId at : NumberRange<SwitchId>(switches().size(), topology.switches().size()))
        first_channels_.push_back(first_channels_.back() + topology.node_of(at).ports.size());
    reverses.resize(first_channels_.back());

    TurnGraph larger(first_channels_, reverses);
    for (const ChannelId from : far_ends_.ids())
        graph_.for_each_after(from, [&](ChannelId to) { larger.add_unchecked(from, to); });
    static_cast<void>(larger.sort());  // the same turns have no new cycle
    graph_ = std::move(larger);
    far_ends_.resize(first_channels_.back());
}

void FabricTurns::follow(const Topology& topology) {
    if (topology.switches().size() > switches().size()) make_room_for_new_switches(topology);
    const SwitchVersions before = std::exchange(versions_, SwitchVersions(topology));
    for (const SwitchId at : switches()) {
        if (versions_.same(at, before)) continue;
        for (const PortNum port : ports(at)) {
            const ChannelId channel{first_channels_[at.value()] + port.value()};
            const SwitchPort far = topology.far_switch({at, port});
            if (far == far_ends_[channel]) continue;
            far_ends_[channel] = far;
            if (far)
                graph_.connect(channel, ChannelId{first_channels_[far.id.value()] + far.port.value()});
            else
                graph_.isolate(channel);
        }
    }
}

std::vector<TurnGraph::Turn> FabricTurns::turns_from(SwitchId at, const Lfts& tables) const {
    const std::size_t blocks = tables[at].block_count();
    std::vector<std::vector<PortNum>> spares(ports(at).size() + 1);
    const std::span<const PortNum> here = tables[at].view(0, blocks, spares.back());
    // By port: the next switch's LFT. Where there is none, this switch's own stands in, and the result is not read.
    std::array<const PortNum*, 256> next_tables{};
    next_tables.fill(here.data());
    for (const PortNum port : ports(at))
        if (const ChannelId channel = channel_at(at, port); channel && tables.has(far_ends_[channel].id))
            next_tables[port.value()] = tables[far_ends_[channel].id].view(0, blocks, spares[port.value()]).data();

    // Whether some LID takes a turn: by its port here, then its port at the next switch.
    std::vector<std::array<bool, 256>> taken(256);
    std::array<bool, 256>* const rows = taken.data();
    for (std::size_t first = 0; first < here.size(); first += run_length) {
        if (is_run(&here[first]) && is_run(next_tables[here[first].value()] + first)) {
            rows[here[first].value()][next_tables[here[first].value()][first].value()] = true;
            continue;
        }
#pragma GCC unroll 8
        for (std::size_t offset = 0; offset < run_length; ++offset) {
            const std::size_t lid = first + offset, port = here[lid].value();
            rows[port][next_tables[port][lid].value()] = true;
        }
    }

    std::vector<TurnGraph::Turn> turns;
    for (const PortNum port : ports(at)) {
        const ChannelId from = channel_at(at, port);
        if (!from || !tables.has(far_ends_[from].id)) continue;
        const SwitchId next = far_ends_[from].id;
        for (const PortNum onward : ports(next))
            if (taken[port.value()][onward.value()] && channel_at(next, onward))
                turns.push_back({from, channel_at(next, onward)});
    }
    return turns;
}

bool FabricTurns::load(const Lfts& tables, std::span<const SpanningTree> backbones, const std::stop_token& stop) {
    std::mutex adding;
    tbb::parallel_for(std::size_t{0}, std::min(switches().size(), tables.size()), [&](std::size_t at) {
        if (stop.stop_requested()) return;
        const std::vector<TurnGraph::Turn> turns = turns_from(SwitchId{at}, tables);
        const std::scoped_lock lock(adding);
        for (const auto [from, to] : turns) graph_.add_unchecked(from, to);
    });
    throw_if_stopped(stop);
    for (const SpanningTree& backbone : backbones) add_unchecked(backbone);
    return graph_.sort();
}

void FabricTurns::add_unchecked(const SpanningTree& backbone) {
    Indexed<SwitchId, std::vector<ChannelId>> branches(switches().size());
    for (const SwitchId at : backbone.ids()) {
        const ChannelId up = channel_at(at, backbone[at]);
        if (!up) continue;
        branches[at].push_back(up);
        branches[far_ends_[up].id].push_back(channel_at(far_ends_[up].id, far_ends_[up].port));
    }
    for (const std::vector<ChannelId>& leaving : branches)
        for (const ChannelId back : leaving)
            for (const ChannelId onward : leaving)
                if (back != onward) graph_.add_unchecked(channel_at(far_ends_[back].id, far_ends_[back].port), onward);
}

}  // namespace weft
