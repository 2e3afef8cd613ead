#include "routing/switch_graph.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weft {

SwitchGraph::SwitchGraph(const Topology& topology) : topology_(&topology), host_counts_(topology.switches().size()) {
    for (const SwitchId id : topology.switches()) {
        if (topology[id].present) {
            switches_.push_back(id);
            add_channels(id);
            add_destinations(id);
        }
        first_channel_.push_back(channels_.size());
        first_port_.push_back(channel_by_port_.size());
        first_destination_.push_back(destinations_.size());
    }
    for (Channel& channel : channels_)
        channel.reverse = channel_at(channel.to, topology[SwitchPort{channel.from, channel.port}].peer.port);

    std::ranges::sort(switches_, [&](SwitchId a, SwitchId b) {
        const Node& first = topology.node_of(a);
        const Node& second = topology.node_of(b);
        if (first.description == second.description) return first.guid < second.guid;
        return natural_less(first.description, second.description);
    });
}

void SwitchGraph::add_channels(SwitchId from) {
    const Node& node = topology_->node_of(from);
    for (const PortNum number : node.ports.ids()) {
        const Port& port = node.ports[number];
        // A known end port is behind most ports, and saves a look at the far node.
        const bool may_be_trunk = port.peer && !port.held_out && !port.delivers_to;
        const SwitchId to = may_be_trunk ? (*topology_)[port.peer.node].switch_id : SwitchId{};
        ChannelId id;
        if (to && to != from)
            id = channels_.add({.from = from, .to = to, .port = number, .megabits = port.link.rate.megabits()});
        channel_by_port_.push_back(id);
    }
}

void SwitchGraph::add_destinations(SwitchId at) {
    const Topology& topology = *topology_;
    const Node& node = topology.node_of(at);
    for (const PortNum number : node.ports.ids()) {
        const EndPortId id = number == management_port ? topology[at].management : node.ports[number].delivers_to;
        if (!id || topology[id].attachment != SwitchPort{at, number} || !topology.is_destination(id)) continue;
        const bool is_host = topology.is_host(id);
        destinations_.push_back({id, {at, number}, topology[id].lid, topology[id].lmc, is_host});
        host_counts_[at] += is_host ? 1 : 0;
    }
}

std::vector<Destination> SwitchGraph::hosts_in_order() const {
    std::vector<Destination> hosts;
    for (const SwitchId at : switches_)
        std::ranges::copy_if(destinations(at), std::back_inserter(hosts), &Destination::is_host);
    std::ranges::stable_sort(hosts, [&](const Destination& a, const Destination& b) {
        return natural_less(topology_->node_of(a.id).description, topology_->node_of(b.id).description);
    });
    return hosts;
}

SwitchGraph::Distances SwitchGraph::distances(std::span<const SwitchId> sources) const {
    Distances hops(switch_slots(), unreachable);
    std::vector<SwitchId> queue(sources.begin(), sources.end());
    for (const SwitchId source : sources) hops[source] = 0;
    for (std::size_t next = 0; next < queue.size(); ++next) {
        const SwitchId from = queue[next];
        for (const ChannelId channel : channels(from)) {
            const SwitchId to = channels_[channel].to;
            if (hops[to] != unreachable) continue;
            hops[to] = hops[from] + 1;
            queue.push_back(to);
        }
    }
    return hops;
}

std::vector<std::vector<SwitchId>> SwitchGraph::pieces() const {
    std::vector<std::vector<SwitchId>> found;
    Indexed<SwitchId, std::optional<std::size_t>> piece_of(switch_slots());
    for (const SwitchId first : switches_) {
        if (!piece_of[first]) {
            piece_of[first] = found.size();
            for (std::vector<SwitchId> open{first}; !open.empty();) {
                const SwitchId from = open.back();
                open.pop_back();
                for (const ChannelId channel : channels(from))
                    if (!std::exchange(piece_of[channels_[channel].to], found.size()))
                        open.push_back(channels_[channel].to);
            }
            found.emplace_back();
        }
        found[*piece_of[first]].push_back(first);
    }
    return found;
}

ForwardingTables SwitchGraph::delivery_tables() const {
    ForwardingTables tables(switch_slots());
    for (const SwitchId at : switches_) {
        tables[at].reserve(topology_->highest_lid());
        for (const Destination& destination : destinations(at))
            for (const Lid lid : destination.lids()) tables[at].set(lid, destination.at.port);
    }
    return tables;
}

}  // namespace weft
