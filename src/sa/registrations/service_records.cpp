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

    const AnyPort owner = record.gid.is_multicast() ? query.caller() : state_.port_named(record.gid.guid);
    if (!query.may_see(owner)) return wire::sa_status::invalid_request;
    if (owner != query.caller() && !query.trusted()) return wire::sa_status::denied;
    const store::Service service{record, guid_of(state_.topology(), owner)};
    if (!can_offer(service) || (record.pkey.is_valid() && !belongs_to(pkeys_of(query.snapshot(), owner), record.pkey)))
        return wire::sa_status::invalid_request;

    if (const auto old = entries_.find(key_of(record)); old != entries_.end()) {
        if (old->second.service.owner != service.owner && !query.trusted()) return wire::sa_status::denied;
    } else if (const unsigned quota = state_.config().services_per_port; owned_by(service.owner).size() >= quota) {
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
        for (const Key& key : owned_by(query.caller_guid())) consider(entries_.at(key));

    if (found.size() != 1) return found.empty() ? wire::sa_status::no_records : wire::sa_status::too_many_records;
    query.add(as_seen(*found[0], query.trusted()));
    erase(key_of(found[0]->service.record));
    return Status::ok;
}

Status ServiceRecords::list(Query& query) const {
    query.scan(entries_, [this, &query](const Entry& entry) {
        const ServiceRecord& record = entry.service.record;
        const bool visible = query.may_see(any_port_with(query.snapshot(), entry.service.owner)) &&
                             (!record.pkey.is_valid() || query.may_see(record.pkey));
        if (visible && query.matches(record)) query.add(as_seen(entry, query.trusted()));
    });
    return Status::ok;
}

const std::set<ServiceRecords::Key>& ServiceRecords::owned_by(Guid port) const {
    static const std::set<Key> none;
    const auto found = by_owner_.find(port);
    return found == by_owner_.end() ? none : found->second;
}

bool ServiceRecords::can_offer(const store::Service& service) const {
    const ServiceRecord& record = service.record;
    const AnyPort owner = any_port_with(*state_.snapshot, service.owner);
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
    const auto owned = by_owner_.find(entry.service.owner);
    owned->second.erase(key);
    if (owned->second.empty()) by_owner_.erase(owned);
    leases_.erase({entry.end, key});
    state_.drop(entry.service);
}

void ServiceRecords::expire() {
    while (!leases_.empty() && leases_.begin()->first <= state_.loop.now()) erase(leases_.begin()->second);
    if (!leases_.empty()) expiry_.start_at(leases_.begin()->first);
}

void ServiceRecords::erase_if(Guid port, const std::function<bool(const Entry&)>& is_over) {
    const std::set<Key> owned = owned_by(port);
    for (const Key& key : owned)
        if (is_over(entries_.at(key))) erase(key);
}

void ServiceRecords::review(Guid port) {
    erase_if(port, [this](const Entry& entry) { return !can_offer(entry.service); });
}

void ServiceRecords::forget(Guid port) {
    erase_if(port, [](const Entry&) { return true; });
}

void ServiceRecords::drop_unrenewed(Guid port, Instant asked) {
    erase_if(port, [asked](const Entry& entry) { return entry.renewed < asked; });
}

bool ServiceRecords::restore(store::Service saved) {
    if (const AnyPort named = state_.port_named(saved.record.gid.guid); named && !saved.owner)
        saved.owner = guid_of(state_.topology(), named);
    if (!can_offer(saved)) return false;
    insert(saved);
    return true;
}

void ServiceRecords::save_to(store::Registrations& all) const {
    for (const auto& [key, entry] : entries_) all.emplace_back(entry.service);
}

}  // namespace weft::sa
