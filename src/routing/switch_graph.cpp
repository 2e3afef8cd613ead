#include "routing/switch_graph.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fabric/switch_order.hpp"

namespace weft {

struct SwitchGraph::Naming {
    explicit Naming(const Topology& topology) : order(switches_by_name(topology)) {
        for (const EndPortId id : topology.end_ports()) is_host.add(topology.is_host(id) ? 1 : 0);
    }

    std::vector<SwitchId> order;  // absent ones too
    Indexed<EndPortId, std::uint8_t> is_host;
};

SwitchGraph::SwitchGraph(const Topology& topology, std::shared_ptr<const Naming> naming)
    : topology_(&topology), naming_(std::move(naming)), host_counts_(topology.switches().size()) {
    // Every new node adds an end port, a switch too, so this count tells whether the cache is out of date.
    if (!naming_ || naming_->is_host.size() != topology.end_ports().size())
        naming_ = std::make_shared<Naming>(topology);
    std::ranges::copy_if(naming_->order, std::back_inserter(switches_),
                         [&](SwitchId id) { return topology[id].present; });

    std::size_t ports = 0;
    for (const SwitchId id : topology.switches()) ports += topology.node_of(id).ports.size();
    channels_.reserve(ports);
    channel_by_port_.reserve(ports);
    destinations_.reserve(topology.end_ports().size());
    std::vector<PortNum> far_ports;
    far_ports.reserve(ports);
    for (const SwitchId id : topology.switches()) {
        if (topology[id].present) {
            add_channels(id, far_ports);
            add_destinations(id);
        }
        first_channel_.push_back(channels_.size());
        first_port_.push_back(channel_by_port_.size());
        first_destination_.push_back(destinations_.size());
    }
    for (const ChannelId id : channels()) channels_[id].reverse = channel_at(channels_[id].to, far_ports[id.value()]);
}

void SwitchGraph::add_channels(SwitchId from, std::vector<PortNum>& far_ports) {
    const Node& node = topology_->node_of(from);
    for (const PortNum number : node.ports.ids()) {
        const Port& port = node.ports[number];
        // Most ports lead to a known end port. Testing that first saves reading the far node.
        const bool may_be_trunk = port.peer && !port.held_out && !port.delivers_to;
        const SwitchId to = may_be_trunk ? (*topology_)[port.peer.node].switch_id : SwitchId{};
        if (!to || to == from) {
            channel_by_port_.emplace_back();
            continue;
        }
        channel_by_port_.push_back(
            channels_.add({.from = from, .to = to, .port = number, .megabits = port.link.rate.megabits()}));
        far_ports.push_back(port.peer.port);
    }
}

void SwitchGraph::add_destinations(SwitchId at) {
    const Topology& topology = *topology_;
    const Node& node = topology.node_of(at);
    for (const PortNum number : node.ports.ids()) {
        const EndPortId id = number == management_port ? topology[at].management : node.ports[number].delivers_to;
        if (!id || topology[id].attachment != SwitchPort{at, number} || !topology.is_destination(id)) continue;
        const bool is_host = naming_->is_host[id] != 0;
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

SwitchGraph::Distances SwitchGraph::distances_from_hosts() const {
    std::vector<SwitchId> with_hosts;
    std::ranges::copy_if(switches_, std::back_inserter(with_hosts), [&](SwitchId id) { return host_count(id) > 0; });
    return distances(with_hosts);
}

SwitchGraph::Neighbours SwitchGraph::neighbours() const {
    Neighbours all(switch_slots());
    for (const SwitchId at : switches_)
        for (const ChannelId channel : channels(at))
            if (std::vector<SwitchId>& list = all[channels_[channel].to]; list.empty() || list.back() != at)
                list.push_back(at);
    return all;
}

std::vector<std::vector<SwitchId>> SwitchGraph::pieces() const {
    std::vector<std::vector<SwitchId>> found;
    Indexed<SwitchId, std::uint32_t> piece_of(switch_slots());  // from 1
    std::vector<SwitchId> reached;
    for (const SwitchId first : switches_) {
        if (piece_of[first] == 0) {
            found.emplace_back();
            std::size_t next = reached.size();
            reached.push_back(first);
            piece_of[first] = found.size();
            for (; next < reached.size() && reached.size() < switches_.size(); ++next)
                for (const ChannelId channel : channels(reached[next]))
                    if (const SwitchId to = channels_[channel].to; piece_of[to] == 0) {
                        piece_of[to] = found.size();
                        reached.push_back(to);
                    }
        }
        found[piece_of[first] - 1].push_back(first);
    }
    return found;
}

Lfts SwitchGraph::delivery_tables() const {
    Lfts tables(switch_slots());
    for (const SwitchId at : switches_) {
        tables[at].reserve(topology_->highest_lid());
        for (const Destination& destination : destinations(at))
            for (const Lid lid : destination.lids()) tables[at].set(lid, destination.at.port);
    }
    return tables;
}

}  // namespace weft
