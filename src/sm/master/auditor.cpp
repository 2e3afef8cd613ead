#include "sm/master/auditor.hpp"

#include "base/text.hpp"

namespace weft::sm {
namespace {

// With the sweeps, this keeps an idle daemon below 1% of a core.
constexpr std::ptrdiff_t patrol_requests_per_second = 30;
constexpr std::size_t audits_at_once = 128;
constexpr std::size_t tables_named = 6;

}  // namespace

Task<> Auditor::patrol() {
    std::ptrdiff_t allowance = 0;
    for (std::size_t next = 0;;) {
        const std::chrono::seconds interval = std::max(wanted_.config->sweep_interval, 1s);
        co_await sleep_for(loop_, interval);
        if (wanted_.config->sweep_interval == 0s || !subnet_.progress.subnet_is_up) continue;
        // A switch may cost more than a sweep allows. Later sweeps then pay for it.
        allowance = std::min<std::ptrdiff_t>(allowance, 0) + (patrol_requests_per_second * interval.count());
        Report report;
        const std::size_t nodes = fabric_.topology.nodes().size();
        for (std::size_t visited = 0; visited < nodes && allowance > 0; ++visited)
            allowance -= static_cast<std::ptrdiff_t>(co_await audit_node(NodeId{next++ % nodes}, report));
    }
}

Task<Auditor::Report> Auditor::audit(std::vector<NodeId> nodes) {
    Report report;
    co_await for_each_concurrently(nodes, audits_at_once, [&](NodeId node) { return audit_node(node, report); });
    co_return report;
}

// Returns the number of requests.
Task<std::size_t> Auditor::audit_node(NodeId node, Report& report) {
    NodeAudit audit(subnet_, node);
    if (const SwitchId id = fabric_.topology[node].switch_id)
        for (const auto& step : steps_) co_await step->audit_switch(audit, id);
    for (const PortNum number : fabric_.topology[node].ports.ids()) {
        const PortRef port{node, number};
        if (!fabric_.topology[port].peer && !fabric_.topology[port].end_port) continue;
        for (const auto& step : steps_) co_await step->audit_port(audit, port);
    }
    if (audit.is_cut_short) report.unread.push_back(node);
    if (audit.differing.empty()) co_return audit.requests;

    const std::size_t count = audit.differing.size();
    audit.differing.resize(std::min(count, tables_named));
    report.differing.push_back(node);
    reporter_.warn({node},
                   {"W1178",
                    fmt::format("The audit found that {} did not hold what it had acknowledged, and mends it: {}{}.",
                                fabric_.topology.name(node), fmt::join(audit.differing, ", "),
                                count > tables_named ? fmt::format(" and {} more", count - tables_named) : ""),
                    "Look for a tool or a second manager that writes to the fabric. An M_Key keeps those out."});
    co_return audit.requests;
}

}  // namespace weft::sm
