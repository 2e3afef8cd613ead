// Real daemons on a simulated fabric, in virtual time. Most tests of the manager are built on this.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/daemon.hpp"
#include "sim/fabric.hpp"
#include "support/peer_network.hpp"
#include "support/recorded_log.hpp"

namespace weft::test {

class PausableProcess;

// A host that can run a manager. Its storage and its log outlast each daemon.
struct Station {
    PortRef at;
    Config config;
    bool rereads_files = false;     // at a takeover, the daemon takes `config` as it is by then
    EventLoop* planning = nullptr;  // if set, routes are planned only while the test runs this loop
    RecordedLog log;
    std::string url;  // set if it is a peer of the others that have one
    store::EventLog events;
    std::unique_ptr<Storage> storage = std::make_unique<Storage>();
    std::optional<bool> finished;
    std::unique_ptr<Transport> transport;
    std::shared_ptr<PausableProcess> process;  // only from Cluster::start_pausable
    std::unique_ptr<Daemon> daemon;

    [[nodiscard]] Manager& manager() const { return daemon->manager(); }
    [[nodiscard]] ManagerStatus status() const { return manager().status(); }
    [[nodiscard]] bool is_paused() const;
    [[nodiscard]] bool is_master() const { return daemon && status().state == wire::SmState::master; }
};

class Cluster {
public:
    explicit Cluster(const Topology& topology, const sim::Settings& settings = {.watchdog = true});
    // From a generator's recipe: "fattree2 4 2 2".
    explicit Cluster(std::string_view recipe, const sim::Settings& settings = {.watchdog = true});

    // Starts a daemon, on the first host unless told where.
    Station& start(Config config = {}, PortRef at = {});
    // The same, on a loop of its own. Its timers and orders may be up to a millisecond late.
    Station& start_pausable(Config config = {}, PortRef at = {});
    // Makes all stations peers of each other, from the next start of each.
    void make_peers();
    // A station with no daemon yet.
    Station& add_station(Config config, PortRef at);
    // As SIGSTOP and SIGCONT do: its timers and what it receives wait, while time goes on and IsSM stays set.
    static void pause(Station& station);
    static void resume(Station& station);
    // Kills its daemon if one runs, and starts another.
    void restart(Station& station);
    static void kill(Station& station);

    // Runs until every manager that is not paused is settled, and has been for a moment. False if that takes too long.
    bool settle(Duration limit = 60s);

    // What is wrong with the part of the fabric that is cabled to a master, as hosts would find it: several masters or
    // none, ports that are not Active, LIDs that clash, pairs that cannot talk, loops, and whatever a device refused.
    // Empty if nothing is. Excused nodes need not be up.
    [[nodiscard]] std::string faults(const std::vector<NodeId>& excused = {});

    [[nodiscard]] const Topology& topology() const { return fabric.topology(); }
    [[nodiscard]] std::string clock() const;  // the virtual time, for traces
    [[nodiscard]] NodeId node(std::string_view description) const;
    [[nodiscard]] PortRef port(std::string_view description, unsigned number = 1) const {
        return {node(description), PortNum{number}};
    }
    [[nodiscard]] PortRef host(std::size_t index) const;
    [[nodiscard]] bool delivers(PortRef from, PortRef to);

    EventLoop loop{EventLoop::Time::simulated};
    sim::Fabric fabric;
    PeerNetwork network{loop};
    std::list<Station> stations;
};

}  // namespace weft::test
