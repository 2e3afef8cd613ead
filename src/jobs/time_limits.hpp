// The service that ends jobs whose end was never told, as when Weft was away while their epilog ran.
//
// A job's age is counted on the loop's steady clock from when this manager first sees it, as master or as standby. So
// neither a step of the wall clock nor a peer's wrong clock ends a job early. Only the jobs that it finds on its disk
// as it starts have their earlier age from the wall clock.
#pragma once

#include <functional>
#include <map>

#include "base/mailbox.hpp"
#include "snapshot/service.hpp"

namespace weft::jobs {

// 0 if the job has none.
std::chrono::seconds time_limit_of(const Job& job, const Config& config);

class TimeLimits final : public Service {
public:
    using WallClock = std::function<std::chrono::sys_seconds()>;

    TimeLimits(const ServiceSetup& setup, store::Journal& journal, WallClock clock);

    void publish(std::shared_ptr<const Snapshot> /*snapshot*/) override { news_.signal(); }

private:
    struct Count {
        std::chrono::sys_seconds started;  // tells this job from another with its ID
        Instant from;
        bool was_reported = false;
    };

    void ask_for_status();
    void look(const ManagerStatus& status);
    void keep_counts(const Jobs& running);
    void end(const std::string& id, Count& count, std::chrono::seconds limit);

    EventLoop& loop_;
    ManagerControl& manager_;
    const Log& log_;
    WallClock clock_;
    std::map<std::string, Count> counts_;
    bool has_looked_ = false;
    std::size_t unanswered_ends_ = 0;
    Instant rested_at_;
    Timer next_look_{loop_, [this] { ask_for_status(); }};
    Wakeup news_{loop_, [this] { next_look_.start_no_later_than(std::max(loop_.now(), rested_at_)); }};
    Mailbox<ManagerStatus> statuses_{loop_, [this](const ManagerStatus& status) { look(status); }};
    Mailbox<Done> answers_{loop_, [this](Done) { --unanswered_ends_; }};
    store::Journal::Watch watch_;
};

}  // namespace weft::jobs
