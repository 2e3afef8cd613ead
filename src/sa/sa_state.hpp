// What the SA's handlers and registrations share: the latest snapshot, and the ways to the log, the manager and the
// disk. For the SA's thread only.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <memory>

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "fabric/mentions.hpp"
#include "sa/query/path_cache.hpp"
#include "snapshot/manager_control.hpp"
#include "store/registrations.hpp"

namespace weft::sa {

// How long a port has to register again after ClientReregister: about twice the longest pause between two of IPoIB's
// tries to join.
inline constexpr Duration grace_time = 30s;
// The time of renewal of a registration that was restored from an earlier run.
inline constexpr Instant never_renewed = Instant::min();

struct SaState {
    EventLoop& loop;
    ThrottledLog log;
    ManagerControl& manager;
    // Reports one of traps 64 to 67 to those subscribers that share a partition with `audience`.
    std::function<void(wire::TrapNumber, const Gid& subject, Pkeys audience)> announce;
    store::RegistrationStore* store = nullptr;

    std::shared_ptr<const Snapshot> snapshot;
    std::shared_ptr<PathCache> cache;              // of that snapshot
    absl::flat_hash_map<Guid, Guid> alias_owners;  // for each alias GUID, the GUID of its port
    using AliasList = std::vector<std::pair<Guid, Guid>>;
    std::shared_ptr<const AliasList> listed_aliases;  // for alias_list(); null once an alias has changed

    [[nodiscard]] const Topology& topology() const { return *snapshot->topology; }
    [[nodiscard]] const Config& config() const { return *snapshot->config; }

    // By its own GUID or an alias. None unless it is in service.
    [[nodiscard]] AnyPort port_named(Guid guid) const;
    // A sorted copy of `alias_owners`, which a long scan can hold while aliases change.
    std::shared_ptr<const AliasList> alias_list();
    [[nodiscard]] Gid gid_of(Guid guid) const { return {config().subnet_prefix, guid}; }

    void warn(std::uint64_t subject, Diagnostic diagnostic) { log.report(loop.now(), subject, std::move(diagnostic)); }
    void warn(AnyPort about, std::uint64_t subject, Diagnostic diagnostic) {
        log.report(loop.now(), subject, std::move(diagnostic), {mention_of(topology(), about.physical)});
    }
    // Repeats are counted by physical port, so that virtual machines that come and go do not flood the log.
    void warn(AnyPort about, Diagnostic diagnostic) {
        warn(about, topology()[about.physical].guid.value(), std::move(diagnostic));
    }
    // Warns that the port has reached the quota that the option `setting` gives it, and returns the status for that.
    wire::Status over_quota(AnyPort port, unsigned quota, std::string_view thing, std::string_view setting);

    void keep(const store::Registration& registration) const {
        if (store != nullptr) store->keep(registration);
    }
    void drop(const store::Registration& registration) const {
        if (store != nullptr) store->drop(registration);
    }
};

}  // namespace weft::sa
