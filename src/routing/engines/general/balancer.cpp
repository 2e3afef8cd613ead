#include "routing/engines/general/balancer.hpp"

#include <limits>
#include <ranges>

namespace weft {
namespace {

// How much a collision in a shift pattern counts against one in a random permutation. More would buy shift bandwidth
// with detours that all other traffic pays for.
constexpr float shift_weight = 0.14F;
// 32 MB of counters. Larger fabrics are polished for random traffic alone.
constexpr std::size_t shift_counter_limit = std::size_t{1} << 24;

}  // namespace

Balancer::Balancer(const SwitchGraph& graph, Lfts tables)
    : graph_(&graph), tables_(std::move(tables)), hosts_on_(graph.switch_slots()), link_costs_(graph) {
    for (const Destination& host : graph.hosts_in_order()) {
        targets_.push_back({host.at.id, host.lid, host_count_});
        hosts_on_[host.at.id].push_back(host_count_++);
    }
    for (const SwitchId at : graph.switches())
        if (hosts_on_[at].empty() && !graph.destinations(at).empty())
            targets_.push_back({at, graph.destinations(at)[0].lid});

    SinkTree tree(graph);
    for (const Target& target : hosts()) {
        tree.read(target.at, tables_, target.lid);
        count(target, tree, 1);
    }
}

// Adds the flows to one host to the link costs, or with a `sign` of -1 takes them off. In a random permutation, each
// other host sends to it with a chance of one in `host_count_`.
void Balancer::count(const Target& target, const SinkTree& tree, int sign) {
    if (!target.host) return;
    Indexed<SwitchId, unsigned> senders(graph_->switch_slots());
    const float share = static_cast<float>(sign) / static_cast<float>(host_count_);
    for (const SwitchId at : tree.order() | std::views::reverse) {
        const ChannelId channel = tree.exit(at);
        senders[(*graph_)[channel].to] += senders[at] += graph_->host_count(at);
        link_costs_.add(channel, tree.after(channel), share * static_cast<float>(senders[at]));
    }
    if (!shift_flows_.empty()) count_shifts(target, tree, sign);
}

void Balancer::count_shifts(const Target& target, const SinkTree& tree, int sign) {
    for (const SwitchId at : tree.order())
        for (ChannelId channel = tree.exit(at); channel; channel = tree.after(channel))
            for (const std::uint32_t host : hosts_on_[at])
                shift_flows_[(std::size_t{channel.value()} * host_count_) + shift(host, target)] += sign;
}

void Balancer::regrow(Layers& layers, Escape escape, const Stage& stage) {
    SinkTree tree(*graph_, &layers);
    const auto entries = edit_all_entries(tables_);
    for (const Target& target : targets_) {
        stage.reached(&target - targets_.data(), targets_.size());
        tree.read(target.at, tables_, target.lid);
        count(target, tree, -1);
        escape == Escape::backbone ? tree.regrow(link_costs_, layers.backbone) : tree.regrow(link_costs_);
        tree.write(entries, target.lid);
        count(target, tree, 1);
    }
}

// The cost of the route that begins with `first`, for flows with these shifts. It stops counting at `limit`, and
// returns at least that for a route which comes back to its first switch.
float Balancer::cost_of_route(const SinkTree& tree, ChannelId first, std::span<const std::uint32_t> shifts,
                              float limit) const {
    float cost = 0;
    for (ChannelId channel = first; channel && cost < limit; channel = tree.after(channel)) {
        if ((*graph_)[channel].to == (*graph_)[first].from) return limit;
        cost += link_costs_(channel, tree.after(channel)) * static_cast<float>(shifts.size());
    }
    for (ChannelId channel = first; channel && cost < limit && !shift_flows_.empty(); channel = tree.after(channel)) {
        const std::uint16_t* const flows = &shift_flows_[std::size_t{channel.value()} * host_count_];
        unsigned met = 0;
        for (const std::uint32_t by : shifts) met += flows[by];
        cost += shift_weight * static_cast<float>(met) * link_costs_.slowness(channel);
    }
    return cost;
}

// Farthest switch first, so that each switch decides for all the flows that pass through it.
void Balancer::move_switches(const Target& target, SinkTree& tree) const {
    const SwitchGraph& graph = *graph_;
    Indexed<SwitchId, std::vector<std::uint32_t>> passing(graph.switch_slots());
    Indexed<SwitchId, bool> decided(graph.switch_slots());
    for (const SwitchId at : tree.order() | std::views::reverse) {
        decided[at] = true;
        std::vector<std::uint32_t>& shifts = passing[at];
        for (const std::uint32_t host : hosts_on_[at]) shifts.push_back(shift(host, target));
        if (shifts.empty()) continue;

        float least = cost_of_route(tree, tree.exit(at), shifts, std::numeric_limits<float>::max());
        for (const ChannelId channel : graph.channels(at)) {
            if (channel == tree.exit(at)) continue;
            const float cost = cost_of_route(tree, channel, shifts, least);
            if (cost < least && tree.redirect(channel)) least = cost;
        }

        SwitchId next_undecided = at;
        while (decided[next_undecided]) next_undecided = graph[tree.exit(next_undecided)].to;
        if (passing[next_undecided].size() < shifts.size()) std::swap(passing[next_undecided], shifts);
        passing[next_undecided].insert(passing[next_undecided].end(), shifts.begin(), shifts.end());
    }
    tree.sort();
}

void Balancer::polish(Layers& layers, unsigned passes, const Stage& stage) {
    SinkTree tree(*graph_, &layers);
    if (passes > 0 && graph_->channel_count() * host_count_ <= shift_counter_limit) {
        shift_flows_.resize(graph_->channel_count() * host_count_);
        for (const Target& target : hosts()) {
            tree.read(target.at, tables_, target.lid);
            count_shifts(target, tree, 1);
        }
    }
    for (std::size_t step = 0; step < passes * hosts().size(); ++step) {
        stage.reached(step, passes * hosts().size());
        const Target& target = hosts()[step % hosts().size()];
        tree.read(target.at, tables_, target.lid);
        count(target, tree, -1);
        move_switches(target, tree);
        tree.write(tables_, target.lid);
        count(target, tree, 1);
    }
    shift_flows_ = std::vector<std::uint16_t>();
}

std::size_t Balancer::pass_size() const {
    double hops = 1;  // of one route to each host
    for (const ChannelId channel : graph_->channels()) hops += link_costs_.flows(channel);
    return static_cast<std::size_t>(hops) * graph_->channel_count();
}

double Balancer::congestion() const {
    double total = 0;
    for (const ChannelId channel : graph_->channels()) {
        const float full = link_costs_(channel, {});
        total += link_costs_.flows(channel) * full;
        for (const ChannelId onward : graph_->channels((*graph_)[channel].to))
            total -= link_costs_.flows(channel, onward) * (full - link_costs_(channel, onward));
    }
    return total;
}

// Routes the further LIDs of a port with an LMC. The channels of its earlier LIDs cost more meanwhile, so that the
// paths differ.
void Balancer::add_further_lids(const Target& target, SinkTree& tree) {
    const EndPort& port = graph_->topology()[graph_->topology().owner_of(target.lid)];
    std::vector<std::pair<ChannelId, float>> penalties;
    for (unsigned offset = 1; offset < 1U << port.lmc; ++offset) {
        for (const SwitchId at : tree.order()) {
            penalties.emplace_back(tree.exit(at),
                                   (link_costs_.flows(tree.exit(at)) + 1) / static_cast<float>(2 * offset));
            link_costs_.add(tree.exit(at), {}, penalties.back().second);
        }
        tree.regrow(link_costs_);
        tree.write(tables_, target.lid + offset);
        count(target, tree, 1);
    }
    for (const auto& [channel, penalty] : penalties) link_costs_.add(channel, {}, -penalty);
}

Lfts Balancer::finish(Layers& layers) && {
    SinkTree tree(*graph_, &layers);
    Indexed<SwitchId, bool> served(graph_->switch_slots());
    for (const Target& target : targets_) {
        tree.read(target.at, tables_, target.lid);
        // Traffic to a switch's own LID is light. It copies the routes to one of that switch's hosts, and so needs no
        // new turn.
        for (const Destination& destination : graph_->destinations(target.at))
            if (!destination.is_host && !served[target.at])
                for (const Lid lid : destination.lids()) tree.write(tables_, lid);
        served[target.at] = true;
        if (target.host) add_further_lids(target, tree);
    }
    return std::move(tables_);
}

}  // namespace weft
