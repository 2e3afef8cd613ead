#include "store/database/journal.hpp"

#include <algorithm>

namespace weft::store {
namespace {

// No less than an entry takes in the file.
std::uint64_t size_of_entry(const Edit& edit) {
    std::uint64_t size = 48;
    for (const Cell& cell : edit.row) size += cell.index() == 0 ? 9 : 4 + std::get<std::string>(cell).size();
    return size;
}

JournalPosition position_in(Statement& row) {
    return {static_cast<std::uint64_t>(row.number(0)), static_cast<std::uint64_t>(row.number(1))};
}

}  // namespace

// The journal is never empty: it begins with a row that has a position but no edit, and trim() keeps the newest row.
Journal::Journal(Database& database)
    : database_(database),
      record_(database, "INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"),
      own_tag_(database.number("SELECT random()")) {
    Statement newest(database, "SELECT number, tag, total_bytes FROM journal ORDER BY number DESC LIMIT 1");
    if (!newest.next_row()) throw FileFault{"its journal is damaged", true};
    last_ = position_in(newest);
    total_bytes_ = newest.number(2);
}

JournalUpdate Journal::update_after(JournalPosition position) const {
    Statement row(database_,
                  "SELECT number, tag, target, erases, cell1, cell2, cell3, cell4, cell5 FROM journal "
                  "WHERE number >= ? ORDER BY number");
    row.bind_all(position.number);
    if (row.next_row() && position_in(row) == position) {
        JournalUpdate update{position};
        while (row.next_row())
            update.entries.push_back(
                {position_in(row), {static_cast<Table>(row.number(2)), row.number(3) != 0, row.cells(4)}});
        return update;
    }
    std::vector<Edit> copy;
    for (std::size_t index = 0; index < table_count; ++index)
        for (Row& cells : rows_of(database_, static_cast<Table>(index)))
            copy.push_back({static_cast<Table>(index), false, std::move(cells)});
    return {last_, std::move(copy)};
}

void Journal::follow(const JournalUpdate& update) {
    if (!std::ranges::all_of(update.entries, is_valid, &JournalEntry::edit) ||
        (update.whole_copy && !std::ranges::all_of(*update.whole_copy, is_valid)))
        throw FileFault{"the update holds a malformed row"};
    if (update.whole_copy) start_over(update.base, *update.whole_copy);
    if (update.base != last_) throw FileFault{"the update is for a folder with another history"};
    for (const auto& [position, edit] : update.entries) {
        if (position.number != last_.number + 1) throw FileFault{"the update leaves out an entry"};
        apply(position, edit);
    }
}

void Journal::trim() {
    Statement(database_,
              "DELETE FROM journal WHERE number < "
              "(SELECT number FROM journal WHERE total_bytes >= ? ORDER BY number LIMIT 1)")
        .run(total_bytes_ - std::min(total_bytes_, most_journal_bytes));
}

void Journal::start_over(JournalPosition position, const std::vector<Edit>& whole_copy) {
    empty_tables(database_);
    for (const Edit& edit : whole_copy) edit_table(edit);
    database_.execute("DELETE FROM journal");
    record_.run(position.number, position.tag, total_bytes_);
    last_ = position;
}

void Journal::apply(JournalPosition position, const Edit& edit) {
    edit_table(edit);
    total_bytes_ += size_of_entry(edit);
    record_.run(position.number, position.tag, total_bytes_, static_cast<std::uint64_t>(edit.table), edit.erases,
                edit.row);
    last_ = position;
}

void Journal::edit_table(const Edit& edit) {
    std::optional<Statement>& statement = (edit.erases ? erasures_ : puts_).at(static_cast<std::size_t>(edit.table));
    if (!statement) statement.emplace(database_, sql_for(edit));
    statement->run(edit.row);
}

}  // namespace weft::store
