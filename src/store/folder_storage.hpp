#pragma once

#include <filesystem>
#include <mutex>
#include <optional>

#include "base/event_loop.hpp"
#include "base/log.hpp"

#include "store/storage.hpp"

namespace weft {

// Storage in the cache folder. It reads when it is made, and writes on the given loop.
class FolderStorage final : public Storage {
public:
    FolderStorage(const std::filesystem::path& folder, EventLoop& writer, const Log& log);
    // Writes what is still unwritten. The writer's loop must be at rest.
    ~FolderStorage() override { write(); }

    void save_lids(std::vector<LidEntry> lids) override;

private:
    void write();

    std::filesystem::path guid2lid_;
    const Log& log_;
    bool failing_ = false;

    std::mutex mutex_;
    std::optional<std::vector<LidEntry>> unwritten_;
    Wakeup writer_;
};

}  // namespace weft
