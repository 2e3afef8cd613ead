// The verifier's own flat view of a fabric's cables and LIDs. The engines have a similar graph, which is not used here
// on purpose: a mistake in it would then pass unseen.
#pragma once

#include <cstdint>
#include <vector>

#include "fabric/switch_versions.hpp"

namespace weft {

class Wiring {
public:
    // A connected piece of the fabric. There are several if it has split.
    using Piece = Index<struct PieceTag>;

    // Where a port's cable arrives, if at a switch.
    struct Cable {
        SwitchPort far;
        bool held_out = false;
        std::uint8_t vls = 0;

        bool operator==(const Cable&) const = default;
    };

    // Where a LID is delivered. All "none" if it is no destination.
    struct Target {
        SwitchPort at;
        Piece piece;
        bool is_present_host = false;
    };

    explicit Wiring(const Topology& topology);
    // Quicker, given the Wiring of an earlier copy of the Topology. It does not work out which hosts are present, and
    // counts none.
    Wiring(const Topology& topology, const Wiring& earlier);

    // True only if the switch has the same cables in both.
    [[nodiscard]] bool is_same_in(const Wiring& other, SwitchId at) const {
        return versions_.same(at, other.versions_);
    }

    [[nodiscard]] NumberRange<SwitchId> switches() const { return pieces_.ids(); }
    [[nodiscard]] NumberRange<PortNum> ports(SwitchId at) const {
        return {0, first_slots_[at.value() + 1] - first_slots_[at.value()]};
    }
    // Numbers all switch ports from 0. Later copies of the Topology only add to the end.
    [[nodiscard]] std::size_t slot(SwitchPort at) const { return first_slots_[at.id.value()] + at.port.value(); }
    [[nodiscard]] std::size_t slot_count() const { return cables_.size(); }

    // The port may be any number.
    [[nodiscard]] Cable cable(SwitchPort from) const {
        return from.port.value() < ports(from.id).size() ? cables_[slot(from)] : Cable{};
    }
    [[nodiscard]] Target target(Lid lid) const { return targets_.has(lid) ? targets_[lid] : Target{}; }
    [[nodiscard]] std::size_t lid_count() const { return targets_.size(); }

    // None for an absent switch.
    [[nodiscard]] Piece piece(SwitchId at) const { return pieces_[at]; }
    [[nodiscard]] unsigned piece_count() const { return piece_count_; }
    [[nodiscard]] bool must_reach(SwitchId from, const Target& target) const {
        return target.piece && target.piece == pieces_[from];
    }
    [[nodiscard]] unsigned present_hosts(SwitchId at) const { return present_hosts_[at]; }

private:
    void read_cables(const Topology& topology, const SwitchVersions& already_read);
    void find_pieces(const Topology& topology);
    void find_targets(const Topology& topology);

    SwitchVersions versions_;
    std::vector<std::uint32_t> first_slots_{0};
    std::vector<Cable> cables_;
    Indexed<SwitchId, Piece> pieces_;
    Indexed<SwitchId, unsigned> present_hosts_;
    Indexed<Lid, Target> targets_;
    unsigned piece_count_ = 0;
};

}  // namespace weft
