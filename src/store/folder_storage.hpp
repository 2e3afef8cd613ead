#pragma once

#include <filesystem>
#include <mutex>
#include <optional>

#include "base/event_loop.hpp"
#include "base/files.hpp"
#include "base/log.hpp"
#include "store/state_file.hpp"
#include "store/storage.hpp"

namespace weft {

// Storage in the cache folder: the state file, and OpenSM's guid2lid beside it. It reads when it is made, and writes
// on the given loop, a few times a second at most. What the disk refuses is kept, and tried again.
class FolderStorage final : public Storage, public store::RegistrationStore {
public:
    FolderStorage(const std::filesystem::path& folder, EventLoop& writer, const Log& log);
    // Writes what is still unwritten. The writer's loop must be at rest.
    ~FolderStorage() override { write(); }

    void save_lids(std::vector<LidEntry> lids) override;
    void save_drains(std::vector<Drain> drains) override;
    Result<Done> save_keys(KeyRecords records) override;

    store::RegistrationStore* registrations() override { return this; }
    store::Registrations take_registrations() override { return std::exchange(registrations_, {}); }
    void keep(const store::Registration& registration) override;
    void drop(const store::Registration& registration) override;

    // Those of earlier runs, the oldest first.
    std::vector<store::Event> take_events() { return std::exchange(events_, {}); }
    // For any thread.
    void save_event(store::Event event);

    // Adds the registrations of an opensm-sa.dump to those that the SA will take. Call it before the SA starts.
    void import_dump(std::string_view text, const std::string& file);
    // From now on, keeps an opensm-sa.dump at this path current. An empty path ends that. For any thread.
    void keep_dump(std::filesystem::path path, std::uint64_t subnet_prefix);

private:
    struct DumpWish {
        std::filesystem::path path;
        std::uint64_t subnet_prefix = 0;
    };

    std::optional<store::State> open_state();
    bool set_aside(const store::FileFault& fault);
    void complain(const store::FileFault& fault);

    void note(const std::function<void(store::Changes&)>& change);
    // Returns how long to rest.
    Duration write();
    bool write_state();
    void write_dump(const DumpWish& wish);
    void write_text(const std::filesystem::path& path, std::string_view text, Readers readers, bool& due);

    std::filesystem::path guid2lid_, state_path_;
    const Log& log_;
    std::optional<Diagnostic> unreadable_keys_;
    store::Registrations registrations_;
    std::vector<store::Event> events_;

    std::mutex mutex_;
    store::Changes noted_;
    DumpWish dump_wish_;

    // The writer's own.
    std::optional<store::StateFile> file_;
    store::Changes unwritten_;
    std::optional<std::vector<LidEntry>> latest_lids_;
    std::optional<std::vector<Drain>> latest_drains_;
    std::filesystem::path dumped_to_;
    bool guid2lid_due_ = false;
    bool dump_due_ = false;
    bool failing_ = false;
    ThrottledLog throttled_;

    EventLoop& loop_;
    Timer rest_;
    Wakeup writer_;
};

// What a FolderStorage would start from, in memory only. It makes, locks and changes no file.
class FolderCopy final : public Storage, public store::RegistrationStore {
public:
    FolderCopy(const std::filesystem::path& folder, const Log& log);

    void import_dump(std::string_view text, const std::string& file);

    store::RegistrationStore* registrations() override { return this; }
    store::Registrations take_registrations() override { return std::exchange(registrations_, {}); }
    void keep(const store::Registration& /*registration*/) override {}
    void drop(const store::Registration& /*registration*/) override {}

private:
    const Log& log_;
    store::Registrations registrations_;
};

}  // namespace weft
