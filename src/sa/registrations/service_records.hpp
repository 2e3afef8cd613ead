// The services that hosts advertise (ServiceRecord), each until its lease ends.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>
#include <tuple>

#include "sa/query/query.hpp"

namespace weft::sa {

class ServiceRecords {
public:
    explicit ServiceRecords(SaState& state) : state_(state), expiry_(state.loop, [this] { expire(); }) {}

    wire::Status add(Query& query);
    wire::Status remove(Query& query);
    wire::Status list(Query& query) const;

    // Ends those of the port's services that it can no longer offer; all of them if it is out of service.
    void review(Guid port);
    void forget(Guid port);
    // Ends those that it has not registered again since it was sent ClientReregister.
    void drop_unrenewed(Guid port, Instant asked);

    // Takes one that was stored. False if the fabric no longer allows it. Its lease starts again.
    bool restore(store::Service saved);
    void save_to(store::Registrations& all) const;

private:
    using Key = std::tuple<std::uint64_t, Gid, Pkey>;
    struct Entry {
        store::Service service;
        Instant end = Instant::max();
        Instant renewed = never_renewed;
    };

    static Key key_of(const wire::ServiceRecord& record) { return {record.service_id, record.gid, record.pkey}; }

    [[nodiscard]] const std::set<Key>& owned_by(Guid port) const;
    [[nodiscard]] bool can_offer(const store::Service& service) const;
    [[nodiscard]] wire::ServiceRecord as_seen(const Entry& entry, bool trusted) const;
    void insert(const store::Service& service);
    void erase(Key key);
    void erase_if(Guid port, const std::function<bool(const Entry&)>& is_over);
    void expire();

    SaState& state_;
    std::map<Key, Entry> entries_;
    absl::flat_hash_map<Guid, std::set<Key>> by_owner_;
    std::set<std::pair<Instant, Key>> leases_;
    Timer expiry_;
};

}  // namespace weft::sa
