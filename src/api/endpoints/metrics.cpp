// GET /metrics, in Prometheus's text format. The manager's own metrics go through prometheus-cpp. The series of ports
// are written as they are sent: as that library's objects, those of a large fabric would take several hundred
// megabytes.
#include <prometheus/text_serializer.h>

#include <map>

#include "api/endpoints/call.hpp"
#include "api/stream.hpp"
#include "perf/performance_manager.hpp"
#include "verify/job_traffic.hpp"

namespace weft::api {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;

class Families {
public:
    // A name that ends in _total makes a counter. Add all series of one name together.
    ClientMetric& add(std::string_view name, std::string_view help, double value,
                      std::vector<ClientMetric::Label> labels = {}, MetricType type = MetricType::Gauge) {
        if (name.ends_with("_total")) type = MetricType::Counter;
        if (all_.empty() || all_.back().name != name) all_.push_back({std::string(name), std::string(help), type});
        return all_.back().metric.emplace_back(
            ClientMetric{.label = std::move(labels), .counter = {value}, .gauge = {value}});
    }

    [[nodiscard]] std::string text() const { return prometheus::TextSerializer().Serialize(all_); }

private:
    std::vector<prometheus::MetricFamily> all_;
};

void add_manager(Families& families, const ManagerStatus& status) {
    using enum wire::SmState;
    families.add("weft_build_info", "The version of weftd.", 1, {{"version", std::string(version())}});
    for (const wire::SmState state : {master, standby, discovering, inactive})
        families.add("weft_manager_state", "1 for the state that this manager is in.", status.state == state,
                     {{"state", std::string(to_string(state))}});
    families.add("weft_manager_priority", "This manager's priority.", status.config->priority);
    families.add("weft_standby_managers", "The standby managers that this one knows, itself included.",
                 std::ranges::count(status.managers, standby, &KnownManager::state));
    for (const PeerStatus& peer : status.peers)
        families.add("weft_peer_in_step", "Whether this peer is in reach, and shares this manager's journal.",
                     peer.is_in_step, {{"peer", peer.url}});
    families.add("weft_subnet_up", "Whether this manager is master, and has brought the subnet up.",
                 status.subnet_is_up);
    families.add("weft_sweeping", "Whether changes to the fabric are looked for.", health::sweeps(*status.config));
    families.add("weft_faulty_devices", "Devices that fail requests, or are set aside.", status.faulty.size());
    families.add("weft_troubles", "Problems of this manager itself, in any role. `weft status` lists them.",
                 status.troubles.size());
    std::map<std::string_view, unsigned> by_code;
    for (const Diagnostic& trouble : status.troubles) ++by_code[trouble.code.text()];
    for (const auto& [code, count] : by_code)
        families.add("weft_trouble", "The same by message code, where that is not 0.", count,
                     {{"code", std::string(code)}});
    families.add("weft_jobs", "Jobs that have been started, and not ended.", status.jobs->size());
    families.add("weft_smps_total", "Management packets sent.", status.all_smps.sent);
    families.add("weft_smp_sets_total", "Those that wrote something.", status.all_smps.sets);
    families.add("weft_smp_timeouts_total", "Those that got no answer.", status.all_smps.timeouts);

    const ChangeTimes& changes = status.changes;
    auto& histogram =
        families
            .add("weft_change_duration_seconds", "Repairs and other changes, from the event to the last write.", 0, {},
                 MetricType::Histogram)
            .histogram;
    histogram = {changes.count, in_seconds(changes.sum)};
    for (std::size_t bucket = 0; bucket < changes.within.size(); ++bucket)
        histogram.bucket.push_back({changes.within[bucket], in_seconds(ChangeTimes::bounds[bucket])});
    histogram.bucket.push_back({changes.count, std::numeric_limits<double>::infinity()});
}

void add_findings(Families& families, const health::Report& report) {
    constexpr std::size_t most_series = 1000;
    const health::FindingList& findings = *report.findings;
    for (const std::string_view verdict : health::verdict_names)
        families.add("weft_health", "1 for the verdict of `weft status`.", verdict == name_of(report.verdict()),
                     {{"verdict", std::string(verdict)}});
    for (std::size_t grade = 0; grade < findings.counts.size(); ++grade)
        families.add("weft_findings", "Findings, by severity.", findings.counts.at(grade),
                     {{"severity", std::string(health::grade_names.at(grade))}});
    for (const health::Finding& finding : std::span(findings.all).first(std::min(most_series, findings.all.size())))
        if (!finding.is_from_master)
            families.add("weft_finding",
                         "1 for each of the worst thousand findings. A standby leaves out its master's.", 1,
                         {{"id", finding.id},
                          {"code", finding.code},
                          {"severity", std::string(name_of(finding.grade))},
                          {"node", finding.nodes.empty() ? "" : finding.nodes.front().name}});
}

void add_fabric(Families& families, const View& view) {
    const FabricCounts counts = view.counts();
    families.add("weft_switches", "Switches on the fabric.", counts.switches);
    families.add("weft_hosts", "Host ports on the fabric.", counts.hosts);
    for (std::size_t state = 1; state < counts.cables.size(); ++state)
        families.add("weft_links", "Cables, by state.", counts.cables[state],
                     {{"state", std::string(link_state_names[state])}});
    constexpr std::string_view by_state = "Virtual ports, by state.";
    families.add("weft_virtual_ports", by_state, counts.active_virtual_ports, {{"state", "active"}});
    families.add("weft_virtual_ports", by_state, counts.virtual_ports - counts.active_virtual_ports,
                 {{"state", "init"}});
    const VirtualPorts& virtual_ports = virtual_ports_of(view.snapshot);
    families.add("weft_virtual_port_lids", "The LIDs that virtual ports have of their own.",
                 virtual_ports.own_lid_count());
    families.add("weft_virtual_port_failed_guards",
                 "Physical ports whose virtual ports are left untouched, since they failed the guard.",
                 virtual_ports.failed_guards().size());
    const auto& plan = view.status.plan;
    if (!plan) return;
    const auto& asked = view.snapshot.config->routing.engines;
    const std::string first_choice = asked.empty() ? "auto" : asked.front();
    families.add("weft_routing_info", "The engine in use, and the one first asked for.", 1,
                 {{"engine", plan->routes->engine}, {"asked", first_choice}});
    families.add("weft_routing_fallback", "Whether those differ.", plan->routes->engine != first_choice);
    families.add("weft_routing_verified", "Whether the routes are complete, and free of credit loops.",
                 plan->verdict.passed());
    if (!plan->jobs || plan->jobs->rings.empty()) return;
    const JobRouting& placed = *plan->jobs;
    families.add("weft_jobs_refined", "Whether routes are moved for jobs.", placed.refusal.empty());
    for (const auto& [routes, rings] : {std::pair{"installed", &placed.rings}, {"without_jobs", &placed.rings_before}})
        families.add(
            "weft_job_ring_ratio",
            "The share of the link rate that the jobs' rings get, by a model of flows. A mean over their ports.",
            mean_by_ports(*rings, placed.ports), {{"routes", routes}});
}

void add_sweeps(Families& families, const perf::Report& report) {
    const perf::SweepStatistics& last = report.last_sweep;
    families.add("weft_perfmgr_enabled", "Whether port counters are read. weftd --perfmgr turns that on.",
                 report.enabled);
    families.add("weft_perfmgr_interval_seconds", "How often.", report.interval.count());
    families.add("weft_perfmgr_sweeps_total", "Complete sweeps of the counters.", report.sweeps);
    families.add("weft_perfmgr_sweep_duration_seconds", "How long the last one took.", in_seconds(last.duration));
    families.add("weft_perfmgr_unread_ports", "Ports that gave it no reading.", last.silent + last.refused);
    families.add("weft_perfmgr_timeouts_total", "Counter queries that got no answer.", report.timeouts);
}

// The families that have a series for each cable or port. Each is one part of the answer, and keeps this object alive.
class PortSeries : public std::enable_shared_from_this<PortSeries> {
    // A port with its counters, or a cable with its state.
    struct Subject {
        PortRef at, peer;
        const perf::PortCounters* read = nullptr;
        LinkState state = LinkState::up;
    };

    // `series` is given a port, and a function to call with the value and any further labels of each of its series.
    template <class Series>
    Rows family(std::string_view name, std::string_view help, const std::vector<Subject>& ports, Series series) {
        return {1 + ports.size(),
                [self = shared_from_this(), name, help, &ports, series](Output& output, std::size_t row) {
                    if (row == 0)
                        return output.add("# HELP ", name, " ", help, "\n# TYPE ", name,
                                          name.ends_with("_total") ? " counter\n" : " gauge\n");
                    series(ports[row - 1], [&](std::string_view value, std::string_view more_labels = {}) {
                        self->write_labels(output, name, ports[row - 1]);
                        output.add(more_labels, "} ", value, "\n");
                    });
                }};
    }

public:
    PortSeries(std::shared_ptr<const View> view, bool with_counters) : view_(std::move(view)) {
        for (const NodeId node : view_->topology.nodes()) {
            names_.add(in_quotes(view_->name(node)));
            guids_.add(to_string(view_->topology[node].guid));
        }
        for (const Cable& cable : view_->cables(view_->nodes()))
            if (cable.state != LinkState::up) troubled_.push_back({cable.from, cable.to, nullptr, cable.state});
        if (!with_counters) return;
        for (const NodeId node : view_->nodes())
            for (const PortNum number : view_->topology[node].ports.ids())
                if (const auto* read = view_->counters({node, number}))
                    ports_.push_back({{node, number}, view_->far_end({node, number}), read});
    }

    Rows troubled_links() {
        return family(
            "weft_link_trouble", "1 for each cable that is not simply up.", troubled_,
            [](const Subject& port, const auto& add) { add("1", fmt::format(",state=\"{}\"", name_of(port.state))); });
    }

    [[nodiscard]] Rows absent_links() const {
        const auto cables = std::make_shared<const std::vector<AbsentCable>>(view_->absent_cables());
        return {
            cables->size(), [cables](Output& output, std::size_t row) {
                const auto& [from, to, link, state, is_of_host] = (*cables)[row];
                output.add(fmt::format(
                    "weft_link_trouble{{node={},guid=\"{}\",port=\"{}\",peer={},peer_port=\"{}\",state=\"{}\"}} 1\n",
                    in_quotes(from.name), to_string(from.node), from.port.value(), in_quotes(to.name), to.port.value(),
                    name_of(state)));
            }};
    }

    std::vector<Rows> counters() {
        using enum wire::Counter;
        const auto total = [](wire::Counter counter) {
            return [counter](const Subject& port, const auto& add) {
                if (port.read->has(counter)) add(fmt::format_int(port.read->total(counter)).c_str());
            };
        };
        const auto load = [this](const Subject& port, const auto& add) {
            if (const auto share = view_->load(port.at)) add(fmt::to_string(*share));
        };
        // The sum is there even while it is 0, so that increase() sees a port's first error.
        const auto errors = [](const Subject& port, const auto& add) {
            add(fmt::format_int(error_total(*port.read)).c_str());
        };
        const auto errors_by_kind = [](const Subject& port, const auto& add) {
            for (const wire::CounterName& each : std::span(wire::counters).first(wire::error_counter_count))
                if (port.read->errors && port.read->total(each.counter) > 0)
                    add(fmt::to_string(port.read->total(each.counter)), fmt::format(",kind=\"{}\"", each.name));
        };
        return {family("weft_port_transmit_bytes_total", "Data sent.", ports_, total(transmit_bytes)),
                family("weft_port_receive_bytes_total", "Data received.", ports_, total(receive_bytes)),
                family("weft_port_transmit_packets_total", "Packets sent.", ports_, total(transmit_packets)),
                family("weft_port_receive_packets_total", "Packets received.", ports_, total(receive_packets)),
                family("weft_port_transmit_wait_ticks_total", "Ticks in which data waited for credits.", ports_,
                       total(transmit_wait)),
                family("weft_port_load_ratio",
                       "What the port sent between the last two sweeps, as a share of its data rate.", ports_, load),
                family("weft_port_errors_total", "Errors and discards of all kinds.", ports_, errors),
                family("weft_port_errors_by_kind_total", "The same by counter, where that is not 0.", ports_,
                       errors_by_kind)};
    }

private:
    void write_labels(Output& output, std::string_view name, const Subject& port) const {
        output.add(name, "{node=", names_[port.at.node], ",guid=\"", guids_[port.at.node], "\",port=\"",
                   fmt::format_int(port.at.port.value()).c_str());
        if (port.peer)
            output.add("\",peer=", names_[port.peer.node], ",peer_port=\"",
                       fmt::format_int(port.peer.port.value()).c_str());
        output.add("\"");
    }

    std::shared_ptr<const View> view_;
    Indexed<NodeId, std::string> names_, guids_;
    std::vector<Subject> troubled_, ports_;
};

}  // namespace

Response get_metrics(const Call& call) {
    const bool with_ports = call.flag("ports").value_or(true);
    const auto health = call.health();
    const ManagerStatus& status = health->status;
    const auto report = call.sources.counters.report();
    const auto view =
        status.state == wire::SmState::master && status.snapshot ? std::make_shared<const View>(*health) : nullptr;

    Families families;
    add_manager(families, status);
    add_findings(families, *health);
    if (view) add_fabric(families, *view);
    for (const auto& [fate, count] : request_fates(call.sources))
        families.add("weft_sa_requests_total", "Requests to the SA, by their fate.", count, {{"fate", fate}});
    add_sweeps(families, *report);

    std::vector<Rows> parts{fixed_text(families.text())};
    if (view) {
        const bool with_counters = with_ports && !report->nodes.empty();
        const auto series = std::make_shared<PortSeries>(view, with_counters);
        parts.push_back(series->troubled_links());
        parts.push_back(series->absent_links());
        if (with_counters) std::ranges::move(series->counters(), std::back_inserter(parts));
    }
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .stream = stream_of(std::move(parts))};
}

}  // namespace weft::api
