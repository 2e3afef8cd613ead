// Nothing outside perf/ includes this.
#pragma once

#include "base/task.hpp"
#include "perf/agent.hpp"
#include "perf/findings.hpp"
#include "perf/port_reader.hpp"

namespace weft::perf {

// Visits every agent, and has each of its ports read.
class Sweeper {
public:
    Sweeper(EventLoop& loop, Queries& queries, Ledger& ledger, Findings& findings, const PerformanceOptions& options)
        : loop_(loop), queries_(queries), ledger_(ledger), findings_(findings), options_(options) {}

    // A sweep takes up a later snapshot of the same term as it goes. Cancel it before any other.
    void follow(std::shared_ptr<const Snapshot> snapshot);
    void forget_agents();
    Task<SweepStatistics> sweep();

private:
    struct Turn {
        PortNum port;
        unsigned detours = 0;
    };
    struct Visit {
        EndPortId home;
        PortRef at;
        Guid node;
        std::vector<Turn> turns;  // still to come, the last first
        bool has_restarted = false;
        bool has_summed = false;
        std::vector<std::uint64_t> sums;
        bool is_quiet = false;  // the sums are as they were
    };
    // Why a port gives no reading.
    struct Trouble {
        Reading reading = Reading::refused;
        std::string clause;
    };

    std::vector<EndPortId> list_agents();
    std::vector<Turn> list_turns(EndPortId home);
    Task<> visit(EndPortId home);
    Task<std::optional<Trouble>> greet(EndPortId home);
    Task<> read_sums(Visit& visit);
    Task<> read_ports(Visit& visit);
    void take_trouble(Visit& visit, const Trouble& trouble);
    void take_failure(Visit& visit, Turn turn, const Question& question, const Answer& answer);
    std::optional<Trouble> redirect(EndPortId home, const Answer& answer, unsigned detours);
    void give_up(const Visit& visit, PortNum port, const Trouble& trouble, bool says_why = true);
    [[nodiscard]] Result<Destination, std::string> destination_of(EndPortId home) const;

    EventLoop& loop_;
    Queries& queries_;
    Ledger& ledger_;
    Findings& findings_;
    const PerformanceOptions& options_;
    std::shared_ptr<const Snapshot> snapshot_;
    Indexed<EndPortId, Agent> agents_;
    SweepStatistics statistics_;
};

}  // namespace weft::perf
