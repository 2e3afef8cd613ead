#include "routing/repair/mender.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "base/cancellation.hpp"
#include "routing/multicast/backbones.hpp"
#include "routing/port_runs.hpp"

namespace weft {
namespace {

// Longer routes count as this long.
constexpr unsigned longest_offer = 63;
constexpr unsigned no_route = UINT16_MAX;
constexpr std::size_t block_size = Lft::block_size;

Indexed<Lid, std::uint8_t> host_lids(const SwitchGraph& graph) {
    // Rounded up to whole LFT blocks, which count_row() reads.
    Indexed<Lid, std::uint8_t> is_host((Lft::block_of(graph.topology().highest_lid()) + 1) * block_size);
    for (const Destination& destination : graph.destinations())
        for (const Lid lid : destination.lids()) is_host[lid] = destination.is_host ? 1 : 0;
    return is_host;
}

std::vector<std::uint32_t> count_row(const SwitchGraph& graph, const Lfts& tables, SwitchId at,
                                     const Indexed<Lid, std::uint8_t>& is_host) {
    std::array<std::uint32_t, 256> counts{};
    std::vector<PortNum> spare;
    const std::span<const PortNum> ports = tables[at].view(0, is_host.size() / block_size, spare);
    const std::uint8_t* const hosts = is_host.data();
    for (std::size_t first = 0; first < ports.size(); first += run_length) {
        if (is_run(&ports[first])) {
            counts[ports[first].value()] += std::accumulate(hosts + first, hosts + first + run_length, std::uint8_t{0});
            continue;
        }
#pragma GCC unroll 8
        for (std::size_t offset = 0; offset < run_length; ++offset)
            counts[ports[first + offset].value()] += hosts[first + offset];
    }
    return {counts.begin(), counts.begin() + graph.topology().node_of(at).ports.size()};
}

}  // namespace

PortLoads count_port_loads(const SwitchGraph& graph, const Lfts& tables) {
    const auto is_host = host_lids(graph);
    PortLoads loads(graph.switch_slots());
    tbb::parallel_for(std::size_t{0}, graph.switches().size(), [&](std::size_t index) {
        loads[graph.switches()[index]] = count_row(graph, tables, graph.switches()[index], is_host);
    });
    return loads;
}

Mender::Mender(const SwitchGraph& graph, FabricTurns& turns, Routes& routes, PortLoads& loads)
    : graph_(graph),
      turns_(turns),
      routes_(routes),
      loads_(loads),
      places_(graph.topology().highest_lid().value() + 1),
      piece_of_lid_(places_.size(), UINT32_MAX),
      is_host_(host_lids(graph)) {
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
    for (const Lid lid : piece_of_lid_.ids())
        if (lid.value() % block_size == 0)
            piece_of_block_.push_back(piece_of_lid_[lid]);
        else if (piece_of_lid_[lid] != piece_of_block_.back())
            piece_of_block_.back() = UINT32_MAX;
}

std::vector<std::uint32_t>& Mender::loads(SwitchId at) {
    if (loads_[at].empty()) loads_[at] = count_row(graph_, routes_.tables, at, is_host_);
    return loads_[at];
}

void Mender::inspect(SwitchId at, std::span<const PortNum> stale) {
    routes_.tables[at].reserve(graph_.topology().highest_lid());
    find_faults(at, stale, faults_);
}

void Mender::inspect_all() {
    const std::span<const SwitchId> switches = graph_.switches();
    for (const SwitchId at : switches) routes_.tables[at].reserve(graph_.topology().highest_lid());
    std::vector<Faults> found(switches.size());
    tbb::parallel_for(std::size_t{0}, switches.size(),
                      [&](std::size_t index) { find_faults(switches[index], {}, found[index]); });
    for (Faults& faults : found) std::ranges::copy(std::exchange(faults, {}), std::back_inserter(faults_));
}

void Mender::find_faults(SwitchId at, std::span<const PortNum> stale, Faults& faults) const {
    std::array<bool, 256> usable{};
    for (const ChannelId channel : graph_.channels(at)) usable[graph_[channel].port.value()] = true;
    for (const PortNum port : stale) usable[port.value()] = false;
    const auto are_usable = [&](std::span<const PortNum, block_size> ports) {
        bool all = true;
#pragma GCC unroll 16
        for (const PortNum port : ports) all &= usable[port.value()];
        return all;
    };

    const Lft& table = routes_.tables[at];
    const std::uint32_t piece = piece_of_[at];
    for (std::size_t first = 0; first < places_.size(); first += block_size) {
        const auto block = table.view(first / block_size);
        if (piece_of_block_[first / block_size] == piece && are_usable(block)) continue;
        for (const Lid lid : NumberRange<Lid>(first, std::min(first + block_size, places_.size()))) {
            const PortNum port = block[lid.value() - first];
            const bool in_order = piece_of_lid_[lid] == piece ? usable[port.value()] : port == no_port;
            if (!in_order && places_[lid].id != at) faults.emplace_back(lid, at);
        }
    }
    for (const Destination& own : graph_.destinations(at))
        for (const Lid lid : own.lids())
            if (table[lid] != own.at.port) faults.emplace_back(lid, at);
}

void Mender::inspect(Lid lid) {
    for (const SwitchId at : graph_.switches()) {
        routes_.tables[at].reserve(graph_.topology().highest_lid());
        const PortNum port = routes_.tables[at][lid];
        const bool in_order = places_[lid].id == at                 ? port == places_[lid].port
                              : piece_of_lid_[lid] == piece_of_[at] ? bool(graph_.channel_at(at, port))
                                                                    : port == no_port;
        if (!in_order) faults_.emplace_back(lid, at);
    }
}

void Mender::mend(const std::stop_token& stop) {
    // Hosts first, since they have most to gain from the turns that are still free.
    std::ranges::stable_sort(faults_, {}, [&](const auto& fault) {
        return (is_host_[fault.first] != 0 ? 0U : 1U << 16U) | fault.first.value();
    });
    for (auto first = faults_.begin(); first != faults_.end();) {
        throw_if_stopped(stop);
        const auto last = std::find_if(first, faults_.end(), [&](auto fault) { return fault.first != first->first; });
        mend(first->first, {first, last});
        first = last;
    }
    faults_.clear();
}

void Mender::mend(Lid lid, std::span<const std::pair<Lid, SwitchId>> faults) {
    lid_ = lid;
    target_ = places_[lid];
    std::vector<SwitchId> at_fault;
    for (const auto& [_, at] : faults) {
        if (state(at).touched) continue;
        if (at != target_.id) {
            cut_off(at);
            at_fault.push_back(at);
        } else {
            states_[at] = {.lid = lid, .port = target_.port, .touched = true};
            touched_.push_back(at);
        }
    }
    cut_off_senders(std::move(at_fault), former_routes != nullptr);
    broken_ += std::ranges::count_if(touched_, [&](SwitchId at) { return routes_.tables[at][lid] != no_port; });

    while (true) {
        for (const SwitchId at : touched_)
            if (is_stranded(at)) offer_neighbours(at);
        do {
            take_offers();
        } while (attach_any(TurnScope::along_backbone) || attach_any(TurnScope::any));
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

void Mender::cut_off(SwitchId at) {
    State& lost = state(at);
    lost.lost = true;
    lost.port = no_port;
    if (!std::exchange(lost.touched, true)) touched_.push_back(at);
}

// Calls `visit` with each channel by which a neighbour forwards to the switch.
void Mender::for_each_sender(SwitchId to, auto visit) {
    for (const ChannelId channel : graph_.channels(to)) {
        const Channel& inward = graph_[graph_[channel].reverse];
        if (inward.from != target_.id && state(inward.from).port == inward.port) visit(inward);
    }
}

// `open` are lost switches. Marks as lost all that forward to them, directly or not. With `may_reroute_locally`, that
// stops at each switch which finds an equally short route by itself.
void Mender::cut_off_senders(std::vector<SwitchId> open, bool may_reroute_locally) {
    for (std::size_t next = 0; next < open.size(); ++next) {
        const SwitchId at = open[next];
        if (may_reroute_locally && is_stranded(at) && reroute_locally(at)) continue;
        for_each_sender(at, [&](const Channel& inward) {
            cut_off(inward.from);
            open.push_back(inward.from);
        });
    }
}

Mender::FormerRoute Mender::former_route(SwitchId from) const {
    const auto& [tables, turns] = std::tie(former_routes->tables, *former_routes->turns);
    FormerRoute route;
    for (SwitchId at = from; ++route.hops < longest_offer;) {
        if (route.hops == 3) route.third = at;
        if (at == target_.id) return route;
        const ChannelId hop =
            tables.has(at) && tables[at][lid_] != no_port ? turns.channel_at(at, tables[at][lid_]) : ChannelId{};
        if (!hop) break;
        at = turns.far_end(hop).id;
    }
    return {};
}

// Gives a switch a route that is no longer than its former one, and that all the switches which forward to it can
// follow. Only traffic between hosts may take new turns. The exception is a route to a switch's LID from a switch
// without hosts: it may bypass one switch and rejoin its former path right after.
bool Mender::reroute_locally(SwitchId at) {
    const FormerRoute former = former_route(at);
    if (former.hops == 0) return false;
    const TurnScope turn_scope = carries_host_traffic(at) ? TurnScope::any : TurnScope::known;
    for (const bool skip_loaded : {true, false}) {
        const bool listed_all = list_candidates(at, former.hops - 1, turn_scope, skip_loaded);
        if (settle_with_senders(at)) return true;
        if (listed_all) break;
    }
    if (!former.third || is_host_[lid_] != 0 || graph_.host_count(at) > 0) return false;
    list_candidates(at, former.hops - 1, TurnScope::any);
    return settle_with_senders(at, former.third);
}

// Takes the best candidate that the switches which forward to `at` can follow. With `rejoin_at`, the candidate's next
// switch must forward to that one.
bool Mender::settle_with_senders(SwitchId at, SwitchId rejoin_at) {
    while (!candidates_.empty()) {
        const Channel& channel = take_best_candidate();
        const ChannelId hop = turns_.channel_of(channel), next = onward(channel.to);
        if (rejoin_at && (!next || turns_.far_end(next).id != rejoin_at)) continue;
        needed_.clear();
        if (next) needed_.push_back({hop, next});
        bool allowed = true;
        for_each_sender(at, [&](const Channel& inward) {
            if (turns_.graph().has(turns_.channel_of(inward), hop)) return;
            needed_.push_back({turns_.channel_of(inward), hop});
            allowed = allowed && (rejoin_at || carries_host_traffic(inward.from));
        });
        if (!allowed || !turns_.graph().try_add_all(needed_)) continue;
        settle(at, channel);
        return true;
    }
    return false;
}

// How many switches the route from this one has, itself included; `no_route` if it leads to a lost switch.
unsigned Mender::hops(SwitchId at) {
    if (at == target_.id) return 1;
    State& here = state(at);
    if (here.lost) return no_route;
    if (here.hops != 0) return here.hops;
    const ChannelId hop = turns_.channel_at(at, here.port);
    const unsigned beyond = hop ? hops(turns_.far_end(hop).id) : no_route;
    return beyond == no_route ? no_route : here.hops = beyond + 1;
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

// Attaches lost switches, shortest route first. A switch without hosts keeps to known turns: it has no traffic that
// would justify using up new ones.
void Mender::take_offers() {
    while (!offers_.empty()) {
        const auto [length, at] = offers_.top();
        offers_.pop();
        states_[at].offered &= ~(std::uint64_t{1} << length);
        if (states_[at].lost) attach(at, length, carries_host_traffic(at) ? TurnScope::any : TurnScope::known);
    }
}

bool Mender::attach_any(TurnScope turn_scope) {
    return std::ranges::any_of(touched_,
                               [&](SwitchId at) { return is_stranded(at) && attach(at, longest_offer, turn_scope); });
}

// Lists the channels by which a switch could forward. They rank by, in this order: a turn that needs no search for
// cycles, a shorter route, the port that the entry had (so that no LFT block is written), and less load.
//
// With `skip_loaded` it saves time by skipping ports that have more load than a good one already listed. It returns
// false if it skipped any.
bool Mender::list_candidates(SwitchId at, unsigned longest, TurnScope turn_scope, bool skip_loaded) {
    const TurnGraph& turns = turns_.graph();
    const PortNum former = routes_.tables[at][lid_];
    const std::vector<std::uint32_t>& own_loads = loads(at);
    float load_to_beat = std::numeric_limits<float>::infinity();
    bool listed_all = true;
    candidates_.clear();
    for (const ChannelId id : graph_.channels(at)) {
        const Channel& channel = graph_[id];
        const float load = static_cast<float>(own_loads[channel.port.value()] + 1) / channel.megabits;
        if (skip_loaded && !candidates_.empty() && load >= load_to_beat) {
            listed_all = false;
            continue;
        }
        const unsigned length = hops(channel.to);
        if (length == no_route || std::min(length, longest_offer) > longest) continue;
        const ChannelId from = turns_.channel_of(channel), to = onward(channel.to);
        const bool known = !to || turns.has(from, to);
        if (!known && turn_scope == TurnScope::known) continue;
        if (!known && turn_scope == TurnScope::along_backbone && !is_branch(graph_, routes_.backbones.front(), id))
            continue;
        const bool needs_search = !known && !turns.follows_order(from, to);
        if (skip_loaded && !needs_search) load_to_beat = load;
        candidates_.push_back({{needs_search, length, channel.port != former, load}, id});
    }
    return listed_all;
}

const Channel& Mender::take_best_candidate() {
    const auto best = std::ranges::min_element(candidates_);
    const Channel& channel = graph_[best->second];
    candidates_.erase(best);
    return channel;
}

void Mender::settle(SwitchId at, const Channel& channel) {
    states_[at].port = channel.port;
    states_[at].lost = false;
    states_[at].hops = hops(channel.to) + 1;
}

bool Mender::attach(SwitchId at, unsigned longest, TurnScope turn_scope) {
    list_candidates(at, longest, turn_scope);
    while (!candidates_.empty()) {
        const Channel& channel = take_best_candidate();
        if (const ChannelId to = onward(channel.to); to && !turns_.graph().try_add(turns_.channel_of(channel), to))
            continue;
        settle(at, channel);
        for (const ChannelId outward : graph_.channels(at))
            if (state(graph_[outward].to).lost) offer(graph_[outward].to, states_[at].hops);
        return true;
    }
    return false;
}

// The last resort, which always works: every switch on the backbone's path to the target is made to follow that path. A
// route that joined the path by a turn which is now unsafe becomes lost. Each call fixes more switches for good, so the
// caller's loop ends.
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
    for (const SwitchId at : path)
        for_each_sender(at, [&](const Channel& inward) {
            if (turns_.graph().try_add(turns_.channel_of(inward), onward(at))) return;
            cut_off(inward.from);
            cut_off_senders({inward.from}, false);
        });
    for (State& each : states_) each.hops = 0;
}

void Mender::commit() {
    for (const SwitchId at : touched_) {
        const PortNum former = routes_.tables[at][lid_], port = states_[at].port;
        if (port == former) continue;
        if (on_change) on_change({at, lid_, former});
        if (is_host_[lid_] != 0) move_load(loads(at), former, port);
        routes_.tables[at].amend(lid_, port);
    }
    touched_.clear();
}

}  // namespace weft
