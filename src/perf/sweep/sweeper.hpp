// One sweep of the counters: visits every performance agent, follows its redirections, and has each of its ports read.
#pragma once

#include "base/task.hpp"
#include "perf/alerts/counter_warnings.hpp"
#include "perf/sweep/agent.hpp"
#include "perf/sweep/port_reader.hpp"

namespace weft::perf {

class Sweeper {
public:
    Sweeper(EventLoop& loop, RequestEngine& engine, CounterTotals& totals, CounterWarnings& warnings,
            const PerformanceOptions& options)
        : loop_(loop), engine_(engine), totals_(totals), warnings_(warnings), options_(options) {}

    // A running sweep goes on with a later snapshot of the same term. Cancel the sweep before passing one of another.
    void follow(std::shared_ptr<const Snapshot> snapshot);
    void forget_agents();
    Task<SweepStatistics> sweep();

private:
    struct PortJob {
        PortNum port;
        unsigned redirections = 0;  // how often it has been put back, to be asked in another way
    };
    // The reading of one agent.
    struct Visit {
        EndPortId agent_port;
        PortRef at;
        Guid node;
        std::vector<PortJob> jobs;  // still to do, taken from the back
        bool has_restarted = false;
        bool has_summed = false;
        std::vector<std::uint64_t> sums;
        bool is_quiet = false;  // the switch's sums have not changed since the last sweep
    };
    // Why a port gives no reading.
    struct Trouble {
        Reading reading = Reading::refused;
        std::string clause;  // words that can follow "its agent"
    };

    std::vector<EndPortId> list_agents();
    std::vector<PortJob> list_jobs(EndPortId agent_port);
    Task<> visit(EndPortId agent_port);
    Task<std::optional<Trouble>> ask_capabilities(EndPortId agent_port);
    Task<> read_sums(Visit& visit);
    Task<> read_ports(Visit& visit);
    void take_trouble(Visit& visit, const Trouble& trouble);
    void take_failure(Visit& visit, PortJob job, const PmaQuestion& question, const PmaReply& reply);
    std::optional<Trouble> redirect(EndPortId agent_port, const PmaReply& reply, unsigned redirections);
    void give_up(const Visit& visit, PortNum port, const Trouble& trouble, bool says_why = true);
    [[nodiscard]] Result<PmaDestination, std::string> destination_of(EndPortId agent_port) const;

    EventLoop& loop_;
    RequestEngine& engine_;
    CounterTotals& totals_;
    CounterWarnings& warnings_;
    const PerformanceOptions& options_;
    std::shared_ptr<const Snapshot> snapshot_;
    Indexed<EndPortId, Agent> agents_;
    SweepStatistics statistics_;
};

}  // namespace weft::perf
