#include "sa/registrations/service_records.hpp"

namespace weft::sa {
namespace {

using wire::mask_of;
using wire::ServiceRecord;
using wire::Status;

// A limit for the whole subnet, since the quotas of all ports together would take gigabytes.
constexpr std::size_t most_services = 1 << 18;

}  // namespace

Status ServiceRecords::add(Query& query) {
    if (!query.has(mask_of(&ServiceRecord::service_id, &ServiceRecord::gid)))
        return wire::sa_status::insufficient_components;
    auto record = query.wanted<ServiceRecord>();
    if (!query.has(mask_of(&ServiceRecord::pkey))) record.pkey = {};
    if (!query.has(mask_of(&ServiceRecord::key))) record.key = {};
    if (!query.has(mask_of(&ServiceRecord::lease_seconds))) record.lease_seconds = wire::endless_lease;

    const EndPortId owner = record.gid.is_multicast() ? query.caller() : state_.port_named(record.gid.guid);
    if (!query.may_see(owner)) return wire::sa_status::invalid_request;
    if (owner != query.caller() && !query.trusted()) return wire::sa_status::denied;
    const store::Service service{record, state_.topology()[owner].guid};
    if (!can_offer(service) || (record.pkey.is_valid() && !belongs_to(pkeys_of(query.snapshot(), owner), record.pkey)))
        return wire::sa_status::invalid_request;

    if (const auto old = entries_.find(key_of(record)); old != entries_.end()) {
        if (old->second.service.owner != service.owner && !query.trusted()) return wire::sa_status::denied;
    } else if (const unsigned quota = state_.config().services_per_port; by_owner_[service.owner].size() >= quota) {
        return state_.over_quota(owner, quota, "service", "sa_services_per_port");
    } else if (entries_.size() >= most_services) {
        return wire::sa_status::no_resources;
    }
    insert(service);
    entries_.at(key_of(record)).renewed = state_.loop.now();
    query.add(as_seen(entries_.at(key_of(record)), query.trusted()));
    return Status::ok;
}

Status ServiceRecords::remove(Query& query) {
    // An untrusted caller searches its own services alone.
    query.take_over(mask_of(&ServiceRecord::lease_seconds));
    std::vector<const Entry*> found;
    const auto consider = [&](const Entry& entry) {
        if (query.matches(entry.service.record)) found.push_back(&entry);
    };
    if (query.trusted())
        for (const auto& [key, entry] : entries_) consider(entry);
    else
        for (const Key& key : by_owner_[state_.topology()[query.caller()].guid]) consider(entries_.at(key));

    if (found.size() != 1) return found.empty() ? wire::sa_status::no_records : wire::sa_status::too_many_records;
    query.add(as_seen(*found[0], query.trusted()));
    erase(key_of(found[0]->service.record));
    return Status::ok;
}

Status ServiceRecords::list(Query& query) const {
    query.scan(entries_, [this, &query](const Entry& entry) {
        const ServiceRecord& record = entry.service.record;
        const bool visible = query.may_see(query.topology().find_end_port(entry.service.owner)) &&
                             (!record.pkey.is_valid() || query.may_see(record.pkey));
        if (visible && query.matches(record)) query.add(as_seen(entry, query.trusted()));
    });
    return Status::ok;
}

bool ServiceRecords::can_offer(const store::Service& service) const {
    const ServiceRecord& record = service.record;
    const EndPortId owner = port_with(state_.topology(), service.owner);
    return owner && (record.gid.is_multicast() || state_.port_named(record.gid.guid) == owner) &&
           (!record.pkey.is_valid() || may_stay_in(*state_.snapshot, owner, record.pkey));
}

ServiceRecord ServiceRecords::as_seen(const Entry& entry, bool trusted) const {
    ServiceRecord record = entry.service.record;
    if (!trusted) record.key = {};
    if (entry.end != Instant::max())
        record.lease_seconds =
            std::chrono::ceil<std::chrono::seconds>(std::max(entry.end - state_.loop.now(), 0ns)).count();
    return record;
}

void ServiceRecords::insert(const store::Service& service) {
    const Key key = key_of(service.record);
    if (entries_.contains(key)) erase(key);
    Entry& entry = entries_[key] = {service};
    by_owner_[service.owner].insert(key);
    state_.keep(service);
    if (service.record.lease_seconds == wire::endless_lease) return;
    entry.end = state_.loop.now() + std::chrono::seconds(service.record.lease_seconds);
    leases_.emplace(entry.end, key);
    expiry_.start_no_later_than(entry.end);
}

void ServiceRecords::erase(Key key) {
    const Entry entry = entries_.extract(key).mapped();
    by_owner_[entry.service.owner].erase(key);
    leases_.erase({entry.end, key});
    state_.drop(entry.service);
}

void ServiceRecords::expire() {
    while (!leases_.empty() && leases_.begin()->first <= state_.loop.now()) erase(leases_.begin()->second);
    if (!leases_.empty()) expiry_.start_at(leases_.begin()->first);
}

void ServiceRecords::review(Guid port) {
    const auto found = by_owner_.find(port);
    if (found == by_owner_.end()) return;
    const std::set<Key> owned = found->second;
    for (const Key& key : owned)
        if (!can_offer(entries_.at(key).service)) erase(key);
}

void ServiceRecords::drop_unrenewed(Guid port, Instant asked) {
    const auto found = by_owner_.find(port);
    if (found == by_owner_.end()) return;
    const std::set<Key> owned = found->second;
    for (const Key& key : owned)
        if (entries_.at(key).renewed < asked) erase(key);
}

bool ServiceRecords::restore(store::Service saved) {
    if (const EndPortId named = state_.port_named(saved.record.gid.guid); named && !saved.owner)
        saved.owner = state_.topology()[named].guid;
    if (!can_offer(saved)) return false;
    insert(saved);
    return true;
}

void ServiceRecords::save_to(store::Registrations& all) const {
    for (const auto& [key, entry] : entries_) all.emplace_back(entry.service);
}

}  // namespace weft::sa
