// The service that keeps the list of findings. It assesses the fabric on its own loop when a pass has ended, and holds
// the last report ready for any number of readers.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "base/mailbox.hpp"
#include "health/assessor.hpp"
#include "snapshot/service.hpp"

namespace weft::health {

// Every member function is for any thread.
class Monitor final : public Service {
public:
    using ReadCounters = std::function<std::shared_ptr<const perf::Report>()>;
    using Reader = std::function<void(std::shared_ptr<const Report>)>;

    Monitor(const ServiceSetup& setup, store::Journal& journal, ReadCounters counters);

    void publish(std::shared_ptr<const Snapshot> snapshot) override;
    void yield(bool manager_is_busy) override;
    // Something else that findings follow from has changed, such as the counters.
    void look_soon() { news_.signal(); }

    // The last report, with no waiting. It is a fraction of a second behind a change. It is null at first, and
    // while the manager gives no status.
    [[nodiscard]] std::shared_ptr<const Report> latest() const;
    // Calls back, on the monitor's loop, with a report on the manager's status as it is after this call.
    void refresh(Reader reader);

private:
    struct Look {
        ManagerStatus status;
        Reader reader;
    };

    void schedule();
    void assess();
    // Returns the one before.
    std::shared_ptr<const Report> hold_ready(std::shared_ptr<const Report> report);

    EventLoop& loop_;
    ManagerControl& manager_;
    ReadCounters counters_;
    Assessor assessor_;
    std::atomic<bool> leads_ = false, manager_is_busy_ = false;
    mutable std::mutex mutex_;
    std::shared_ptr<const Report> latest_;
    std::optional<ManagerStatus> status_;  // the newest of those that wait
    std::vector<Reader> readers_;
    Instant rested_at_;
    Timer next_look_{loop_, [this] { refresh({}); }};
    Timer assessment_{loop_, [this] { assess(); }};
    Timer expiry_{loop_, [this] { hold_ready(nullptr); }};
    Wakeup news_{loop_, [this] { schedule(); }};
    Mailbox<Look> looks_;
    store::Journal::Watch watch_;
};

}  // namespace weft::health
