// The records that outlast a manager, in memory. Each change gets the next number, so the disk and each peer can ask
// for all that came after the last number that they have. Only the latest change of each record is kept.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <span>
#include <unordered_map>

#include "store/journal/update.hpp"

namespace weft::store {

// Two managers changed one record, and neither knew of the other's change.
struct Conflict {
    std::string key;
    std::optional<std::string> kept, lost;
};

// Any thread may call it. An ordered topic, though, is written only on the manager's, which holds the Intent.
class Journal {
public:
    // Whose value stands if two journals have changed one record in different ways. With `lesser`, an erasure beats any
    // value and the lesser bytes beat the greater, so encode a value such that the lesser grants less.
    enum class Winner : std::uint8_t { lesser, ours, theirs };
    struct Taken {
        std::vector<Edit> changes;
        std::vector<Conflict> conflicts;
    };
    // A topic remembers this many erased records. A follower that has missed older ones gets the whole topic.
    static constexpr std::size_t most_erasures = 4096;

    Journal();

    // All of them at once, or as far as any reader or follower can tell. An edit that changes nothing gets no number.
    void apply(Topic topic, std::vector<Edit> edits);
    // Writes these records again as they are, or as erased. An order that changes nothing here must still count against
    // a contrary one that another manager took.
    void affirm(Topic topic, const std::vector<std::string>& keys);
    // Leaves the topic with just these records.
    void replace(Topic topic, std::vector<Record> records);

    // In the order of their last changes.
    [[nodiscard]] std::vector<Record> read(Topic topic) const;
    [[nodiscard]] std::optional<std::string> find(Topic topic, const std::string& key) const;
    // The number of the latest change: of one topic, of any ordered topic, or of any at all.
    [[nodiscard]] std::uint64_t last(Topic topic) const;
    [[nodiscard]] std::uint64_t last_order() const;
    [[nodiscard]] std::uint64_t last() const;

    // `notice` is called after each change, on the thread that made it. It must neither wait nor use the journal.
    class Watch;

    // This run's name as a writer.
    [[nodiscard]] std::uint64_t run() const;
    // For each topic that has changed since the number given with it, the changes, all as of one moment.
    [[nodiscard]] std::vector<Update> updates_after(std::span<const std::pair<Topic, std::uint64_t>> numbers) const;
    // The number of that run's journal up to which this one has its topic. 0 if it needs all of it.
    [[nodiscard]] std::uint64_t taken_from(std::uint64_t run, Topic topic) const;
    // Merges an ordered topic, and copies any other. None if the update does not go on from taken_from().
    std::optional<Taken> take(std::uint64_t run, Update update, Winner winner = Winner::lesser);
    // Forgets all, and begins a new run with these whole topics, as a restart does.
    void start_from(std::vector<Update> stored);

private:
    struct Entry : StampedEdit {
        std::uint64_t number = 0;
    };
    struct Table {
        std::list<Entry> entries, erasures;  // each in the order of their numbers
        std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key;
        std::uint64_t last = 0;
        std::uint64_t forgotten = 0;  // erasures up to this number are no longer known
        Seen seen;
        std::map<std::uint64_t, std::uint64_t> taken;  // by run

        [[nodiscard]] const Entry* find(std::string_view key) const;
        [[nodiscard]] bool holds(const Edit& edit) const;
        [[nodiscard]] std::vector<Edit> erasures_of_all_but(const std::vector<std::string_view>& keys) const;
        void put(StampedEdit edit, std::uint64_t number);
    };

    Table& table_of(Topic topic) { return tables_.at(static_cast<std::size_t>(topic)); }
    [[nodiscard]] const Table& table_of(Topic topic) const { return tables_.at(static_cast<std::size_t>(topic)); }
    void write(Topic topic, Edit edit);
    void write_changes(Topic topic, std::vector<Edit> edits);
    void merge(Topic topic, StampedEdit theirs, const Seen& they_saw, Winner winner, Taken& taken);
    void announce(Topic topic) const;

    mutable std::mutex mutex_;
    std::uint64_t run_ = 0;
    std::uint64_t last_ = 0;
    std::array<Table, all_topics.size()> tables_;
    std::list<std::function<void(Topic)>> watchers_;
};

class Journal::Watch {
public:
    Watch(Journal& journal, std::function<void(Topic)> notice);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

private:
    Journal& journal_;
    std::list<std::function<void(Topic)>>::iterator place_;
};

}  // namespace weft::store
