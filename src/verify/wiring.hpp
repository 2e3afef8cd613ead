// The verifier's own flat view of a fabric and its tables.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "fabric/switch_versions.hpp"
#include "routing/forwarding_table.hpp"

namespace weft {

class Wiring {
public:
    using Piece = Index<struct PieceTag>;

    // Where a port's cable arrives, if at a switch.
    struct Cable {
        SwitchPort far;
        bool held_out = false;
        std::uint8_t lanes = 0;

        bool operator==(const Cable&) const = default;
    };

    // Where a LID is delivered. All "none" if it is no destination.
    struct Target {
        SwitchPort at;
        Piece piece;
        bool is_present_host = false;
    };

    explicit Wiring(const Topology& topology);
    // Quicker, from that of an earlier copy. It counts no host as present.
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

// Empty for a switch that is newer than the tables.
inline std::span<const PortNum> row_of(const ForwardingTables& tables, SwitchId at) {
    return tables.has(at) ? tables[at].entries() : std::span<const PortNum>{};
}

// The same as a table, which costs an amended one no copy.
inline const ForwardingTable& table_of(const ForwardingTables& tables, SwitchId at) {
    static const ForwardingTable none;
    return tables.has(at) ? tables[at] : none;
}

inline PortNum entry_of(std::span<const PortNum> row, Lid lid) {
    return lid.value() < row.size() ? row[lid.value()] : no_port;
}

// What all the tables do with one LID.
struct RouteTree {
    enum class Fate : std::uint8_t { unknown, arrives, dropped, loops };

    Lid lid;
    Wiring::Target target;
    Indexed<SwitchId, PortNum> ports;
    Indexed<SwitchId, SwitchPort> next;  // none where the packet leaves the switches, rightly or not
    Indexed<SwitchId, Fate> fates;
    std::vector<SwitchId> order;  // each switch after the one that it sends to, loops aside
};

// The blocks of LIDs that the fabric or any table has.
std::size_t block_count(const Wiring& wiring, const ForwardingTables& tables);

// For each LID of one block. A block is the unit of parallel work, since it is one cache line of every table.
void for_each_route_tree(const Wiring& wiring, const ForwardingTables& tables, std::size_t block,
                         const std::function<void(const RouteTree&)>& visit);

}  // namespace weft
