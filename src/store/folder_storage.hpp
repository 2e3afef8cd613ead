// Storage in the cache folder. The manager and the SA only note what they want stored, and a FolderWriter on another
// loop does the writing, so a slow disk holds up neither.
#pragma once

#include <mutex>
#include <optional>

#include "base/event_loop.hpp"
#include "store/folder_copy.hpp"
#include "store/folder_writer.hpp"

namespace weft {

// What an order may be waiting for is written at once, and the rest a few times a second at most.
class FolderStorage final : public FolderCopy {
public:
    FolderStorage(const std::filesystem::path& folder, EventLoop& writer, const Log& log);
    // Writes what is still unwritten. The writer's loop must be at rest.
    ~FolderStorage() override;

    [[nodiscard]] Durability durability(StoredItem item) const override;
    [[nodiscard]] std::shared_ptr<const KeyRecords> safe_keys() const override;
    [[nodiscard]] std::optional<Diagnostic> trouble() const override;
    void reread() override;
    bool absorb() override;

    void keep(const store::Registration& registration) override;
    void drop(const store::Registration& registration) override;

    // These two are for any thread.
    void save_event(store::Event event);
    // From now on, keeps an opensm-sa.dump at this path current. An empty path ends that.
    void keep_dump(std::filesystem::path path, std::uint64_t subnet_prefix);

private:
    void changed() override;
    void note(const std::function<void(store::Changes&)>& change);
    void write_if_due();
    void write();
    void read_again();
    void merge_drains(const Drains& found);
    void merge_keys(KeyRecords found);

    const Log& log_;
    EventLoop& loop_;
    Drains drains_at_start_;

    // Between the threads.
    mutable std::mutex mutex_;
    Values wanted_, tried_, stored_;
    store::Changes noted_;
    store::FolderWriter::DumpWish dump_wish_;
    store::FolderWriter::LateFinds finds_;
    std::vector<LidEntry> found_lids_;
    unsigned rereads_asked_ = 0, rereads_done_ = 0;
    std::optional<Diagnostic> trouble_;
    std::optional<Instant> waiting_since_;  // for the writer, whose loop may be stuck on another file too

    // The writer's own.
    store::FolderWriter writer_;
    Instant rests_until_;
    Timer next_write_;
    Wakeup wakeup_;
};

}  // namespace weft
