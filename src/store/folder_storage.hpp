// Storage in the cache folder. The manager and the SA only note what they want stored, and a FolderWriter on another
// loop does the writing, so a slow disk holds up neither.
#pragma once

#include <mutex>
#include <optional>

#include "base/event_loop.hpp"
#include "store/folder_copy.hpp"
#include "store/folder_writer.hpp"

namespace weft {

// Orders, M_Keys and the policy are written at once, since an order or an SMP may wait for them. The rest is written a
// few times a second at most.
class FolderStorage final : public FolderCopy {
public:
    FolderStorage(const std::filesystem::path& folder, EventLoop& writer, const Log& log);
    // Writes what is still unwritten. The writer's loop must not be running.
    ~FolderStorage() override;

    [[nodiscard]] Durability durability(StoredItem item) const override;
    [[nodiscard]] std::uint64_t safe_number() const override;
    [[nodiscard]] std::shared_ptr<const KeyRecords> safe_keys() const override;
    [[nodiscard]] std::optional<Diagnostic> trouble() const override;
    void reread() override;
    bool merge_reread() override;

    void keep(const store::Registration& registration) override;
    void drop(const store::Registration& registration) override;
    void copy(const std::string& key, const std::string& record) override;

    // These two are for any thread.
    void save_event(std::uint64_t id, std::optional<store::Event> event);
    // From now on, keeps an opensm-sa.dump at this path current. An empty path ends that.
    void keep_dump(std::filesystem::path path, std::uint64_t subnet_prefix);

private:
    void changed() override;
    void note(const std::function<void(store::Changes&)>& change);
    void write_if_due();
    void write();
    void read_again();
    void notice_change(store::Topic topic);

    EventLoop& loop_;

    // Shared between the threads.
    mutable std::mutex mutex_;
    Values wanted_;                                       // as last saved
    Values tried_;                                        // as last given to the writer
    Values stored_;                                       // as safe on disk
    std::uint64_t tried_number_ = 0, stored_number_ = 0;  // the same of the journal
    store::Changes noted_;
    store::FolderWriter::SaDumpTarget sa_dump_;
    store::FolderWriter::ReadLate read_late_;
    std::vector<LidEntry> reread_lids_;
    unsigned rereads_asked_ = 0, rereads_done_ = 0;
    std::optional<Diagnostic> trouble_;
    // Counted from the save and not from the write, since the writer's loop may be stuck on another file.
    std::optional<Instant> waiting_since_;

    // Only for the writer's thread.
    store::FolderWriter writer_;
    Instant no_write_before_;
    Timer next_write_;
    Wakeup wakeup_;

    store::Journal::Watch watch_{journal(), [this](store::Topic topic) { notice_change(topic); }};
};

}  // namespace weft
