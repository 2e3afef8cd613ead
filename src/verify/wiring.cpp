#include "verify/wiring.hpp"

namespace weft {

Wiring::Wiring(const Topology& topology) : versions_(topology) {
    read_cables(topology, {});
    find_pieces(topology);
    find_targets(topology);
    for (const EndPortId id : topology.end_ports()) {
        if (!topology.is_destination(id) || !topology[id].present || !topology.is_host(id)) continue;
        ++present_hosts_[topology[id].attachment.id];
        for (const Lid lid : topology[id].lids()) targets_[lid].is_present_host = true;
    }
}

Wiring::Wiring(const Topology& topology, const Wiring& earlier)
    : versions_(topology), first_slots_(earlier.first_slots_), cables_(earlier.cables_) {
    read_cables(topology, earlier.versions_);
    find_pieces(topology);
    find_targets(topology);
}

void Wiring::read_cables(const Topology& topology, const SwitchVersions& already_read) {
    for (const SwitchId added : NumberRange<SwitchId>(first_slots_.size() - 1, topology.switches().size()))
        first_slots_.push_back(first_slots_.back() + topology.node_of(added).ports.size());
    cables_.reserve(first_slots_.back());  // exactly
    cables_.resize(first_slots_.back());
    for (const SwitchId id : topology.switches()) {
        if (versions_.same(id, already_read)) continue;
        for (std::size_t next = first_slots_[id.value()]; const Port& port : topology.node_of(id).ports) {
            const SwitchId far = port.peer && !port.delivers_to ? topology[port.peer.node].switch_id : SwitchId{};
            cables_[next++] = far ? Cable{{far, port.peer.port}, port.held_out, port.link.vls} : Cable{};
        }
    }
}

void Wiring::find_targets(const Topology& topology) {
    present_hosts_.resize(pieces_.size());
    targets_.resize(topology.highest_lid().value() + 1);
    for (const EndPortId id : topology.end_ports()) {
        if (!topology.is_destination(id)) continue;
        const EndPort& port = topology[id];
        for (const Lid lid : port.lids()) targets_[lid] = {port.attachment, pieces_[port.attachment.id]};
    }
}

void Wiring::find_pieces(const Topology& topology) {
    pieces_.resize(topology.switches().size());
    for (const SwitchId first : switches()) {
        if (pieces_[first] || !topology[first].present) continue;
        pieces_[first] = Piece{piece_count_++};
        for (std::vector<SwitchId> open{first}; !open.empty();) {
            const SwitchId at = open.back();
            open.pop_back();
            for (const Cable& out : std::span(cables_).subspan(slot({at, management_port}), ports(at).size())) {
                if (!out.far || out.held_out || pieces_[out.far.id]) continue;
                pieces_[out.far.id] = pieces_[first];
                open.push_back(out.far.id);
            }
        }
    }
}

}  // namespace weft
