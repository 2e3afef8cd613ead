// The virtual ports of SR-IOV adapters. They come and go with virtual machines, so they are not end ports, whose
// indices are never reused, and are no part of the topology. Each hangs on the physical port that owns it.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/sharded_map.hpp"
#include "snapshot/snapshot.hpp"
#include "wire/virtual_ports.hpp"

namespace weft {

struct VirtualPort {
    EndPortId owner;
    std::uint16_t index = 0;  // from 1
    // What it last told us. The state is Init or Active: one that is Down is not listed.
    wire::VPortInfo info;
    wire::VNodeInfo node;
    std::string description;  // a stranger's text
    // The LID by which it is reached: its own, that of another virtual port of the owner, or the owner's. It is 0 while
    // it waits for one. A route to it is always the route to the owner's base LID.
    Lid lid;
    // The P_Key table that it last showed, without the empty entries at the end, and as much of that as the policy
    // grants. They differ only while it has not taken a change.
    std::vector<Pkey> pkeys, granted_pkeys;
    PkeyState pkey_state = PkeyState::unread;
    // When it was sent the latest ClientReregister that it acknowledged in this term.
    Instant asked_to_reregister = Instant::min();

    [[nodiscard]] Guid guid() const { return info.guid; }
    [[nodiscard]] bool is_active() const { return info.state == wire::PortState::active; }
    [[nodiscard]] bool has_own_lid() const { return info.needs_lid && lid != Lid{}; }

    bool operator==(const VirtualPort&) const = default;
};

// A copy is cheap, and shares all that does not change afterwards. No two entries have one GUID or one own LID, and
// none has a physical port's. Pointers and spans are good until this copy is changed.
class VirtualPorts {
public:
    // By index.
    [[nodiscard]] std::span<const VirtualPort> of(EndPortId owner) const;
    // Each returns null if there is none.
    [[nodiscard]] const VirtualPort* find(EndPortId owner, std::uint16_t index) const;
    [[nodiscard]] const VirtualPort* find(Guid guid) const { return at(by_guid_.find(guid)); }
    [[nodiscard]] const VirtualPort* with_own_lid(Lid lid) const { return at(by_own_lid_.find(lid)); }

    [[nodiscard]] std::size_t size() const { return by_guid_.size(); }
    [[nodiscard]] std::size_t own_lid_count() const { return by_own_lid_.size(); }
    // The physical ports that have any, in order.
    [[nodiscard]] std::vector<EndPortId> owners() const;
    // The physical ports that failed the guard, and so are left untouched, each with what it answered.
    [[nodiscard]] const std::map<EndPortId, std::string>& failed_guards() const { return *failed_guards_; }
    // The others that it ran on, each with the place of the index. That is not known until a virtual port is up there.
    using PassedGuards = std::map<EndPortId, std::optional<wire::IndexPlace>>;
    [[nodiscard]] const PassedGuards& passed_guards() const { return *passed_guards_; }

    // One GUID's entry in two tables. Either is null where it has none.
    struct Change {
        const VirtualPort* before;
        const VirtualPort* after;
    };
    // By GUID. Between copies of one table, the cost follows what changed.
    [[nodiscard]] std::vector<Change> changes_since(const VirtualPorts& earlier) const;

    // Replaces what is at that owner and index. No other entry may have its GUID or its own LID.
    void put(VirtualPort port);
    void erase(EndPortId owner, std::uint16_t index);
    // An empty reason takes the port off both lists.
    void set_failed_guard(EndPortId port, std::string reason);
    void set_passed_guard(EndPortId port, std::optional<wire::IndexPlace> place);

private:
    struct Place {
        EndPortId owner;
        std::uint16_t index = 0;
    };

    [[nodiscard]] const VirtualPort* at(const Place* place) const {
        return place == nullptr ? nullptr : find(place->owner, place->index);
    }

    ShardedMap<EndPortId, Shared<std::vector<VirtualPort>>> by_owner_;
    ShardedMap<Guid, Place> by_guid_;
    ShardedMap<Lid, Place> by_own_lid_;
    Shared<std::map<EndPortId, std::string>> failed_guards_;
    Shared<PassedGuards> passed_guards_;
};

// Empty unless virt_enabled is 2.
const VirtualPorts& virtual_ports_of(const Snapshot& snapshot);

}  // namespace weft
