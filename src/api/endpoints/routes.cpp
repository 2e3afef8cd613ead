// GET /v1/routes: the hosts and the jobs whose traffic the routes send through a port, in each direction.
#include "api/endpoints/jobs.hpp"
#include "base/text.hpp"
#include "fabric/host_list.hpp"
#include "jobs/crossing.hpp"

namespace weft::api {
namespace {

constexpr std::size_t most_ports_crossed = 32;

std::string host_name_at(const View& view, const Hosts& hosts, EndPortId port) {
    const NodeId node = view.topology[port].at.node;
    const Host* host = hosts.of(node);
    return host != nullptr ? printable(host->name) : view.name(node);
}

std::vector<std::string> host_names_at(const View& view, const Hosts& hosts, const std::vector<EndPortId>& ports) {
    std::vector<std::string> names;
    names.reserve(ports.size());
    for (const EndPortId port : ports) names.push_back(host_name_at(view, hosts, port));
    std::ranges::sort(names, natural_less);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
}

Json crossing_json(const View& view, const RunningJobs& running, PortRef exit) {
    const jobs::Crossing crossing =
        jobs::find_crossing(view.topology, view.snapshot.routes->tables, exit, running.ports);
    const std::vector<std::string> senders = host_names_at(view, running.hosts, crossing.senders),
                                   receivers = host_names_at(view, running.hosts, crossing.receivers);
    const auto a_flow = [&](const std::pair<EndPortId, EndPortId>& flow) {
        return Json{{"from", host_name_at(view, running.hosts, flow.first)},
                    {"to", host_name_at(view, running.hosts, flow.second)}};
    };
    const auto a_job = [&](const jobs::Crossing::OfJob& job) {
        return Json{
            {"id", running.ids[job.job]}, {"pairs", job.pairs}, {"ring_flows", array_of(job.ring_flows, a_flow)}};
    };
    return {{"sender_count", senders.size()},
            {"senders", compress_in_order(senders)},
            {"receiver_count", receivers.size()},
            {"receivers", compress_in_order(receivers)},
            {"jobs", array_of(crossing.jobs, a_job)}};
}

}  // namespace

Response get_routes(const Call& call) {
    const auto view = call.view();
    const std::vector<PortRef> ports = with_rails(*view, call.nodes_or_ports(*view, "port"));
    if (ports.size() > most_ports_crossed || std::ranges::count(ports, no_port, &PortRef::port) > 0)
        throw Refused{400,
                      {"E8507", fmt::format("\"{}\" has too many ports.", abridged(call.text("port"))),
                       fmt::format("Name one, as in leaf07:12, or at most {}.", most_ports_crossed)}};
    const RunningJobs running(*view);
    const auto a_port = [&](PortRef port) {
        const Cable cable = view->cable_at(port);
        return Json{{"at", end_json(*view, port)},
                    {"peer", end_json(*view, cable.to)},
                    {"state", name_of(cable.state)},
                    {"out", crossing_json(*view, running, port)},
                    {"in", crossing_json(*view, running, view->topology[port].peer)}};
    };
    return answer_with(Json::object({{"ports", array_of(ports, a_port)}}));
}

}  // namespace weft::api
