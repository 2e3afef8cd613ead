#include "replica/mirrors.hpp"

#include "store/packing.hpp"

namespace weft::replica {
namespace {

using store::Topic;

// The LIDs are one record, and so are the M_Keys. Each takes well under a millisecond to pack, and seldom changes.
constexpr const char* whole_key = "all";

using PackedLids = std::vector<std::tuple<Guid, Lid, Lid, std::uint64_t>>;
using PackedKeys = std::tuple<KeyRecords::Keys, KeyRecords::Keys, KeyRecords::Neighbours>;
using PackedEvent = std::tuple<std::int64_t, std::uint8_t, std::string, std::string, std::string, std::uint64_t,
                               std::uint64_t, std::int64_t>;

std::string packed(const std::vector<LidEntry>& lids) {
    PackedLids rows;
    rows.reserve(lids.size());
    for (const LidEntry& entry : lids) rows.emplace_back(entry.port, entry.first, entry.last, entry.departure);
    return store::pack(rows);
}

std::optional<std::vector<LidEntry>> lids_in(const std::string& value) {
    const auto rows = store::unpack<PackedLids>(value);
    if (!rows) return std::nullopt;
    std::vector<LidEntry> lids;
    for (const auto& [port, first, last, departure] : *rows)
        if (port && first.is_unicast() && last.is_unicast() && first <= last)
            lids.push_back({port, first, last, departure});
    return lids;
}

std::optional<store::Event> event_in(const std::string& value) {
    const auto fields = store::unpack<PackedEvent>(value);
    if (!fields) return std::nullopt;
    const auto& [time, severity, text, manager, about, count, series, first_time] = *fields;
    constexpr std::int64_t end_of_time = std::int64_t{1} << 43;
    if (first_time < 0 || first_time > time || time >= end_of_time || severity < 1 || severity > 3 || count == 0 ||
        series == 0 || manager.empty())
        return std::nullopt;
    const auto at = [](std::int64_t since_1970) { return store::Event::Time(std::chrono::milliseconds(since_1970)); };
    return store::Event{
        at(time),      static_cast<Severity>(severity), text, manager, store::unpack_mentions(about), count, series,
        at(first_time)};
}

}  // namespace

Mirrors::Mirrors(Storage& storage, store::EventLog* events) : storage_(storage), events_(events) {
    if (on_disk_ == nullptr) return;
    std::vector<store::Edit> edits;
    // Of two with one key, the earlier must stand: weft.db's come before those of an imported dump.
    const store::Registrations found = on_disk_->take_registrations();
    for (auto each = found.rbegin(); each != found.rend(); ++each) {
        auto [key, record] = encode_registration(*each);
        edits.push_back({std::move(key), std::move(record)});
    }
    journal_.apply(Topic::registrations, std::move(edits));
}

void Mirrors::copy_in(const std::string& node) {
    const Storage::Values& now = storage_.latest();
    if (now.lids != copied_.lids) journal_.apply(Topic::lids, {{whole_key, packed(*now.lids)}});
    if (now.keys != copied_.keys)
        journal_.apply(Topic::m_keys,
                       {{whole_key, store::pack(std::tie(now.keys->held, now.keys->pending, now.keys->neighbours))}});
    copied_ = now;
    if (events_ != nullptr) copy_events_in(node);
}

void Mirrors::copy_events_in(const std::string& node) {
    std::vector<store::Edit> edits;
    if (last_event_id_ == 0) {
        event_ids_.clear();
        journal_.replace(Topic::events, {});
    }
    for (const auto& [id, event] : events_->since(last_event_id_, Severity::info, store::most_events)) {
        const PackedEvent fields{event.time.time_since_epoch().count(),
                                 static_cast<std::uint8_t>(event.severity),
                                 event.text,
                                 event.manager.empty() ? node : event.manager,
                                 store::pack_mentions(event.about),
                                 event.count,
                                 event.series,
                                 event.first_time.time_since_epoch().count()};
        edits.push_back({std::to_string(event_ids_.emplace_back(id)), store::pack(fields)});
        last_event_id_ = id;
    }
    // A standby folds and drops events by itself, so the journal need not hear of each at once.
    constexpr std::size_t events_between_prunings = 500;
    unpruned_events_ += edits.size();
    if (unpruned_events_ >= events_between_prunings) {
        unpruned_events_ = 0;
        std::erase_if(event_ids_, [&](std::uint64_t id) {
            if (events_->holds(id)) return false;
            edits.push_back({std::to_string(id)});
            return true;
        });
    }
    journal_.apply(Topic::events, std::move(edits));
}

void Mirrors::copy_out(Topic topic, const std::vector<store::Edit>& changes, bool is_whole) {
    if (topic == Topic::events) last_event_id_ = 0;
    for (const auto& [key, value] : changes) {
        if (topic == Topic::registrations && on_disk_ != nullptr) {
            on_disk_->copy(key, value && store::decode_registration(*value) ? *value : "");
        } else if (topic == Topic::lids && value) {
            if (auto lids = lids_in(*value)) storage_.save_lids(*std::move(lids));
        } else if (topic == Topic::m_keys && value) {
            copy_keys_out(*value, is_whole);
        } else if (topic == Topic::events && value && events_ != nullptr) {
            if (const auto event = event_in(*value)) events_->adopt(*event);
        }
    }
}

void Mirrors::copy_keys_out(const std::string& value, bool is_whole) {
    auto fields = store::unpack<PackedKeys>(value);
    if (!fields) return;
    auto& [held, pending, neighbours] = *fields;
    KeyRecords records{std::move(held), std::move(pending), std::move(neighbours)};
    // This manager may have given ports keys that the other has never heard of.
    if (is_whole) records.add_as_possible(storage_.keys());
    storage_.save_keys(std::move(records));
}

store::Registrations Mirrors::take_registrations() {
    store::Registrations found;
    for (const store::Record& record : journal_.read(Topic::registrations))
        if (const auto registration = store::decode_registration(record.value)) found.push_back(*registration);
    return found;
}

void Mirrors::keep(const store::Registration& registration) {
    auto [key, record] = encode_registration(registration);
    if (on_disk_ != nullptr) on_disk_->copy(key, record);
    journal_.apply(Topic::registrations, {{std::move(key), std::move(record)}});
}

void Mirrors::drop(const store::Registration& registration) {
    if (on_disk_ != nullptr) on_disk_->drop(registration);
    journal_.apply(Topic::registrations, {{encode_registration(registration).key}});
}

}  // namespace weft::replica
