#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <memory>
#include <span>

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "sa/atlas.hpp"
#include "snapshot/demands.hpp"
#include "store/registrations.hpp"

namespace weft::sa {

// Whether the SA speaks of this port, and to it.
inline bool in_service(const Topology& topology, EndPortId id) {
    return id && topology[id].present && topology[id].lid != Lid{};
}

// Each is none unless the port is in service.
EndPortId port_at(const Topology& topology, Lid lid);
EndPortId port_with(const Topology& topology, Guid own_guid);

// As a full or a limited member.
bool belongs_to(Pkeys table, Pkey partition);
bool can_talk(Pkeys a, Pkeys b);
// By the policy, whatever the port holds.
bool is_entitled(const Snapshot& snapshot, EndPortId port, Pkey partition);
// Whether a port may keep what it has registered in a partition. If its table was never read, the policy alone decides.
bool may_stay_in(const Snapshot& snapshot, EndPortId port, Pkey partition);

// What the parts of the SA share. For its thread only.
struct Context {
    EventLoop& loop;
    ThrottledLog log;
    std::function<void(Demand)> demand;
    // Reports one of traps 64 to 67 to the subscribers that can talk to a holder of these keys.
    std::function<void(wire::TrapNumber, const Gid& subject, Pkeys audience)> announce;
    store::RegistrationStore* store = nullptr;

    std::shared_ptr<const Snapshot> snapshot;
    std::shared_ptr<Atlas> atlas;  // of that Snapshot
    absl::flat_hash_map<Guid, Guid> alias_owners;
    using AliasList = std::vector<std::pair<Guid, Guid>>;
    std::shared_ptr<const AliasList> listed_aliases;  // null after any change

    [[nodiscard]] const Topology& topology() const { return *snapshot->topology; }
    [[nodiscard]] const Config& config() const { return *snapshot->config; }

    // By its own GUID or an alias. None unless it is in service.
    [[nodiscard]] EndPortId port_named(Guid guid) const;
    // `alias_owners` in order, for scans that outlast a change.
    std::shared_ptr<const AliasList> alias_list();
    [[nodiscard]] Gid gid_of(Guid guid) const { return {config().subnet_prefix, guid}; }

    void warn(std::uint64_t subject, Diagnostic diagnostic) { log.report(loop.now(), subject, std::move(diagnostic)); }
    // Says that the port has all that `setting` allows it, and returns the status for that.
    wire::Status over_quota(EndPortId port, unsigned quota, std::string_view thing, std::string_view setting);

    void keep(const store::Registration& registration) const {
        if (store != nullptr) store->keep(registration);
    }
    void drop(const store::Registration& registration) const {
        if (store != nullptr) store->drop(registration);
    }
};

}  // namespace weft::sa
