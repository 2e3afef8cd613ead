// The results of the offline commands as text for people.
#include <algorithm>
#include <span>

#include "apps/weft/command.hpp"
#include "apps/weft/live/table.hpp"
#include "apps/weft/offline/results.hpp"
#include "base/text.hpp"

namespace weft::cli {
namespace {

// Prints one labelled row, escaped, since nearly any row may hold a node description.
template <class... Args>
void row(std::string_view label, fmt::format_string<Args...> text, Args&&... args) {
    fmt::print("{:<12}{}\n", label, printable(fmt::format(text, std::forward<Args>(args)...)));
}

void print_fabric(const Topology& topology) {
    const FabricSize size = size_of(topology);
    row("Fabric", "{}, {}, {} between switches", counted(size.hosts, "host port"),
        counted(size.switches, "switch", "switches"), counted(size.switch_cables, "cable"));
}

void print_loop(const Topology& topology, std::span<const LoopHop> loop) {
    for (const LoopHop& hop : loop) {
        const PortRef from = topology.port_of(hop.from);
        const EndPortId destination = topology.owner_of(hop.lid);
        row("", "  {} -> {}, VL {}, {}", topology.name(from), topology.name(topology[from].peer), hop.vl,
            destination ? fmt::format("for {} (LID {})", topology.name(topology[destination].at.node), hop.lid)
                        : "for multicast");
    }
}

void print_verdict(const Topology& topology, std::string_view label, const Verdict& verdict) {
    if (verdict.passed()) return row(label, "sound: every route arrives, and there is no credit loop");
    if (verdict.lost_host_pairs > 0)
        row(std::exchange(label, ""), "{} cannot talk", counted(verdict.lost_host_pairs, "host pair"));
    for (const Diagnostic& fault :
         std::span(verdict.faults).first(verdict.faults.size() - !verdict.credit_loop.empty()))
        row(std::exchange(label, ""), "{}", fault.cause);
    if (verdict.credit_loop.empty()) return row("", "no credit loop");
    row(label, "CREDIT LOOP of {}; each waits for the next, and the last for the first:",
        counted(verdict.credit_loop.size(), "hop"));
    print_loop(topology, verdict.credit_loop);
}

void print_traffic(const Topology& topology, const Assessment& assessment) {
    const LinkLoads& loads = assessment.loads;
    if (assessment.verdict.pieces > 1) row("Pieces", "{}, with no cable between them", assessment.verdict.pieces);
    row("Hops", "{:.3f} on average between switches, {} at most", loads.mean_hops, loads.max_hops);
    if (loads.fullest)
        row("Link load", "{:.0f} host pairs on average, {} on {}; {} of {} idle", loads.mean_routes, loads.max_routes,
            topology.name(topology.port_of(loads.fullest)), loads.idle_links, counted(loads.links, "link"));
    row("Bandwidth", "{:.4f} shift, {:.4f} random", assessment.bandwidth.shift, assessment.bandwidth.random);
}

std::string engine_of(const Assessment& assessment) {
    return assessment.engine + (assessment.method.empty() ? "" : " (" + assessment.method + ")");
}

void routing(const Topology& topology, const Assessment& assessment) {
    report(assessment.warnings);
    print_fabric(topology);
    row("Engine", "{}{}", engine_of(assessment),
        assessment.seconds > 0 ? fmt::format(", routed and verified in {:.3f} s", assessment.seconds) : "");
    print_verdict(topology, "Verdict", assessment.verdict);
    row("VLs", "{}", assessment.verdict.vls);
    print_traffic(topology, assessment);
}

void comparison(const Topology& topology, const std::vector<EngineResult>& results) {
    print_fabric(topology);
    fmt::print("\n");
    row("Engine", " Shift  Random    VLs   Hops  Fullest link  Seconds  Verdict");
    for (const EngineResult& result : results) {
        const auto& found = result.assessment;
        if (!found) {
            row(result.engine, "declines: {}", result.refusal);
            continue;
        }
        const Verdict& verdict = found->verdict;
        row(result.engine, "{:.4f}  {:.4f}  {:5}  {:5.2f}  {:12}  {:7.3f}  {}", found->bandwidth.shift,
            found->bandwidth.random, verdict.vls, found->loads.mean_hops, found->loads.max_routes, found->seconds,
            verdict.passed()                   ? "sound"
            : verdict.has_only_a_credit_loop() ? "CREDIT LOOP"
                                               : verdict.faults.front().cause);
    }
}

void table_check(const Topology& topology, const TableCheck& check) {
    report(check.assessment.warnings);
    print_fabric(topology);
    row("Tables", "for {}", counted(check.tables, "switch", "switches"));
    print_verdict(topology, "Host routes", check.host_verdict);
    const Verdict& all = check.assessment.verdict;
    if (all.has_only_a_credit_loop() && !check.host_verdict.credit_loop.empty())
        row("All routes", "every route arrives, but the same credit loop remains");
    else
        print_verdict(topology, "All routes", all);
    print_traffic(topology, check.assessment);
}

void print_loss(const Topology& topology, const Loss& loss) {
    constexpr std::size_t shown = 40;
    for (const std::string& removed : loss.removed) row("Without", "{}", removed);
    row("Cut off", "{}", loss.cut_off.empty() ? "nobody" : counted(loss.cut_off.size(), "host port"));
    for (const EndPortId host : std::span(loss.cut_off).first(std::min(shown, loss.cut_off.size())))
        row("", "  {}", topology.name(host));
    if (loss.cut_off.size() > shown) row("", "  and {} more, which --json lists", loss.cut_off.size() - shown);
}

void forecast(const Topology& topology, const LossForecast& forecast) {
    report(forecast.before.warnings);
    report(forecast.after.warnings);
    print_fabric(topology);
    print_loss(topology, forecast);
    row("Routes", "{}, by {}", forecast.kind, engine_of(forecast.after));
    row("Changes", "{} in {} on {}", counted(forecast.changed.entries, "entry", "entries"),
        counted(forecast.changed.blocks, "block"), counted(forecast.changed.switches, "switch", "switches"));
    print_verdict(topology, "Verdict", forecast.after.verdict);
    const auto change = [](double before, double after) {
        return fmt::format("{:.4f} -> {:.4f} ({:+.1f}%)", before, after, before > 0 ? (after / before - 1) * 100 : 0);
    };
    row("Bandwidth", "shift {}, random {}", change(forecast.before.bandwidth.shift, forecast.after.bandwidth.shift),
        change(forecast.before.bandwidth.random, forecast.after.bandwidth.random));
    row("Link load", "{} -> {} host pairs on the fullest", forecast.before.loads.max_routes,
        forecast.after.loads.max_routes);
}

void job_forecast(const Topology& topology, const JobForecast& forecast) {
    report(forecast.warnings);
    print_fabric(topology);
    if (!forecast.loss.removed.empty()) print_loss(topology, forecast.loss);
    if (forecast.running > 0) row("Beside", "{}", counted(forecast.running, "running job"));
    row("Changes", "{}", counted(forecast.changed_entries, "entry", "entries"));
    fmt::print("\n");
    Table table({"JOB", ">PORTS", ">RING BEFORE", ">AFTER", ">ALL-TO-ALL BEFORE", ">AFTER"});
    const auto add = [&](const std::string& id, const std::string& ports, const JobForecast::Shares& shares) {
        const auto cell = [](double share) { return fmt::format("{:.2f}", share); };
        table.add(
            {id, ports, cell(shares.ring_before), cell(shares.ring), cell(shares.shift_before), cell(shares.shift)});
    };
    for (const JobForecast::OfJob& job : forecast.jobs) add(job.id, fmt::to_string(job.ports), job);
    if (forecast.jobs.size() > 1) add("mean", "", forecast.mean);
    table.print();
    fmt::print(
        "\nShares of the link rate, before and after Weft is told of the jobs. They come from a model of flows, "
        "not from real traffic.\n");
}

}  // namespace

Reporter text_reporter() { return {routing, comparison, table_check, forecast, job_forecast}; }

}  // namespace weft::cli
