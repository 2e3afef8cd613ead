// The tables of weft.db: how their rows become a State, and how a change of state becomes edits of single rows.
// To store something new, add a step in formats.cpp, and a Table here with its two directions.
#pragma once

#include <functional>

#include "store/database/changes.hpp"
#include "store/database/sqlite.hpp"

namespace weft::store {

// The journal stores these numbers, so add new ones at the end.
enum class Table : std::uint8_t { lids, drains, drained_cables, m_keys, neighbors, policy, registrations, events };
inline constexpr std::size_t table_count = 8;

// Puts a row in the place of any with the same key, or erases one. To erase, `row` holds only the key's cells.
struct Edit {
    Table table{};
    bool erases = false;
    Row row;

    bool operator==(const Edit&) const = default;
};
using EditSink = std::function<void(const Edit&)>;

// The statement that carries out such an edit, with a ? for each cell of its row.
std::string sql_for(const Edit& edit);
// False if the edit names no table, or its row would be taken for damage when it is read.
bool is_valid(const Edit& edit);

// In the order of their keys.
std::vector<Row> rows_of(Database& database, Table table);
State read_state(Database& database);
void empty_tables(Database& database);

// The edits that take the tables from `before`, which they must hold, to `after` with the changes. Rows that stay the
// same give none, so one host's LID is one edit however large the fabric is.
void for_each_edit(Database& database, const Storage::Values& before, const Storage::Values& after,
                   const Changes& changes, const EditSink& sink);

}  // namespace weft::store
