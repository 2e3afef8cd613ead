#include "store/database/tables.hpp"

#include <algorithm>
#include <iterator>

namespace weft::store {
namespace {

void require_intact(bool is_intact) {
    if (!is_intact) throw FileFault{"a row in it is damaged", true};
}

std::vector<LidEntry> read_lids(Database& database) {
    std::vector<LidEntry> lids;
    for (Statement row(database, "SELECT port, first, last, departure FROM lids ORDER BY first"); row.next_row();) {
        const LidEntry entry{Guid{row.number(0)}, Lid{row.number(1)}, Lid{row.number(2)}, row.number(3)};
        require_intact(entry.first.is_unicast() && entry.last.is_unicast() && entry.first <= entry.last);
        lids.push_back(entry);
    }
    return lids;
}

Update read_topic(Database& database, Topic topic) {
    const std::string name(traits_of(topic).name);
    Update whole{.topic = topic, .last = 1};
    Statement seen(database, "SELECT writer, number FROM seen WHERE topic = ?");
    for (seen.bind_all(name); seen.next_row();) whole.seen[seen.number(0)] = seen.number(1);
    Statement row(database, "SELECT key, value ISNULL, value, writer, number FROM records WHERE topic = ? ORDER BY id");
    for (row.bind_all(name); row.next_row();)
        whole.edits.push_back({{row.bytes(0), row.number(1) != 0 ? std::nullopt : std::optional(row.bytes(2))},
                               {row.number(3), row.number(4)}});
    return whole;
}

std::vector<NumberedEvent> read_events(Database& database) {
    std::vector<NumberedEvent> events;
    Statement row(database,
                  "SELECT id, time_ms, severity, text, manager, nodes, coalesce(count, 1), series, "
                  "coalesce(first_time_ms, time_ms) FROM events ORDER BY id");
    const auto time_in = [&row](int column) { return Event::Time(std::chrono::milliseconds(row.number(column))); };
    while (row.next_row())
        events.push_back({row.number(0),
                          {time_in(1), static_cast<Severity>(row.number(2) & 3), row.bytes(3), row.bytes(4),
                           unpack_mentions(row.bytes(5)), row.number(6), row.number(7), time_in(8)}});
    return events;
}

void write_events(Database& database, const Changes& changes) {
    Statement erase(database, "DELETE FROM events WHERE id = ?");
    Statement put(database,
                  "REPLACE INTO events (id, time_ms, severity, text, manager, nodes, count, series, first_time_ms) "
                  "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
    for (const auto& [id, event] : changes.events) {
        if (event)
            put.run(id, event->time.time_since_epoch().count(), static_cast<std::uint64_t>(event->severity),
                    event->text, event->manager, pack_mentions(event->about), event->count, event->series,
                    event->first_time.time_since_epoch().count());
        else
            erase.run(id);
    }
}

// This table is only for people who read the database.
void list_drains(Database& database) {
    database.execute("DELETE FROM drains");
    Statement put(database, "INSERT INTO drains VALUES (?, ?)");
    for (const StampedEdit& each : read_topic(database, Topic::drains).edits)
        if (const auto drain = drain_in(each.edit.key); drain && each.edit.value)
            put.run(drain->node.value(), drain->port.value());
}

}  // namespace

State read_state(Database& database) {
    State state;
    replace_if_different(state.values.lids, read_lids(database));
    for (const Topic topic : all_topics)
        if (is_stored(topic)) state.journal.push_back(read_topic(database, topic));
    for (Statement row(database, "SELECT record FROM registrations ORDER BY key"); row.next_row();) {
        const auto registration = decode_registration(row.bytes(0));
        require_intact(registration.has_value());
        state.registrations.push_back(*registration);
    }
    state.events = read_events(database);
    return state;
}

void write_lids(Database& database, std::vector<LidEntry> before, std::vector<LidEntry> after) {
    std::ranges::sort(before);
    std::ranges::sort(after);
    std::vector<LidEntry> gone, added;
    std::ranges::set_difference(before, after, std::back_inserter(gone));
    std::ranges::set_difference(after, before, std::back_inserter(added));
    Statement erase(database, "DELETE FROM lids WHERE port = ?"),
        put(database, "REPLACE INTO lids VALUES (?, ?, ?, ?)");
    for (const LidEntry& entry : gone) erase.run(entry.port.value());
    for (const LidEntry& entry : added)
        put.run(entry.port.value(), entry.first.value(), entry.last.value(), entry.departure);
}

void write_changes(Database& database, const Changes& changes) {
    if (changes.forget_registrations) database.execute("DELETE FROM registrations");
    Statement erase(database, "DELETE FROM registrations WHERE key = ?");
    Statement put(database, "REPLACE INTO registrations VALUES (?, ?)");
    for (const auto& [key, record] : changes.registrations) record.empty() ? erase.run(key) : put.run(key, record);
    if (!changes.events.empty()) write_events(database, changes);
}

void write_update(Database& database, const Update& update) {
    const std::string name(traits_of(update.topic).name);
    if (update.after == 0) {
        Statement(database, "DELETE FROM records WHERE topic = ?").run(name);
        Statement(database, "DELETE FROM seen WHERE topic = ?").run(name);
    }
    Statement put(database, "REPLACE INTO records (topic, key, writer, number, value) VALUES (?, ?, ?, ?, ?)");
    Statement erase(database, "DELETE FROM records WHERE topic = ? AND key = ?");
    bool keeps_an_erasure = false;
    for (const auto& [edit, stamp] : update.edits) {
        if (edit.value)
            put.run(name, edit.key, stamp.writer, stamp.number, *edit.value);
        else if (is_ordered(update.topic))
            put.run(name, edit.key, stamp.writer, stamp.number);
        else
            erase.run(name, edit.key);
        keeps_an_erasure |= !edit.value && is_ordered(update.topic);
    }
    if (keeps_an_erasure)
        Statement(database,
                  "DELETE FROM records WHERE id IN "
                  "(SELECT id FROM records WHERE topic = ? AND value ISNULL ORDER BY id DESC LIMIT -1 OFFSET ?)")
            .run(name, Journal::most_erasures);
    Statement seen(database, "REPLACE INTO seen VALUES (?, ?, ?)");
    for (const auto& [writer, number] : update.seen) seen.run(name, writer, number);
    if (update.topic == Topic::drains) list_drains(database);
}

}  // namespace weft::store
