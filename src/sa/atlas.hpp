#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <span>

#include "snapshot/snapshot.hpp"

namespace weft::sa {

using Pkeys = std::span<const Pkey>;

// The keys that a port has acknowledged and the policy still grants. One whose table was never read has only what
// every policy gives: limited membership of the default partition.
Pkeys pkeys_of(const Snapshot& snapshot, EndPortId id);

// An MTU, a rate and a packet lifetime: the most that a path or a group can have.
struct Limits {
    Mtu mtu = Mtu::bytes4096;
    std::uint32_t megabits = UINT32_MAX;
    std::uint8_t packet_life = 0;

    void narrow(const Limits& other) {
        mtu = std::min(mtu, other.mtu);
        megabits = std::min(megabits, other.megabits);
    }
    void narrow(const LinkTraits& link) { narrow(Limits{link.mtu, link.rate.megabits()}); }
};

// A Snapshot, and what queries need most from it, gathered on first use. In a large fabric the cost of a path is its
// cache misses, and a Snapshot keeps these facts several pointers deep.
class Atlas {
public:
    // `before` may be null.
    Atlas(std::shared_ptr<const Snapshot> snapshot, const Atlas* before);

    [[nodiscard]] const Snapshot& snapshot() const { return *snapshot_; }

    Pkeys pkeys(EndPortId id);
    const Limits& narrowest_cable() { return cabling().anywhere; }
    const Limits& narrowest_trunk() { return cabling().between_switches; }

    // What every route between two ports can carry, if that is plain without following it: a published routing
    // connects whatever the cables do, and no trunk is narrower than these ports' own links.
    std::optional<Limits> evident_limits(EndPortId a, EndPortId b);

    // The same where only the rate is in doubt. It follows the route from `a` to this LID of `b`, and not the way back.
    std::optional<Limits> limits_on_way_to(EndPortId a, EndPortId b, Lid lid);

private:
    struct Trunk {
        SwitchId far;  // none if the port leads to no switch
        std::uint32_t megabits = 0;
    };
    struct Cabling {
        Limits between_switches, anywhere;
        Indexed<SwitchId, SwitchId> pieces;  // the first switch that each is connected to
    };
    struct PortFacts {
        std::uint32_t megabits = 0;
        SwitchId piece;
        SwitchId first_switch;
        Mtu mtu{};
        std::uint8_t key_count = 0;  // 0 until it is filled; more than `keys` holds if they do not fit
        std::array<Pkey, 3> keys{};
    };

    const Cabling& cabling();
    const PortFacts& facts(EndPortId id);
    const std::vector<Trunk>& trunks_of(SwitchId id);  // by port

    std::shared_ptr<const Snapshot> snapshot_;
    std::shared_ptr<const Cabling> cabling_;
    Indexed<EndPortId, PortFacts> ports_;
    Indexed<SwitchId, std::vector<Trunk>> trunks_;
};

}  // namespace weft::sa
