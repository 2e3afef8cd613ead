// The open cache folder of a running daemon, with the log whose lines it stores as events. The two are made together,
// since the storage writes its own messages to that log.
#pragma once

#include <optional>

#include "config/config.hpp"
#include "store/event_log.hpp"
#include "store/folder_storage.hpp"

namespace weft {

// Destroy it with the disk's loop at rest.
class CacheFolder {
public:
    // Every line of log() also goes to `output`.
    CacheFolder(const Config& config, EventLoop& disk, Log::Sink output)
        : log_(std::move(output), std::bind_front(&CacheFolder::keep, this)),
          storage_(config.cache_folder, disk, log_) {
        events_.emplace(storage_.take_events(), std::bind_front(&FolderStorage::save_event, &storage_));
        for (const auto& [severity, line] : std::exchange(early_lines_, {})) keep(severity, line, {});
        if (!config.registrations.empty()) storage_.import_dump(config.registrations, config.files.registrations);
        follow(config);
    }

    // For any thread. Starts, moves or ends the dump of the SA's registrations, as a reloaded Config says.
    void follow(const Config& config) {
        storage_.keep_dump(config.dump_registrations ? config.dump_folder + "/opensm-sa.dump" : "",
                           config.subnet_prefix);
    }

    [[nodiscard]] const Log& log() const { return log_; }
    Storage& storage() { return storage_; }
    store::EventLog& events() { return *events_; }

private:
    void keep(Severity severity, std::string_view line, const Mentions& about) {
        if (events_)
            events_->add(severity, line, about);
        else
            early_lines_.emplace_back(severity, line);
    }

    std::vector<std::pair<Severity, std::string>> early_lines_;  // logged while the storage was being opened
    std::optional<store::EventLog> events_;
    Log log_;
    FolderStorage storage_;
};

}  // namespace weft
