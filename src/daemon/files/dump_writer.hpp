// The service that keeps OpenSM's dump files current. It works on a thread of its own, at the lowest priority.
#pragma once

#include <condition_variable>
#include <filesystem>
#include <memory>
#include <mutex>
#include <thread>

#include "snapshot/service.hpp"

namespace weft {

// Its functions are for any thread, and never wait for the disk. Its destructor writes what is still due.
class DumpWriter final : public Service {
public:
    // Removes the half-written files that a crash may have left in `folder`.
    DumpWriter(const ServiceSetup& setup, const std::filesystem::path& folder);

    void publish(std::shared_ptr<const Snapshot> snapshot) override;
    // Writes every dump file, even those that the settings leave out.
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

    // Only the thread uses these.
    std::shared_ptr<const Snapshot> written_;
    bool failing_ = false;

    std::jthread thread_;
};

}  // namespace weft
