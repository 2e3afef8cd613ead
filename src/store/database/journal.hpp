// Every edit of weft.db gets the next number, and is recorded in the transaction that makes it. Another folder can so
// be kept equal to this one: its owner, the follower, asks for all that came after the last entry that it has.
#pragma once

#include <array>
#include <optional>

#include "store/database/tables.hpp"

namespace weft::store {

// Beyond this the oldest entries go. A follower that is further behind gets a whole copy instead.
inline constexpr std::uint64_t most_journal_bytes = 4 << 20;

struct JournalPosition {
    std::uint64_t number = 0;
    // Random. Two folders that were written apart use the same numbers for different edits, but not the same tags.
    std::uint64_t tag = 0;

    bool operator==(const JournalPosition&) const = default;
};

struct JournalEntry {
    JournalPosition position;
    Edit edit;
};

// What brings a follower up to date.
struct JournalUpdate {
    JournalPosition base;
    // Every row as it was at `base`. It is set if the follower's position is not in the journal, or no longer.
    std::optional<std::vector<Edit>> whole_copy;
    std::vector<JournalEntry> entries;  // those after `base`
};

// The only code that writes the tables. Make one inside a transaction, and use it for that transaction alone.
class Journal {
public:
    explicit Journal(Database& database);

    [[nodiscard]] JournalPosition last() const { return last_; }
    [[nodiscard]] JournalUpdate update_after(JournalPosition position) const;

    // Carries out an edit of this manager's own, under the next number.
    void append(const Edit& edit) { apply({last_.number + 1, own_tag_}, edit); }
    // Carries out another journal's edits, under that journal's numbers. Throws if they are malformed, or do not
    // continue from last().
    void follow(const JournalUpdate& update);
    // Call it after the last edit.
    void trim();

private:
    void start_over(JournalPosition position, const std::vector<Edit>& whole_copy);
    void apply(JournalPosition position, const Edit& edit);
    void edit_table(const Edit& edit);

    Database& database_;
    Statement record_;
    std::array<std::optional<Statement>, table_count> puts_, erasures_;  // prepared at first use
    std::uint64_t own_tag_;
    JournalPosition last_;
    std::uint64_t total_bytes_ = 0;  // of all entries so far, trimmed ones too
};

}  // namespace weft::store
