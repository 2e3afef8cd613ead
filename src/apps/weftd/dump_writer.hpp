#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "base/log.hpp"
#include "snapshot/snapshot.hpp"

namespace weft {

// Keeps OpenSM's dump files current, on a thread that yields to all others. Its functions are for any thread, and never
// wait for the disk.
class DumpWriter {
public:
    explicit DumpWriter(const Log& log);
    DumpWriter(const DumpWriter&) = delete;
    DumpWriter& operator=(const DumpWriter&) = delete;
    // Writes what is still due.
    ~DumpWriter() = default;

    // Null while this manager is not the master.
    void follow(std::shared_ptr<const Snapshot> snapshot);
    // All of them, whatever the settings.
    void write_all();

private:
    void run(const std::stop_token& stop);
    void write(const std::shared_ptr<const Snapshot>& snapshot, bool everything);

    const Log& log_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::shared_ptr<const Snapshot> latest_;
    bool is_master_ = false;
    bool due_ = false;
    bool requested_ = false;

    // The thread's own.
    std::shared_ptr<const Snapshot> written_;
    bool failing_ = false;

    std::jthread thread_;
};

}  // namespace weft
