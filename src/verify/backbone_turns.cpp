#include "verify/backbone_turns.hpp"

namespace weft {

SwitchId find_break(const Wiring& wiring, const SpanningTree& backbone) {
    Indexed<SwitchId, SwitchId> parents(wiring.switches().size());
    Indexed<Wiring::Piece, bool> has_root(wiring.piece_count());
    for (const SwitchId at : wiring.switches()) {
        if (!wiring.piece(at)) continue;
        if (!backbone.has(at)) return at;
        if (backbone[at] == no_port) {
            if (has_root[wiring.piece(at)]) return at;
            has_root[wiring.piece(at)] = true;
            continue;
        }
        const Wiring::Cable up = wiring.cable({at, backbone[at]});
        if (!up.far || up.held_out) return at;
        parents[at] = up.far.id;
    }
    // Climb from each switch toward the root. A climb that meets its own trail has found a ring. One that meets an
    // earlier climb's trail can stop.
    Indexed<SwitchId, SwitchId> climbed_from(parents.size());
    for (const SwitchId start : wiring.switches()) {
        SwitchId at = start;
        for (; at && !climbed_from[at]; at = parents[at]) climbed_from[at] = start;
        if (at && climbed_from[at] == start) return start;
    }
    return {};
}

void add_backbone_turns(const Wiring& wiring, const SpanningTree& backbone, SwitchId at, Sl sl,
                        std::vector<Turn>& turns) {
    if (!wiring.piece(at)) return;
    std::vector<PortNum> branches;
    for (const PortNum port : wiring.ports(at))
        if (const SwitchPort far = wiring.cable({at, port}).far;
            far && (backbone[at] == port || backbone[far.id] == far.port))
            branches.push_back(port);
    for (const PortNum input : branches)
        for (const PortNum output : branches)
            if (input != output) turns.push_back({at, input, output, sl});
}

Result<std::vector<Turn>, SwitchId> backbone_turns(const Wiring& wiring, std::span<const SpanningTree> backbones,
                                                   Sl sl) {
    std::vector<Turn> turns;
    for (const SpanningTree& backbone : backbones) {
        if (const SwitchId broken = find_break(wiring, backbone)) return broken;
        for (const SwitchId at : wiring.switches()) add_backbone_turns(wiring, backbone, at, sl, turns);
    }
    return turns;
}

}  // namespace weft
