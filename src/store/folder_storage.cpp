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
        case StoredItem::orders: return true;
        case StoredItem::keys: return a.keys == b.keys;
        case StoredItem::policy: break;
    }
    return a.partitions == b.partitions && a.options == b.options;
}

}  // namespace

FolderStorage::FolderStorage(const std::filesystem::path& folder, EventLoop& writer, const Log& log)
    : FolderCopy(log),
      loop_(writer),
      writer_(folder, log),
      next_write_(writer, [this] { write_if_due(); }),
      wakeup_(writer, [this] { write_if_due(); }) {
    start_from(writer_.open());
    writer_.has_started(journal());
    tried_number_ = stored_number_ = writer_.stored_number();
    wanted_ = tried_ = latest();
    stored_ = writer_.stored();
    trouble_ = writer_.trouble();
    wakeup_.signal();
}

FolderStorage::~FolderStorage() {
    write();
    if (!read_late_.journal && !read_late_.keys) return;
    merge_reread();
    write();
}

Durability FolderStorage::durability(StoredItem item) const {
    const std::uint64_t number = item == StoredItem::orders ? journal().last_order() : 0;
    const std::scoped_lock lock(mutex_);
    if (is_same(item, wanted_, stored_) && number <= stored_number_) return Durability::safe;
    const bool is_stalled = waiting_since_ && loop_.now() - *waiting_since_ > longest_write;
    const bool was_tried = is_same(item, wanted_, tried_) && number <= tried_number_;
    return is_stalled || (trouble_ && was_tried) ? Durability::failed : Durability::pending;
}

std::uint64_t FolderStorage::safe_number() const {
    const std::scoped_lock lock(mutex_);
    return stored_number_;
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

// The journal calls this under its own lock, so no function here may use the journal while it holds `mutex_`.
void FolderStorage::notice_change(store::Topic topic) {
    if (!is_stored(topic)) return;
    const std::scoped_lock lock(mutex_);
    if (is_ordered(topic) && !waiting_since_) waiting_since_ = loop_.now();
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

void FolderStorage::copy(const std::string& key, const std::string& record) {
    note([&](store::Changes& changes) { changes.registrations[key] = record; });
}

void FolderStorage::save_event(std::uint64_t id, std::optional<store::Event> event) {
    note([&](store::Changes& changes) { changes.put_event(id, std::move(event)); });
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
    if (!late.journal && !late.keys) return is_complete;
    // weft.db was locked by another manager at the start, or unreadable. Both may have taken orders since.
    for (const store::Update& found : late.journal.value_or(std::vector<store::Update>{}))
        if (is_ordered(found.topic)) journal().take(0, found, store::Journal::Winner::ours);
    if (late.keys) {
        KeyRecords merged = *late.keys;
        merged.add_as_possible(keys());
        save_keys(std::move(merged));
    }
    lock.lock();
    if (late.journal) read_late_.journal.reset();
    if (late.keys == read_late_.keys) read_late_.keys.reset();
    wakeup_.signal();
    return is_complete;
}

void FolderStorage::write_if_due() {
    const std::uint64_t last_order = journal().last_order();
    std::unique_lock lock(mutex_);
    const bool must_read = rereads_done_ != rereads_asked_;
    const bool is_awaited = (last_order > tried_number_ && !read_late_.journal) ||
                            !is_same(StoredItem::keys, wanted_, tried_) ||
                            !is_same(StoredItem::policy, wanted_, tried_);
    lock.unlock();
    if (!must_read && !is_awaited && loop_.now() < no_write_before_)
        return next_write_.start_no_later_than(no_write_before_);
    write();
    if (must_read) read_again();
    no_write_before_ = loop_.now() + (writer_.trouble() ? check_interval : write_interval);
    next_write_.start_after(check_interval);
}

void FolderStorage::write() {
    const std::uint64_t number = journal().last();
    std::unique_lock lock(mutex_);
    Values wanted = wanted_;
    // Until merge_reread() has merged what was read late, the manager's values would erase it.
    const store::Journal* records = read_late_.journal ? nullptr : &journal();
    if (read_late_.keys) wanted.keys = nullptr;
    store::Changes changes = std::exchange(noted_, {});
    const store::FolderWriter::SaDumpTarget dump = sa_dump_;
    if (!waiting_since_) waiting_since_ = loop_.now();
    lock.unlock();

    store::FolderWriter::ReadLate late = writer_.write(wanted, records, std::move(changes), dump);
    const std::uint64_t last_order = journal().last_order();

    lock.lock();
    if (late.journal) read_late_.journal = std::move(late.journal);
    tried_number_ = read_late_.journal ? 0 : number;
    stored_number_ = writer_.stored_number();
    if (late.keys) read_late_.keys = std::move(late.keys);
    tried_ = std::move(wanted);
    stored_ = writer_.stored();
    trouble_ = writer_.trouble();
    waiting_since_ = wanted_ == tried_ && last_order <= number ? std::nullopt : std::optional(loop_.now());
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
