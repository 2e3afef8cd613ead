#include "support/cluster.hpp"

#include <set>
#include <stdexcept>

#include "base/id_set.hpp"
#include "support/fabrics.hpp"
#include "support/pausable_process.hpp"

namespace weft::test {

bool Station::is_paused() const { return process && process->is_paused(); }

Cluster::Cluster(const Topology& topology, const sim::Settings& settings) : fabric(loop, topology, settings) {}

Cluster::Cluster(std::string_view recipe, const sim::Settings& settings) : Cluster(generated(recipe), settings) {}

Station& Cluster::add_station(Config config, PortRef at) {
    Station& station = stations.emplace_back();
    station.at = at ? at : host(0);
    station.config = std::move(config);
    station.log.prefix = [this, &station] { return fmt::format("{} {}: ", clock(), topology().name(station.at.node)); };
    return station;
}

Station& Cluster::start(Config config, PortRef at) {
    Station& station = add_station(std::move(config), at);
    restart(station);
    return station;
}

Station& Cluster::start_pausable(Config config, PortRef at) {
    Station& station = add_station(std::move(config), at);
    station.process = std::make_shared<PausableProcess>(loop, station.transport);
    restart(station);
    return station;
}

void Cluster::make_peers() {
    for (Station& station : stations) {
        station.url = fmt::format("http://{}:9315", topology().name(station.at.node));
        network.serve(station.url, [&station](std::string_view request, bool is_confidential, const auto& reply) {
            if (station.daemon) station.daemon->answer_peer(request, is_confidential, reply);
            return station.daemon != nullptr;
        });
    }
}

void Cluster::pause(Station& station) {
    if (!station.process) throw std::logic_error("only a station from start_pausable() can be paused");
    station.process->pause();
}

void Cluster::resume(Station& station) {
    if (station.process) station.process->resume();
}

void Cluster::restart(Station& station) {
    kill(station);
    station.finished.reset();
    station.transport = fabric.open_port(station.at);
    EventLoop& its_loop = station.process ? station.process->loop() : loop;
    Transport& its_port = station.process ? *station.process : *station.transport;
    std::function<void()> read_files;
    if (station.rereads_files)
        read_files = [&station] { station.manager().note_files(std::make_shared<const Config>(station.config)); };
    replica::Setup peers{.events = &station.events, .look_at_files = [&station] {
                             station.manager().compare_files(std::make_shared<const Config>(station.config));
                         }};
    for (const Station& other : stations)
        if (!station.url.empty() && !other.url.empty() && &other != &station)
            peers.links.push_back(network.link(station.url, other.url));
    const Loops loops{
        its_loop, station.planning != nullptr ? *station.planning : its_loop, its_loop, its_loop, its_loop, its_loop};
    station.daemon = std::make_unique<Daemon>(
        loops, its_port, *station.storage, std::make_shared<const Config>(station.config), station.log.log(),
        [&station](bool succeeded) { station.finished = succeeded; }, read_files, std::move(peers));
    if (const auto started = station.daemon->start(); !started) throw std::runtime_error(to_string(started.error()));
}

void Cluster::kill(Station& station) {
    station.daemon.reset();
    station.transport.reset();
    resume(station);
}

bool Cluster::settle(Duration limit) {
    // Long enough for a link to train and its trap to arrive.
    constexpr Duration moment = 10ms;
    const Instant end = loop.now() + limit;
    std::uint64_t sets = fabric.statistics().sets;
    for (unsigned calm = 0; loop.now() < end;) {
        loop.run_for(moment);
        const bool settled = std::ranges::all_of(stations, [](const Station& station) {
            return !station.daemon || station.is_paused() || station.status().settled;
        });
        calm = settled && std::exchange(sets, fabric.statistics().sets) == fabric.statistics().sets ? calm + 1 : 0;
        if (calm == 3) return true;
    }
    return false;
}

std::string Cluster::clock() const {
    return fmt::format("{:10.6f}", std::chrono::duration<double>(loop.now().time_since_epoch()).count());
}

NodeId Cluster::node(std::string_view description) const { return node_named(topology(), description); }

PortRef Cluster::host(std::size_t index) const {
    for (const EndPortId id : topology().end_ports())
        if (topology().is_host(id) && index-- == 0) return topology()[id].at;
    throw std::invalid_argument("there are not so many hosts");
}

bool Cluster::delivers(PortRef from, PortRef to) {
    return fabric.send_data({.from = from, .to = fabric.lid(to)}).copies(to) == 1;
}

std::string Cluster::faults(const std::vector<NodeId>& excused) {
    if (!fabric.refusals().empty()) return fmt::format("refused: {}", fabric.refusals().front());
    if (std::string found = fabric.find_loop(); !found.empty()) return found;
    const auto governs = [](const Station& station) { return station.is_master() && !station.is_paused(); };
    const auto master = std::ranges::find_if(stations, governs);
    if (master == stations.end()) return "no master";

    std::vector<PortRef> end_ports{master->at};
    IdSet<NodeId> switches;
    if (master->at.port == management_port) switches.insert(master->at.node);
    const auto snapshot = master->status().snapshot;
    if (!snapshot) return "the master has brought nothing up";
    const Snapshot& held = *snapshot;
    for (std::size_t next = 0; next < end_ports.size(); ++next) {
        const PortRef at = end_ports[next];
        for (const PortNum number : topology()[at.node].external_ports()) {
            const sim::DevicePort& port = fabric[{at.node, number}];
            if ((at.port != management_port && at.port != number) || !port.info.link_is_up()) continue;
            if (std::ranges::count(excused, port.cable.node) > 0) continue;
            const NodeId known = held.topology->find_node(fabric[at.node].node_info.node_guid);
            const bool held_out = known && (*held.topology)[PortRef{known, number}].held_out;
            if (!port.is_active() && !held_out)
                return fmt::format("{} is not Active", topology().name(PortRef{at.node, number}));
            if (fabric[port.cable.node].is_switch() ? switches.insert(port.cable.node)
                                                    : std::ranges::count(end_ports, port.cable) == 0)
                end_ports.push_back({port.cable.node, fabric[port.cable.node].end_port(port.cable.port)});
        }
    }

    for (const Station& other : stations)
        if (&other != &*master && governs(other) && std::ranges::count(end_ports, other.at) > 0) return "two masters";
    std::set<Lid> lids;
    for (const PortRef at : end_ports) {
        const wire::PortInfo& info = fabric[at].info;
        for (unsigned offset = 0; offset < 1U << info.lmc; ++offset)
            if (!info.lid.is_unicast() || !lids.insert(info.lid + offset).second)
                return fmt::format("{} has the bad LID {}", topology().name(at), info.lid);
        if (info.sm_lid != fabric.lid(master->at)) return fmt::format("{} has the wrong SM LID", topology().name(at));
        for (const PortRef from : end_ports)
            if (from != at && !delivers(from, at))
                return fmt::format("{} cannot reach {}", topology().name(from), topology().name(at));
    }
    return {};
}

}  // namespace weft::test
