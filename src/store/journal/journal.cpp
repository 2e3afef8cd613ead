#include "store/journal/journal.hpp"

#include <algorithm>
#include <random>
#include <unordered_set>
#include <utility>

namespace weft::store {

const Journal::Entry* Journal::Table::find(std::string_view key) const {
    const auto found = by_key.find(key);
    return found == by_key.end() ? nullptr : &*found->second;
}

bool Journal::Table::holds(const Edit& edit) const {
    const Entry* entry = find(edit.key);
    return entry != nullptr ? entry->edit.value == edit.value : !edit.value;
}

std::vector<Edit> Journal::Table::erasures_of_all_but(const std::vector<std::string_view>& keys) const {
    const std::unordered_set<std::string_view> kept(keys.begin(), keys.end());
    std::vector<Edit> edits;
    for (const Entry& entry : entries)
        if (!kept.contains(entry.edit.key)) edits.push_back({entry.edit.key});
    return edits;
}

void Journal::Table::put(StampedEdit edit, std::uint64_t number) {
    if (const auto old = by_key.extract(edit.edit.key))
        (old.mapped()->edit.value ? entries : erasures).erase(old.mapped());
    std::list<Entry>& list = edit.edit.value ? entries : erasures;
    const auto added = list.insert(list.end(), {std::move(edit), number});
    by_key.emplace(added->edit.key, added);
    last = number;
    if (erasures.size() <= most_erasures) return;
    forgotten = erasures.front().number;
    by_key.erase(erasures.front().edit.key);
    erasures.pop_front();
}

Journal::Journal() { start_from({}); }

void Journal::start_from(std::vector<Update> stored) {
    const std::scoped_lock lock(mutex_);
    std::random_device chance;
    run_ = std::uniform_int_distribution<std::uint64_t>(1)(chance);
    // Every topic begins above 0, so that a new follower is told of an empty one too.
    last_ = 1;
    for (Table& table : tables_) table = {.last = last_};
    for (Update& update : stored) {
        Table& table = table_of(update.topic);
        table.seen = std::move(update.seen);
        for (StampedEdit& edit : update.edits) table.put(std::move(edit), ++last_);
    }
}

void Journal::apply(Topic topic, std::vector<Edit> edits) {
    const std::scoped_lock lock(mutex_);
    write_changes(topic, std::move(edits));
}

void Journal::affirm(Topic topic, const std::vector<std::string>& keys) {
    const std::scoped_lock lock(mutex_);
    for (const std::string& key : keys) {
        const Entry* entry = table_of(topic).find(key);
        write(topic, entry != nullptr ? entry->edit : Edit{key});
    }
    if (!keys.empty()) announce(topic);
}

void Journal::replace(Topic topic, std::vector<Record> records) {
    std::vector<std::string_view> keys;
    keys.reserve(records.size());
    for (const Record& record : records) keys.emplace_back(record.key);
    const std::scoped_lock lock(mutex_);
    std::vector<Edit> edits = table_of(topic).erasures_of_all_but(keys);
    for (Record& record : records) edits.push_back({std::move(record.key), std::move(record.value)});
    write_changes(topic, std::move(edits));
}

void Journal::write_changes(Topic topic, std::vector<Edit> edits) {
    const std::uint64_t before = last_;
    Table& table = table_of(topic);
    for (Edit& edit : edits)
        if (!table.holds(edit)) write(topic, std::move(edit));
    if (last_ == before) return;
    // It is no longer a copy of anyone's.
    if (!is_ordered(topic)) table.taken.clear();
    announce(topic);
}

void Journal::write(Topic topic, Edit edit) {
    Table& table = table_of(topic);
    ++last_;
    if (is_ordered(topic)) table.seen[run_] = last_;
    table.put({std::move(edit), is_ordered(topic) ? Stamp{run_, last_} : Stamp{}}, last_);
}

void Journal::announce(Topic topic) const {
    for (const auto& notice : watchers_) notice(topic);
}

std::vector<Record> Journal::read(Topic topic) const {
    const std::scoped_lock lock(mutex_);
    std::vector<Record> records;
    for (const Entry& entry : table_of(topic).entries)
        records.push_back({entry.edit.key, entry.edit.value.value_or("")});
    return records;
}

std::optional<std::string> Journal::find(Topic topic, const std::string& key) const {
    const std::scoped_lock lock(mutex_);
    const Entry* entry = table_of(topic).find(key);
    return entry != nullptr ? entry->edit.value : std::nullopt;
}

std::uint64_t Journal::last(Topic topic) const {
    const std::scoped_lock lock(mutex_);
    return table_of(topic).last;
}

std::uint64_t Journal::last_order() const {
    const std::scoped_lock lock(mutex_);
    std::uint64_t last = 0;
    for (const Topic topic : all_topics)
        if (is_ordered(topic)) last = std::max(last, table_of(topic).last);
    return last;
}

std::uint64_t Journal::last() const {
    const std::scoped_lock lock(mutex_);
    return last_;
}

std::uint64_t Journal::run() const {
    const std::scoped_lock lock(mutex_);
    return run_;
}

std::vector<Update> Journal::updates_after(std::span<const std::pair<Topic, std::uint64_t>> numbers) const {
    const std::scoped_lock lock(mutex_);
    std::vector<Update> updates;
    for (const auto& [topic, number] : numbers) {
        const Table& table = table_of(topic);
        if (number >= table.last) continue;
        Update update{topic, number < table.forgotten ? 0 : number, table.last, table.seen};
        std::vector<const Entry*> changed;
        for (const auto* list : {&table.entries, &table.erasures})
            for (auto entry = list->rbegin(); entry != list->rend() && entry->number > update.after; ++entry)
                changed.push_back(&*entry);
        std::ranges::sort(changed, {}, &Entry::number);
        for (const Entry* entry : changed)
            if (entry->edit.value || is_ordered(topic) || update.after != 0)
                update.edits.push_back({entry->edit, entry->stamp});
        updates.push_back(std::move(update));
    }
    return updates;
}

std::uint64_t Journal::taken_from(std::uint64_t run, Topic topic) const {
    const std::scoped_lock lock(mutex_);
    const auto& taken = table_of(topic).taken;
    return taken.contains(run) ? taken.at(run) : 0;
}

std::optional<Journal::Taken> Journal::take(std::uint64_t run, Update update, Winner winner) {
    const std::scoped_lock lock(mutex_);
    const Topic topic = update.topic;
    Table& table = table_of(topic);
    const std::uint64_t had = table.taken.contains(run) ? table.taken.at(run) : 0, before = last_;
    if (update.after > had) return std::nullopt;
    Taken taken;
    if (update.last <= had) return taken;

    if (update.after == 0) {
        std::vector<std::string_view> keys;
        keys.reserve(update.edits.size());
        for (const StampedEdit& each : update.edits) keys.emplace_back(each.edit.key);
        // The sender lacks these. In an ordered topic that is an erasure only if it once knew of them.
        for (const Edit& erasure : table.erasures_of_all_but(keys)) {
            const Stamp stamp = table.find(erasure.key)->stamp;
            if (is_ordered(topic) && !covers(update.seen, stamp)) continue;
            table.put({erasure, stamp}, ++last_);
            taken.changes.push_back(erasure);
        }
    }
    for (StampedEdit& theirs : update.edits) {
        if (is_ordered(topic)) {
            merge(topic, std::move(theirs), update.seen, winner, taken);
        } else if (!table.holds(theirs.edit)) {
            taken.changes.push_back(theirs.edit);
            write(topic, std::move(theirs.edit));
        }
    }
    if (!is_ordered(topic)) table.taken.clear();
    table.taken[run] = update.last;
    for (const auto& [writer, number] : is_ordered(topic) ? update.seen : Seen{})
        if (!covers(table.seen, {writer, number})) {
            table.seen[writer] = number;
            table.last = ++last_;
        }
    if (last_ != before) announce(topic);
    return taken;
}

void Journal::merge(Topic topic, StampedEdit theirs, const Seen& they_saw, Winner winner, Taken& taken) {
    Table& table = table_of(topic);
    const Entry* ours = table.find(theirs.edit.key);
    const bool is_same = table.holds(theirs.edit);
    if (covers(table.seen, theirs.stamp)) {
        // The sender has forgotten the erasure's own stamp, and shows that of the record which it erased.
        if (is_same || theirs.edit.value || ours->stamp != theirs.stamp) return;
    } else if (ours != nullptr && !covers(they_saw, ours->stamp)) {
        if (is_same && theirs.stamp < ours->stamp) return;
        if (!is_same) {
            const bool theirs_stands =
                winner == Winner::lesser ? theirs.edit.value < ours->edit.value : winner == Winner::theirs;
            Conflict conflict{theirs.edit.key, ours->edit.value, theirs.edit.value};
            if (theirs_stands) {
                std::swap(conflict.kept, conflict.lost);
                taken.changes.push_back(theirs.edit);
            }
            // The verdict is a new edit, which replaces both wherever it comes.
            write(topic, {conflict.key, conflict.kept});
            taken.conflicts.push_back(std::move(conflict));
            return;
        }
    }
    if (!is_same) taken.changes.push_back(theirs.edit);
    table.put(std::move(theirs), ++last_);
}

Journal::Watch::Watch(Journal& journal, std::function<void(Topic)> notice) : journal_(journal) {
    const std::scoped_lock lock(journal_.mutex_);
    place_ = journal_.watchers_.insert(journal_.watchers_.end(), std::move(notice));
}

Journal::Watch::~Watch() {
    const std::scoped_lock lock(journal_.mutex_);
    journal_.watchers_.erase(place_);
}

}  // namespace weft::store
