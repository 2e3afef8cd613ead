// Port counters: the totals and rates of many ports, and the history of one.
#include "api/endpoints/json.hpp"
#include "perf/history.hpp"

namespace weft::api {

Response get_counters(const Call& call) {
    const auto order = call.choice("sort", {"errors", "load", "wait"});
    const auto view = call.view_with_counters();
    const ChosenNodes chosen = call.chosen_nodes(*view);
    using Ranked = std::pair<std::pair<double, double>, PortRef>;
    std::vector<Ranked> ports;
    for (const NodeId node : chosen.nodes)
        for (const PortNum number : view->topology[node].ports.ids()) {
            const PortRef port{node, number};
            const perf::PortCounters* read = view->counters(port);
            if (read == nullptr || !chosen.has(port)) continue;
            std::pair<double, double> rank;
            if (order == 0) rank = {read->is_over_threshold(), error_total(*read)};
            if (order == 1) rank = {view->load(port).value_or(0), read->rates.transmit_bytes};
            if (order == 2) rank.second = read->rates.transmit_wait;
            if (!order || rank.second > 0) ports.emplace_back(rank, port);
        }
    std::ranges::stable_sort(ports, std::greater{}, &Ranked::first);
    return listing(call, "ports", std::move(ports), [view](const Ranked& ranked) {
        const Cable cable = view->cable_at(ranked.second);
        return Json{{"at", end_json(*view, cable.from)},
                    {"peer", end_json(*view, cable.to)},
                    {"state", name_of(cable.state)},
                    {"counters", counters_json(*view, cable.from)}};
    });
}

Response get_history(const Call& call) {
    const auto view = call.view_with_counters();
    const std::vector<PortRef> ports = with_rails(*view, call.nodes_or_ports(*view, "port"));
    if (const auto whole = std::ranges::find(ports, no_port, &PortRef::port); whole != ports.end())
        throw Refused{
            400,
            {"E8217", fmt::format("{} has many ports.", view->topology.name(whole->node)), "Name one, after a colon."}};
    limit_answers_in_full(ports.size());
    const auto a_port = [view](PortRef port) {
        return Json{{"at", end_json(*view, port)},
                    {"peer", end_json(*view, view->far_end(port))},
                    {"counters", counters_json(*view, port)}};
    };
    const auto samples_of = [view, &history = call.sources.history](PortRef port) {
        return history.samples(view->topology[port.node].guid, port.port);
    };
    const auto a_sample = [](const perf::Sample& sample) {
        return Json{{"time", time_text(sample.time)},
                    {"transmit_bytes_per_second", sample.transmit_bytes},
                    {"receive_bytes_per_second", sample.receive_bytes},
                    {"wait_per_second", sample.transmit_wait},
                    {"errors", sample.cable_errors + sample.other_errors}};
    };
    const auto another = [=](PortRef port) {
        Json object = a_port(port);
        object["samples"] = array_of(samples_of(port), a_sample);
        return object;
    };
    return answer_with(a_port(ports[0]), {long_array("samples", samples_of(ports[0]), a_sample),
                                          long_array("others", std::vector(ports.begin() + 1, ports.end()), another)});
}

}  // namespace weft::api
