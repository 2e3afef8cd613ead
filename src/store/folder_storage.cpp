#include "store/folder_storage.hpp"

#include <algorithm>
#include <utility>

#include "store/text/text_files.hpp"

namespace weft {
namespace {

constexpr Duration write_interval = 250ms;
// How often a failed write is tried again, and a removed file is looked for.
constexpr Duration check_interval = 1s;
// A write that takes longer counts as failed.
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

// A three-way merge. Applies to `ours` what another process has added to `base` and removed from it, as `theirs` shows.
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
      loop_(writer),
      writer_(folder, log),
      next_write_(writer, [this] { write_if_due(); }),
      wakeup_(writer, [this] { write_if_due(); }) {
    start_from(writer_.open());
    drains_at_start_ = drains_and_cables();
    wanted_ = tried_ = latest();
    stored_ = writer_.stored();
    trouble_ = writer_.trouble();
    wakeup_.signal();
}

FolderStorage::~FolderStorage() {
    write();
    if (!read_late_.drains && !read_late_.keys) return;
    merge_reread();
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
    note([&](store::Changes&) { sa_dump_ = {std::move(path), subnet_prefix}; });
}

void FolderStorage::reread() {
    const std::scoped_lock lock(mutex_);
    ++rereads_asked_;
    wakeup_.signal();
}

bool FolderStorage::merge_reread() {
    std::unique_lock lock(mutex_);
    const store::FolderWriter::ReadLate late = read_late_;
    std::vector<LidEntry> guid2lid = std::exchange(reread_lids_, {});
    const bool is_complete = rereads_done_ == rereads_asked_;
    lock.unlock();

    if (!guid2lid.empty()) save_lids(store::overrule_lids(lids(), std::move(guid2lid)));
    if (!late.drains && !late.keys) return is_complete;
    if (late.drains) merge_drains(*late.drains);
    if (late.keys) merge_keys(*late.keys);
    lock.lock();
    if (late.drains) read_late_.drains.reset();
    if (late.keys == read_late_.keys) read_late_.keys.reset();
    wakeup_.signal();
    return is_complete;
}

// weft.db was locked by another manager at the start, or unreadable. Both may have drained or undrained since.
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
    if (!must_read && !is_awaited && loop_.now() < no_write_before_)
        return next_write_.start_no_later_than(no_write_before_);
    write();
    if (must_read) read_again();
    no_write_before_ = loop_.now() + (writer_.trouble() ? check_interval : write_interval);
    next_write_.start_after(check_interval);
}

void FolderStorage::write() {
    std::unique_lock lock(mutex_);
    Values wanted = wanted_;
    // Until merge_reread() has merged what was read late, the manager's values would erase it.
    if (read_late_.drains) wanted.drains = nullptr;
    if (read_late_.keys) wanted.keys = nullptr;
    store::Changes changes = std::exchange(noted_, {});
    const store::FolderWriter::SaDumpTarget dump = sa_dump_;
    if (!waiting_since_) waiting_since_ = loop_.now();
    lock.unlock();

    store::FolderWriter::ReadLate late = writer_.write(wanted, std::move(changes), dump);

    lock.lock();
    if (late.drains) read_late_.drains = std::move(late.drains);
    if (late.keys) read_late_.keys = std::move(late.keys);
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

    std::vector<LidEntry> lids = is_current ? store::read_guid2lid(writer_.folder(), log_) : std::vector<LidEntry>{};
    std::optional<KeyRecords> records = writer_.read_keys();

    lock.lock();
    reread_lids_ = std::move(lids);
    if (records) read_late_.keys = std::move(records);
    rereads_done_ = asked;
}

}  // namespace weft
