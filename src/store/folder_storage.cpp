#include "store/folder_storage.hpp"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

constexpr Duration usual_rest = 250ms;
// How often a failed write is tried again, and a removed file is looked for.
constexpr Duration check_interval = 1s;
constexpr Duration longest_write = 5s;

bool is_same(StoredItem item, const Storage::Values& a, const Storage::Values& b) {
    switch (item) {
        case StoredItem::lids: return a.lids == b.lids;
        case StoredItem::drains: return a.drains == b.drains;
        case StoredItem::keys: return a.keys == b.keys;
        case StoredItem::policy: break;
    }
    return a.partitions == b.partitions && a.options == b.options;
}

// Applies to `ours` what another process has added to `base` and removed from it, as `theirs` shows.
template <class T>
void merge(std::vector<T>& ours, const std::vector<T>& base, const std::vector<T>& theirs) {
    const auto has = [](const std::vector<T>& list, const T& one) { return std::ranges::count(list, one) > 0; };
    std::erase_if(ours, [&](const T& one) { return has(base, one) && !has(theirs, one); });
    for (const T& one : theirs)
        if (!has(base, one) && !has(ours, one)) ours.push_back(one);
}

}  // namespace

FolderStorage::FolderStorage(const std::filesystem::path& folder, EventLoop& writer, const Log& log)
    : FolderCopy(log),
      log_(log),
      loop_(writer),
      writer_(folder, log),
      next_write_(writer, [this] { write_if_due(); }),
      wakeup_(writer, [this] { write_if_due(); }) {
    start_from(writer_.open_state(), read_guid2lid(folder, log));
    save_keys(writer_.read_keys().value_or(KeyRecords{}));
    drains_at_start_ = drains_and_cables();
    writer_.assume_stored(latest());
    wanted_ = tried_ = latest();
    stored_ = writer_.stored();
    trouble_ = writer_.trouble();
    wakeup_.signal();
}

FolderStorage::~FolderStorage() {
    write();
    if (!finds_.drains && !finds_.keys) return;
    absorb();
    write();
}

Durability FolderStorage::durability(StoredItem item) const {
    const std::scoped_lock lock(mutex_);
    if (is_same(item, wanted_, stored_)) return Durability::safe;
    const bool is_stalled = waiting_since_ && loop_.now() - *waiting_since_ > longest_write;
    return is_stalled || (trouble_ && is_same(item, wanted_, tried_)) ? Durability::failed : Durability::pending;
}

std::shared_ptr<const KeyRecords> FolderStorage::safe_keys() const {
    const std::scoped_lock lock(mutex_);
    return stored_.keys;
}

std::optional<Diagnostic> FolderStorage::trouble() const {
    const std::scoped_lock lock(mutex_);
    if (!waiting_since_ || loop_.now() - *waiting_since_ <= longest_write) return trouble_;
    return Diagnostic{
        "E2307",
        fmt::format("has taken more than {} for one write. The fabric runs on, but a restart would forget "
                    "what changes.",
                    readable(longest_write)),
        "Check the disk, or the server that the folder is on.",
        {.file = writer_.folder()}};
}

void FolderStorage::changed() {
    const std::scoped_lock lock(mutex_);
    wanted_ = latest();
    if (!waiting_since_) waiting_since_ = loop_.now();
    wakeup_.signal();
}

void FolderStorage::note(const std::function<void(store::Changes&)>& change) {
    const std::scoped_lock lock(mutex_);
    if (noted_.empty()) wakeup_.signal();
    change(noted_);
}

void FolderStorage::keep(const store::Registration& registration) {
    note([&](store::Changes& changes) { changes.keep(registration); });
}

void FolderStorage::drop(const store::Registration& registration) {
    note([&](store::Changes& changes) { changes.drop(registration); });
}

void FolderStorage::save_event(store::Event event) {
    note([&](store::Changes& changes) { changes.add(std::move(event)); });
}

void FolderStorage::keep_dump(std::filesystem::path path, std::uint64_t subnet_prefix) {
    note([&](store::Changes&) { dump_wish_ = {std::move(path), subnet_prefix}; });
}

void FolderStorage::reread() {
    const std::scoped_lock lock(mutex_);
    ++rereads_asked_;
    wakeup_.signal();
}

bool FolderStorage::absorb() {
    std::unique_lock lock(mutex_);
    const store::FolderWriter::LateFinds finds = finds_;
    std::vector<LidEntry> guid2lid = std::exchange(found_lids_, {});
    const bool is_complete = rereads_done_ == rereads_asked_;
    lock.unlock();

    overrule_lids(std::move(guid2lid));
    if (!finds.drains && !finds.keys) return is_complete;
    if (finds.drains) merge_drains(*finds.drains);
    if (finds.keys) merge_keys(*finds.keys);
    lock.lock();
    if (finds.drains) finds_.drains.reset();
    if (finds.keys == finds_.keys) finds_.keys.reset();
    wakeup_.signal();
    return is_complete;
}

// The file was another manager's at the start, or unreadable, and orders may have been taken since.
void FolderStorage::merge_drains(const Drains& found) {
    Drains drains = drains_and_cables();
    merge(drains.list, drains_at_start_.list, found.list);
    merge(drains.cables, drains_at_start_.cables, found.cables);
    save_drains(std::move(drains));
}

// No key is dropped, since a port may hold any of them.
void FolderStorage::merge_keys(KeyRecords found) {
    for (const KeyRecords::Keys* known : {&keys().held, &keys().pending})
        for (const auto& key : *known)
            if (!found.held.contains(key)) found.pending.insert(key);
    found.neighbours.insert(keys().neighbours.begin(), keys().neighbours.end());
    save_keys(std::move(found));
}

void FolderStorage::write_if_due() {
    std::unique_lock lock(mutex_);
    const bool must_read = rereads_done_ != rereads_asked_;
    const bool is_awaited = std::ranges::any_of(std::array{StoredItem::drains, StoredItem::keys, StoredItem::policy},
                                                [this](StoredItem item) { return !is_same(item, wanted_, tried_); });
    lock.unlock();
    if (!must_read && !is_awaited && loop_.now() < rests_until_) return next_write_.start_no_later_than(rests_until_);
    write();
    if (must_read) read_again();
    rests_until_ = loop_.now() + (writer_.trouble() ? check_interval : usual_rest);
    next_write_.start_after(check_interval);
}

void FolderStorage::write() {
    std::unique_lock lock(mutex_);
    Values wanted = wanted_;
    // Until the manager has taken in what was found late, its values would erase that.
    if (finds_.drains) wanted.drains = nullptr;
    if (finds_.keys) wanted.keys = nullptr;
    store::Changes changes = std::exchange(noted_, {});
    const store::FolderWriter::DumpWish dump = dump_wish_;
    if (!waiting_since_) waiting_since_ = loop_.now();
    lock.unlock();

    store::FolderWriter::LateFinds finds = writer_.write(wanted, std::move(changes), dump);

    lock.lock();
    if (finds.drains) finds_.drains = std::move(finds.drains);
    if (finds.keys) finds_.keys = std::move(finds.keys);
    tried_ = std::move(wanted);
    stored_ = writer_.stored();
    trouble_ = writer_.trouble();
    waiting_since_ = wanted_ == tried_ ? std::nullopt : std::optional(loop_.now());
}

void FolderStorage::read_again() {
    std::unique_lock lock(mutex_);
    const unsigned asked = rereads_asked_;
    // A guid2lid that could not be written is older than what is in memory.
    const bool is_current = !trouble_;
    lock.unlock();

    std::vector<LidEntry> lids = is_current ? read_guid2lid(writer_.folder(), log_) : std::vector<LidEntry>{};
    std::optional<KeyRecords> records = writer_.read_keys();

    lock.lock();
    found_lids_ = std::move(lids);
    if (records) finds_.keys = std::move(records);
    rereads_done_ = asked;
}

}  // namespace weft
