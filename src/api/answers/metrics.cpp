// Prometheus's text format. The manager's own health goes through prometheus-cpp. The ports' series are written as
// they are sent: as that library's objects, those of a large fabric would take several hundred megabytes.
#include <prometheus/text_serializer.h>

#include <map>

#include "api/answers/call.hpp"
#include "perf/performance_manager.hpp"

namespace weft::api {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;

double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

class Families {
public:
    // A name that ends in _total is a counter's. Further series of a family follow its first at once.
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
    families.add("weft_subnet_up", "Whether this manager is master, and has brought the subnet up.",
                 status.subnet_is_up);
    families.add("weft_sweeping", "Whether changes to the fabric are looked for.",
                 status.config->sweep_interval > 0s || status.config->sweep_on_trap);
    families.add("weft_faulty_devices", "Devices that fail requests, or are set aside.", status.faulty_devices);
    families.add("weft_troubles", "What keeps this manager from its word, in any role. `weft status` lists them.",
                 status.troubles.size());
    std::map<std::string_view, unsigned> by_code;
    for (const Diagnostic& trouble : status.troubles) ++by_code[trouble.code.text()];
    for (const auto& [code, count] : by_code)
        families.add("weft_trouble", "The same by message code, where that is not 0.", count,
                     {{"code", std::string(code)}});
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

void add_fabric(Families& families, const View& view) {
    const Tally tally = view.tally();
    families.add("weft_switches", "Switches on the fabric.", tally.switches);
    families.add("weft_hosts", "Host ports on the fabric.", tally.hosts);
    for (std::size_t state = 1; state < tally.cables.size(); ++state)
        families.add("weft_links", "Cables, by state.", tally.cables[state],
                     {{"state", std::string(link_state_names[state])}});
    const auto& plan = view.status.plan;
    if (!plan) return;
    const auto& asked = view.snapshot.config->routing.engines;
    const std::string first_choice = asked.empty() ? "auto" : asked.front();
    families.add("weft_routing_info", "The engine in use, and the one first asked for.", 1,
                 {{"engine", plan->routes->engine}, {"asked", first_choice}});
    families.add("weft_routing_fallback", "Whether those differ.", plan->routes->engine != first_choice);
    families.add("weft_routing_verified", "Whether the routes are complete, and free of credit loops.",
                 plan->verdict.passed());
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

class PortSeries {
public:
    PortSeries(const View& view, const Response::Writer& writer) : view_(view), output_(writer) {
        for (const NodeId node : view.topology.nodes()) {
            names_.add(in_quotes(view.name(node)));
            guids_.add(to_string(view.topology[node].guid));
        }
    }

    void write_troubled_links() {
        begin("weft_link_trouble", "1 for each cable that is not simply up.");
        for (const Cable& cable : view_.cables(view_.nodes()))
            if (cable.state != LinkState::up)
                add({cable.from, cable.to}, "1", fmt::format(",state=\"{}\"", name_of(cable.state)));
    }

    void write_counters() {
        using enum wire::Counter;
        for (const NodeId node : view_.nodes())
            for (const PortNum number : view_.topology[node].ports.ids())
                if (const auto* read = view_.counters({node, number}))
                    ports_.push_back({{node, number}, view_.far_end({node, number}), read});

        write_counter("weft_port_transmit_bytes_total", "Data sent.", transmit_bytes);
        write_counter("weft_port_receive_bytes_total", "Data received.", receive_bytes);
        write_counter("weft_port_transmit_packets_total", "Packets sent.", transmit_packets);
        write_counter("weft_port_receive_packets_total", "Packets received.", receive_packets);
        write_counter("weft_port_transmit_wait_ticks_total", "Ticks in which data waited for credits.", transmit_wait);
        begin("weft_port_load_ratio", "What the port sent between the last two sweeps, as a share of its data rate.");
        for (const Row& port : ports_)
            if (const auto load = view_.load(port.at)) add(port, fmt::to_string(*load));
        write_errors();
    }

private:
    struct Row {
        PortRef at, peer;
        const perf::PortCounters* read = nullptr;
    };

    void write_counter(std::string_view name, std::string_view help, wire::Counter counter) {
        begin(name, help);
        for (const Row& port : ports_)
            if (port.read->has(counter)) add(port, fmt::format_int(port.read->total(counter)).c_str());
    }

    // The sum is there from the start, so that increase() sees a port's first error.
    void write_errors() {
        begin("weft_port_errors_total", "Errors and discards of all kinds.");
        for (const Row& port : ports_) add(port, fmt::format_int(error_total(*port.read)).c_str());
        begin("weft_port_errors_by_kind_total", "The same by counter, where that is not 0.");
        for (const Row& port : ports_)
            for (const wire::CounterName& each : std::span(wire::counters).first(wire::error_counter_count))
                if (port.read->errors && port.read->total(each.counter) > 0)
                    add(port, fmt::to_string(port.read->total(each.counter)), fmt::format(",kind=\"{}\"", each.name));
    }

    void begin(std::string_view name, std::string_view help) {
        family_ = name;
        output_.add("# HELP ", name, " ", help, "\n# TYPE ", name,
                    name.ends_with("_total") ? " counter\n" : " gauge\n");
    }

    void add(const Row& port, std::string_view value, std::string_view more_labels = {}) {
        if (!output_.is_open()) return;
        output_.add(family_, "{node=", names_[port.at.node], ",guid=\"", guids_[port.at.node], "\",port=\"",
                    fmt::format_int(port.at.port.value()).c_str());
        if (port.peer)
            output_.add("\",peer=", names_[port.peer.node], ",peer_port=\"",
                        fmt::format_int(port.peer.port.value()).c_str());
        output_.add("\"", more_labels, "} ", value, "\n");
    }

    const View& view_;
    Output output_;
    Indexed<NodeId, std::string> names_, guids_;
    std::vector<Row> ports_;
    std::string_view family_;
};

}  // namespace

Response get_metrics(const Call& call) {
    const bool with_ports = call.flag("ports").value_or(true);
    const ManagerStatus status = call.status();
    const auto report = call.sources.counters.report();
    const auto view = status.state == wire::SmState::master && status.snapshot
                          ? std::make_shared<const View>(status, report)
                          : nullptr;

    Families families;
    add_manager(families, status);
    if (view) add_fabric(families, *view);
    for (const auto& [fate, count] : request_fates(call.sources))
        families.add("weft_sa_requests_total", "Requests to the SA, by their fate.", count, {{"fate", fate}});
    add_sweeps(families, *report);

    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .stream = [health = families.text(), view, with_ports](const Response::Writer& write) {
                if (!write(health) || !view) return;
                PortSeries series(*view, write);
                series.write_troubled_links();
                if (with_ports && !view->report->nodes.empty()) series.write_counters();
            }};
}

}  // namespace weft::api
