#include "store/database/tables.hpp"

#include <algorithm>
#include <iterator>

namespace weft::store {
namespace {

// The keys of the table `policy`.
constexpr std::uint64_t partitions_file = 0, options_file = 1;

void require_intact(bool is_intact) {
    if (!is_intact) throw FileFault{"a row in it is damaged", true};
}

template <class T>
const T& cell_at(const Row& row, std::size_t column) {
    require_intact(column < row.size() && std::holds_alternative<T>(row[column]));
    return std::get<T>(row[column]);
}

// Builds a State, row by row.
struct Loader {
    static constexpr auto number = cell_at<std::uint64_t>;
    static constexpr auto bytes = cell_at<std::string>;

    // A GUID and a port number, side by side.
    template <class End>
    static End end_at(const Row& row, std::size_t column) {
        return {Guid{number(row, column)}, PortNum{number(row, column + 1)}};
    }

    void add_lids(const Row& row) {
        const LidEntry entry{Guid{number(row, 0)}, Lid{number(row, 1)}, Lid{number(row, 2)}, number(row, 3)};
        require_intact(entry.first.is_unicast() && entry.last.is_unicast() && entry.first <= entry.last);
        lids.push_back(entry);
    }
    void add_drain(const Row& row) { drains.list.push_back(end_at<Drain>(row, 1)); }
    void add_cable(const Row& row) { drains.cables.push_back({end_at<Drain>(row, 1), end_at<Drain>(row, 3)}); }
    void add_m_key(const Row& row) {
        (number(row, 2) != 0 ? keys.pending : keys.held).emplace(Guid{number(row, 0)}, number(row, 1));
    }
    void add_neighbor(const Row& row) {
        keys.neighbours[end_at<KeyRecords::PortByGuid>(row, 0)] = end_at<KeyRecords::PortByGuid>(row, 2);
    }
    void add_policy(const Row& row) {
        replace_if_different(number(row, 0) == options_file ? state.values.options : state.values.partitions,
                             bytes(row, 1));
    }
    void add_registration(const Row& row) {
        const auto registration = decode_registration(bytes(row, 1));
        require_intact(registration.has_value());
        state.registrations.push_back(*registration);
    }
    void add_event(const Row& row) {
        state.events.push_back({decltype(Event::time)(std::chrono::milliseconds(number(row, 1))),
                                static_cast<Severity>(number(row, 2) & 3), bytes(row, 3)});
    }

    State finish() {
        std::ranges::sort(lids, {}, &LidEntry::first);
        replace_if_different(state.values.lids, std::move(lids));
        replace_if_different(state.values.drains, std::move(drains));
        replace_if_different(state.values.keys, std::move(keys));
        return std::move(state);
    }

    std::vector<LidEntry> lids;
    Drains drains;
    KeyRecords keys;
    State state;
};

struct Schema {
    std::string_view name;
    std::string_view key, rest;  // the columns
    void (Loader::*load)(const Row&);

    [[nodiscard]] std::string columns() const { return fmt::format("{}{}{}", key, rest.empty() ? "" : ", ", rest); }
};

// In the order of Table. Drains are lists, so their key is their place.
constexpr std::array<Schema, table_count> schemas{
    {{"lids", "port", "first, last, departure", &Loader::add_lids},
     {"drains", "rowid", "node, port", &Loader::add_drain},
     {"drained_cables", "rowid", "node, port, far_node, far_port", &Loader::add_cable},
     {"m_keys", "port, key, pending", "", &Loader::add_m_key},
     {"neighbors", "guid, port", "far_guid, far_port", &Loader::add_neighbor},
     {"policy", "file", "text", &Loader::add_policy},
     {"registrations", "key", "record", &Loader::add_registration},
     {"events", "id", "time_ms, severity, text", &Loader::add_event}}};

const Schema& schema_of(Table table) { return schemas.at(static_cast<std::size_t>(table)); }

std::size_t count_columns(std::string_view list) { return 1 + std::ranges::count(list, ','); }

Statement select_all(Database& database, const Schema& schema) {
    return {database, fmt::format("SELECT {} FROM {} ORDER BY {}", schema.columns(), schema.name, schema.key)};
}

Row numbers(auto... values) { return {Cell(static_cast<std::uint64_t>(values))...}; }

Edit erasure_of(Table table, Row row) {
    row.resize(count_columns(schema_of(table).key));
    return {table, true, std::move(row)};
}

// Both collections are sorted. A row that changes is erased and then put again.
template <class Sorted>
void compare(Table table, const Sorted& before, const Sorted& after, const EditSink& sink, auto row_of) {
    std::vector<typename Sorted::value_type> gone, added;
    std::set_difference(before.begin(), before.end(), after.begin(), after.end(), std::back_inserter(gone));
    std::set_difference(after.begin(), after.end(), before.begin(), before.end(), std::back_inserter(added));
    for (const auto& one : gone) sink(erasure_of(table, row_of(one)));
    for (const auto& one : added) sink({table, false, row_of(one)});
}

void compare_lids(std::vector<LidEntry> before, std::vector<LidEntry> after, const EditSink& sink) {
    std::ranges::sort(before);
    std::ranges::sort(after);
    compare(Table::lids, before, after, sink, [](const LidEntry& entry) {
        return numbers(entry.port.value(), entry.first.value(), entry.last.value(), entry.departure);
    });
}

void compare_drains(Database& database, const Drains& after, const EditSink& sink) {
    std::vector<Row> list, cables;
    for (const auto& [node, port] : after.list) list.push_back(numbers(list.size() + 1, node.value(), port.value()));
    for (const auto& [near, far] : after.cables)
        cables.push_back(
            numbers(cables.size() + 1, near.node.value(), near.port.value(), far.node.value(), far.port.value()));
    compare(Table::drains, rows_of(database, Table::drains), list, sink, std::identity{});
    compare(Table::drained_cables, rows_of(database, Table::drained_cables), cables, sink, std::identity{});
}

void compare_keys(const KeyRecords& before, const KeyRecords& after, const EditSink& sink) {
    for (const bool is_pending : {false, true}) {
        const auto keys = is_pending ? &KeyRecords::pending : &KeyRecords::held;
        compare(Table::m_keys, before.*keys, after.*keys, sink,
                [&](const auto& key) { return numbers(key.first.value(), key.second, is_pending); });
    }
    compare(Table::neighbors, before.neighbours, after.neighbours, sink, [](const auto& cable) {
        const auto& [near, far] = cable;
        return numbers(near.first.value(), near.second.value(), far.first.value(), far.second.value());
    });
}

}  // namespace

std::string sql_for(const Edit& edit) {
    const Schema& schema = schema_of(edit.table);
    const std::string places = fmt::to_string(fmt::join(std::string(edit.row.size(), '?'), ", "));
    return edit.erases ? fmt::format("DELETE FROM {} WHERE ({}) = ({})", schema.name, schema.key, places)
                       : fmt::format("REPLACE INTO {} ({}) VALUES ({})", schema.name, schema.columns(), places);
}

bool is_valid(const Edit& edit) {
    if (static_cast<std::size_t>(edit.table) >= table_count) return false;
    const Schema& schema = schema_of(edit.table);
    if (edit.erases) return edit.row.size() == count_columns(schema.key);
    return edit.row.size() == count_columns(schema.columns()) && attempt([&] {
               (Loader{}.*schema.load)(edit.row);
               return Done{};
           });
}

std::vector<Row> rows_of(Database& database, Table table) {
    std::vector<Row> rows;
    for (Statement query = select_all(database, schema_of(table)); query.next_row();) rows.push_back(query.cells());
    return rows;
}

State read_state(Database& database) {
    Loader loader;
    for (const Schema& schema : schemas)
        for (Statement query = select_all(database, schema); query.next_row();) (loader.*schema.load)(query.cells());
    return loader.finish();
}

void empty_tables(Database& database) {
    for (const Schema& schema : schemas) database.execute(fmt::format("DELETE FROM {}", schema.name));
}

void for_each_edit(Database& database, const Storage::Values& before, const Storage::Values& after,
                   const Changes& changes, const EditSink& sink) {
    if (before.lids != after.lids) compare_lids(*before.lids, *after.lids, sink);
    if (before.drains != after.drains) compare_drains(database, *after.drains, sink);
    if (before.keys != after.keys) compare_keys(*before.keys, *after.keys, sink);
    if (!is_equal(before.partitions, after.partitions))
        sink({Table::policy, false, {partitions_file, *after.partitions}});
    if (!is_equal(before.options, after.options)) sink({Table::policy, false, {options_file, *after.options}});

    if (changes.forget_registrations)
        for (Row& row : rows_of(database, Table::registrations)) sink(erasure_of(Table::registrations, std::move(row)));
    for (const auto& [key, record] : changes.registrations)
        sink(record.empty() ? erasure_of(Table::registrations, {key})
                            : Edit{Table::registrations, false, {key, record}});

    std::uint64_t id = database.number("SELECT max(id) FROM events");
    for (const Event& event : changes.events) {
        Row row = numbers(++id, event.time.time_since_epoch().count(), event.severity);
        row.emplace_back(event.text);
        sink({Table::events, false, std::move(row)});
        if (id > most_events) sink(erasure_of(Table::events, numbers(id - most_events)));
    }
}

}  // namespace weft::store
