#include "routing/mender.hpp"

#include <algorithm>
#include <array>

namespace weft {
namespace {

// Longer routes count as this long.
constexpr unsigned longest_offer = 63;

Indexed<Lid, std::uint8_t> host_lids(const SwitchGraph& graph) {
    Indexed<Lid, std::uint8_t> is_host(graph.topology().highest_lid().value() + 1);
    for (const Destination& destination : graph.destinations())
        for (const Lid lid : destination.lids()) is_host[lid] = destination.is_host ? 1 : 0;
    return is_host;
}

std::vector<std::uint32_t> count_row(const SwitchGraph& graph, const ForwardingTables& tables, SwitchId at,
                                     const Indexed<Lid, std::uint8_t>& is_host) {
    std::array<std::uint32_t, 256> counts{};
    const std::span<const PortNum> entries = tables[at].entries();
    for (const Lid lid : NumberRange<Lid>(0, std::min(entries.size(), is_host.size())))
        counts[entries[lid.value()].value()] += is_host[lid];
    return {counts.begin(), counts.begin() + graph.topology().node_of(at).ports.size()};
}

}  // namespace

PortLoads count_port_loads(const SwitchGraph& graph, const ForwardingTables& tables) {
    const auto is_host = host_lids(graph);
    PortLoads loads(graph.switch_slots());
    for (const SwitchId at : graph.switches()) loads[at] = count_row(graph, tables, at, is_host);
    return loads;
}

Mender::Mender(const SwitchGraph& graph, FabricTurns& turns, Routes& routes, PortLoads& loads)
    : graph_(graph),
      turns_(turns),
      routes_(routes),
      loads_(loads),
      piece_of_(graph.switch_slots()),
      places_(graph.topology().highest_lid().value() + 1),
      piece_of_lid_(places_.size(), UINT32_MAX),
      is_host_(host_lids(graph)),
      states_(graph.switch_slots()) {
    loads_.resize(graph.switch_slots());
    for (std::uint32_t index = 0; const std::vector<SwitchId>& piece : graph.pieces()) {
        for (const SwitchId at : piece) piece_of_[at] = index;
        ++index;
    }
    for (const Destination& destination : graph.destinations())
        for (const Lid lid : destination.lids()) {
            places_[lid] = destination.at;
            piece_of_lid_[lid] = piece_of_[destination.at.id];
        }
}

std::vector<std::uint32_t>& Mender::loads(SwitchId at) {
    if (loads_[at].empty()) loads_[at] = count_row(graph_, routes_.tables, at, is_host_);
    return loads_[at];
}

void Mender::inspect(SwitchId at, std::span<const PortNum> stale) {
    std::array<bool, 256> usable{};
    for (const ChannelId channel : graph_.channels(at)) usable[graph_[channel].port.value()] = true;
    for (const PortNum port : stale) usable[port.value()] = false;

    routes_.tables[at].reserve(graph_.topology().highest_lid());
    const std::span<const PortNum> entries = routes_.tables[at].entries();
    const std::uint32_t piece = piece_of_[at];
    for (const Lid lid : places_.ids()) {
        const PortNum port = entries[lid.value()];
        const bool in_order = piece_of_lid_[lid] == piece ? usable[port.value()] : port == no_port;
        if (!in_order && places_[lid].id != at) faults_.emplace_back(lid, at);
    }
    for (const Destination& own : graph_.destinations(at))
        for (const Lid lid : own.lids())
            if (entries[lid.value()] != own.at.port) faults_.emplace_back(lid, at);
}

void Mender::mend() {
    // Hosts first, since they have most to gain from the turns that are still free.
    std::ranges::stable_sort(faults_, {}, [&](const auto& fault) {
        return (is_host_[fault.first] != 0 ? 0U : 1U << 16U) | fault.first.value();
    });
    for (auto first = faults_.begin(); first != faults_.end();) {
        const auto last = std::find_if(first, faults_.end(), [&](auto fault) { return fault.first != first->first; });
        mend(first->first, {first, last});
        first = last;
    }
    faults_.clear();
}

void Mender::mend(Lid lid, std::span<const std::pair<Lid, SwitchId>> faults) {
    lid_ = lid;
    target_ = places_[lid];
    for (const auto& [_, at] : faults) {
        if (at != target_.id) {
            lose(at);
        } else if (!state(at).touched) {
            states_[at] = {.lid = lid, .port = target_.port, .touched = true};
            touched_.push_back(at);
        }
    }
    broken_ += std::ranges::count_if(touched_, [&](SwitchId at) { return routes_.tables[at][lid] != no_port; });

    while (true) {
        for (const SwitchId at : touched_)
            if (is_stranded(at)) offer_neighbours(at);
        do {
            take_offers();
        } while (attach_any(Daring::along_backbone) || attach_any(Daring::any));
        const auto stranded = std::ranges::find_if(touched_, [&](SwitchId at) { return is_stranded(at); });
        if (stranded == touched_.end()) break;
        follow_backbone(*stranded);
    }
    commit();
}

Mender::State& Mender::state(SwitchId at) {
    State& known = states_[at];
    if (known.lid != lid_) known = {.lid = lid_, .port = routes_.tables[at][lid_]};
    return known;
}

// Takes the route from a switch and from all that forward to it.
void Mender::lose(SwitchId first) {
    if (state(first).lost) return;
    states_[first].lost = true;
    for (std::vector<SwitchId> open{first}; !open.empty();) {
        const SwitchId at = open.back();
        open.pop_back();
        states_[at].port = no_port;
        if (!std::exchange(states_[at].touched, true)) touched_.push_back(at);
        for (const ChannelId channel : graph_.channels(at)) {
            const Channel& inward = graph_[graph_[channel].reverse];
            State& sender = state(inward.from);
            if (sender.port == inward.port && inward.from != target_.id && !std::exchange(sender.lost, true))
                open.push_back(inward.from);
        }
    }
}

// The switches on the route from one that has a route, itself included.
unsigned Mender::hops(SwitchId at) {
    unsigned walked = 0;
    SwitchId known = at;
    for (; known != target_.id && state(known).hops == 0; ++walked) known = turns_.far_end(onward(known)).id;
    return state(at).hops = walked + (known == target_.id ? 1 : states_[known].hops);
}

void Mender::offer(SwitchId at, unsigned length) {
    length = std::min(length, longest_offer);
    const std::uint64_t bit = std::uint64_t{1} << length;
    if ((states_[at].offered & bit) != 0) return;
    states_[at].offered |= bit;
    offers_.push({length, at});
}

void Mender::offer_neighbours(SwitchId at) {
    for (const ChannelId channel : graph_.channels(at))
        if (const SwitchId next = graph_[channel].to; !state(next).lost) offer(at, hops(next));
}

// Shortest first. A switch without hosts keeps to known turns: it has no traffic that would justify using up new ones.
void Mender::take_offers() {
    while (!offers_.empty()) {
        const auto [length, at] = offers_.top();
        offers_.pop();
        states_[at].offered &= ~(std::uint64_t{1} << length);
        const bool carries_jobs = graph_.host_count(at) > 0 && is_host_[lid_] != 0;
        if (states_[at].lost) attach(at, length, carries_jobs ? Daring::any : Daring::known);
    }
}

bool Mender::attach_any(Daring daring) {
    return std::ranges::any_of(touched_,
                               [&](SwitchId at) { return is_stranded(at) && attach(at, longest_offer, daring); });
}

// Prefers a turn that needs no search, the shorter route, the port it had (which dirties no block), and the least load.
bool Mender::attach(SwitchId at, unsigned longest, Daring daring) {
    TurnGraph& turns = turns_.graph();
    const SpanningTree& backbone = routes_.backbones.front();
    const PortNum former = routes_.tables[at][lid_];
    candidates_.clear();
    for (const ChannelId id : graph_.channels(at)) {
        const Channel& channel = graph_[id];
        if (state(channel.to).lost || std::min(hops(channel.to), longest_offer) > longest) continue;
        const ChannelId from = turn_channel(channel), to = onward(channel.to);
        const bool known = !to || turns.has(from, to);
        const bool on_backbone = backbone[at] == channel.port || backbone[channel.to] == graph_[channel.reverse].port;
        if (!known && (daring == Daring::known || (daring == Daring::along_backbone && !on_backbone))) continue;
        const float load = static_cast<float>(loads(at)[channel.port.value()] + 1) / channel.megabits;
        candidates_.push_back(
            {{!known && !turns.follows_order(from, to), hops(channel.to), channel.port != former, load}, id});
    }
    while (!candidates_.empty()) {
        const auto best = std::ranges::min_element(candidates_);
        const Channel& channel = graph_[best->second];
        candidates_.erase(best);
        if (const ChannelId to = onward(channel.to); to && !turns.try_add(turn_channel(channel), to)) continue;
        states_[at].port = channel.port;
        states_[at].lost = false;
        states_[at].hops = hops(channel.to) + 1;
        for (const ChannelId outward : graph_.channels(at))
            if (state(graph_[outward].to).lost) offer(graph_[outward].to, states_[at].hops);
        return true;
    }
    return false;
}

// The last resort, which always works: every switch on the backbone's path to the target is made to follow it. Routes
// that joined that path by a turn which is now unsafe are lost. Each call pins more switches for good, so this ends.
void Mender::follow_backbone(SwitchId from) {
    const SpanningTree& backbone = routes_.backbones.front();
    Indexed<SwitchId, ChannelId> descents(graph_.switch_slots());
    for (ChannelId up = graph_.channel_at(target_.id, backbone[target_.id]); up;
         up = graph_.channel_at(graph_[up].to, backbone[graph_[up].to]))
        descents[graph_[up].to] = graph_[up].reverse;

    std::vector<SwitchId> path;
    for (SwitchId at = from; at != target_.id;) {
        const Channel& step = graph_[descents[at] ? descents[at] : graph_.channel_at(at, backbone[at])];
        if (!state(at).touched) touched_.push_back(at);
        states_[at] = {.lid = lid_, .port = step.port, .touched = true};
        path.push_back(at);
        at = step.to;
    }
    for (const SwitchId at : path) {
        for (const ChannelId channel : graph_.channels(at)) {
            const Channel& inward = graph_[graph_[channel].reverse];
            if (inward.from != target_.id && state(inward.from).port == inward.port &&
                !turns_.graph().try_add(turn_channel(inward), onward(at)))
                lose(inward.from);
        }
    }
    for (State& each : states_) each.hops = 0;
}

void Mender::commit() {
    for (const SwitchId at : touched_) {
        const PortNum former = routes_.tables[at][lid_], port = states_[at].port;
        if (port == former) continue;
        if (on_change) on_change({at, lid_, former});
        if (is_host_[lid_] != 0) {
            std::vector<std::uint32_t>& row = loads(at);
            if (former.value() < row.size() && row[former.value()] > 0) --row[former.value()];
            if (port != no_port) ++row[port.value()];
        }
        routes_.tables[at].set(lid_, port);
    }
    touched_.clear();
}

}  // namespace weft
