// With perfmgr_drain_limit, has the manager drain cables between switches that count too many errors.
#pragma once

#include <map>

#include "base/mailbox.hpp"
#include "perf/alerts/counter_warnings.hpp"
#include "snapshot/service.hpp"

namespace weft::perf {

class AutoDrain {
public:
    AutoDrain(const ServiceSetup& setup, std::function<std::chrono::sys_seconds()> clock)
        : clock_(std::move(clock)),
          loop_(setup.loop),
          manager_(setup.manager),
          log_(setup.log),
          outcomes_(setup.loop, [this](const OrderOutcome& outcome) { take_outcome(outcome); }) {}

    // Drains only the worst, so that the next sweep sees what that has changed; and none while `limit` are out of use.
    void drain_one_of(const Topology& topology, std::vector<FailingPort> failing, unsigned limit);

private:
    struct NamedPort {
        PortKey key;
        std::string name;
        Mentions about;
    };

    std::size_t count_out_of_use(const Topology& topology);
    void take_outcome(const OrderOutcome& outcome);
    void report_undrained(const NamedPort& end, std::string_view reason);

    std::function<std::chrono::sys_seconds()> clock_;
    EventLoop& loop_;
    ManagerControl& manager_;
    ThrottledLog log_;
    std::optional<NamedPort> awaited_;    // the order that the manager has yet to answer
    std::map<PortKey, Instant> ordered_;  // when each drain was ordered, by the lesser end of the cable
    Mailbox<OrderOutcome> outcomes_;
};

}  // namespace weft::perf
