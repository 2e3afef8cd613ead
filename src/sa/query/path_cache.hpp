// A snapshot, and what path queries need most from it, gathered on first use. In a large fabric the cost of a path is
// its cache misses, and a snapshot keeps these facts several pointers deep.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "sa/ports.hpp"

namespace weft::sa {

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

class PathCache {
public:
    // `before` is the previous snapshot's, or null. What it knows of the cables is reused if no switch has changed, and
    // all that it knows of physical ports if only virtual ones have.
    PathCache(std::shared_ptr<const Snapshot> snapshot, const PathCache* before);

    [[nodiscard]] const Snapshot& snapshot() const { return *snapshot_; }

    Pkeys pkeys(AnyPort port);
    // By owner and index.
    const std::vector<const VirtualPort*>& virtual_ports();
    const Limits& narrowest_cable() { return cabling().anywhere; }
    const Limits& narrowest_trunk() { return cabling().between_switches; }

    // The limits of a path, if they are known without following its route. That is so where cables join the two ports,
    // since the routing then does too, and no trunk (a cable between switches) is narrower than their own links.
    std::optional<Limits> evident_limits(EndPortId a, EndPortId b);

    // The limits where some trunk may be slower, but none has a smaller MTU. Only the route from `a` to this LID of `b`
    // need then be followed, and not the way back.
    std::optional<Limits> limits_on_way_to(EndPortId a, EndPortId b, Lid lid);

private:
    struct Trunk {
        SwitchId far;  // none if the port leads to no switch
        std::uint32_t megabits = 0;
    };
    struct Cabling {
        Limits between_switches, anywhere;
        Indexed<SwitchId, SwitchId> components;  // switches that cables join have the same value here
    };
    struct PortFacts {
        std::uint32_t megabits = 0;
        SwitchId component;
        SwitchId first_switch;
        Mtu mtu{};
        std::uint8_t key_count = 0;  // 0 until it is filled; more than `keys` holds if they do not fit
        std::array<Pkey, 3> keys{};
    };
    // Each is filled entry by entry.
    struct Gathered {
        Indexed<EndPortId, PortFacts> ports;
        Indexed<SwitchId, std::vector<Trunk>> trunks;
    };

    const Cabling& cabling();
    const PortFacts& facts(EndPortId id);
    const std::vector<Trunk>& trunks_of(SwitchId id);  // by port

    std::shared_ptr<const Snapshot> snapshot_;
    std::shared_ptr<const Cabling> cabling_;
    std::shared_ptr<Gathered> gathered_;
    std::optional<std::vector<const VirtualPort*>> virtual_ports_;
};

}  // namespace weft::sa
