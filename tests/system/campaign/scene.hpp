// What one seed of the campaign plays on: a random fabric, its hosts, and what all its parts need to know of them.
#pragma once

#include <list>
#include <set>

#include "support/cluster.hpp"
#include "support/fabrics.hpp"
#include "system/campaign/dice.hpp"
#include "system/campaign/host.hpp"

namespace weft::test {

class Scene {
public:
    explicit Scene(std::uint64_t seed)
        : dice(seed),
          recipe(random_recipe()),
          has_tenants(dice.one_in(2)),
          has_lanes(dice.one_in(5)),
          has_virtual_ports(seed % 3 == 0),
          keeps_lids(dice.one_in(4)),
          has_leftovers(dice.one_in(4)),
          cluster(random_topology(), {.seed = seed,
                                      .keep_lids = keeps_lids,
                                      .leftovers = has_leftovers,
                                      .leftover_pkeys = has_tenants,
                                      .watchdog = true}) {
        for (const NodeId node : topology.nodes()) {
            nodes.push_back(node);
            fabric.edit(node).hides_extended_speeds = true;
            if (topology[node].is_switch()) switches.push_back(node);
            for (const PortNum port : topology[node].external_ports())
                if (const PortRef at{node, port}; topology[at].peer && at < topology[at].peer) cables.push_back(at);
        }
        add_hosts();
    }

    static constexpr unsigned virtual_machines = 24;
    static Guid guid_of_machine(unsigned number) { return Guid{0x0AAA'0000 + number}; }

    template <class... Args>
    void tell(fmt::format_string<Args...> text, Args&&... args) const {
        if (std::getenv("WEFT_TEST_LOG") != nullptr)
            fmt::print(stderr, "{} == {}\n", cluster.clock(), fmt::format(text, std::forward<Args>(args)...));
    }
    // For what must never happen, even if it comes right later.
    void violate(const std::string& what) {
        tell("violation: {}", what);
        if (violation.empty()) violation = what;
    }

    [[nodiscard]] Instant now() const { return cluster.loop.now(); }
    [[nodiscard]] std::string name(PortRef cable) const {
        return fmt::format("{} to {}", topology.name(cable), topology.name(fabric[cable].cable));
    }
    [[nodiscard]] std::string name(const Station& station) const { return topology.name(station.at.node); }
    [[nodiscard]] bool is_trunk(PortRef end) const {
        return fabric[end.node].is_switch() && fabric[end].cable && fabric[fabric[end].cable.node].is_switch();
    }

    // The nodes that whole cables join to this one, if none of the ports in `without` is used.
    [[nodiscard]] std::vector<NodeId> piece_of(NodeId first, const std::set<PortRef>& without = {}) const {
        std::vector reached{first};
        for (std::size_t next = 0; next < reached.size(); ++next)
            for (const PortNum number : fabric[reached[next]].ports.ids()) {
                const PortRef at{reached[next], number}, far = fabric[at].cable;
                if (far && !fabric[at].cut && !without.contains(at) && !without.contains(far) &&
                    std::ranges::count(reached, far.node) == 0)
                    reached.push_back(far.node);
            }
        return reached;
    }

    // One that runs, if there is any.
    [[nodiscard]] Station* master() {
        for (Station& station : cluster.stations)
            if (station.is_master() && !station.is_paused()) return &station;
        return nullptr;
    }

    Dice dice;
    std::string recipe;
    bool has_tenants;  // the managers have a partitions file
    bool has_lanes;    // routes may use several VLs
    bool has_virtual_ports;
    bool keeps_lids, has_leftovers;
    Cluster cluster;
    sim::Fabric& fabric = cluster.fabric;
    const Topology& topology = cluster.topology();
    std::vector<NodeId> nodes, switches;
    std::vector<PortRef> cables;  // by one end, which for a host's cable is the host's
    std::list<Host> hosts;
    Instant blind_until;        // no order of writes is safe before this
    Instant misdirected_until;  // a Set that was under way may reach a host that has just changed places
    std::string violation;

private:
    std::string random_recipe() {
        const std::array sizes{dice.between(2, 5), dice.between(1, 3), dice.between(2, 3), dice.between(1, 2)};
        const std::array shapes{fmt::format("fattree2 {}", fmt::join(sizes, " ")),
                                fmt::format("fattree2 {} --io-hosts 1", fmt::join(sizes, " ")),
                                fmt::format("fattree3 4 {}", sizes[2]),
                                fmt::format("torus 3x{} {}", sizes[2] + 1, sizes[3]),
                                fmt::format("ring {} {}", sizes[0] + 1, sizes[1]),
                                fmt::format("random {} 3 {}", (2 * sizes[0]) + 2, sizes[3]),
                                std::string("dragonfly 2 2 1")};
        std::string chosen = dice.one_of(shapes);
        if (dice.one_in(2)) chosen += " --shuffle-ports";
        return chosen + fmt::format(" --seed {}", dice.between(1, 1000));
    }

    Topology random_topology() {
        Topology made = generated(recipe);
        for (const SwitchId id : made.switches()) made.edit(id).enhanced_port0 = dice.one_in(4);
        return made;
    }

    void add_hosts() {
        std::vector<PortRef> ports;
        for (const EndPortId id : topology.end_ports())
            if (topology.is_host(id)) ports.push_back(topology[id].at);
        for (const PortRef at : ports) {
            std::vector groups{broadcast_mgid};
            for (unsigned group = 1; group <= 2; ++group)
                if (dice.one_in(3)) groups.push_back({0xFF12'0000'0000'0000, Guid{group}});
            hosts.emplace_back(cluster.loop, fabric, at, groups, dice.one_of(ports), has_tenants);
        }
    }
};

inline constexpr Duration blind_for = 2s;
inline constexpr Pkey stray_pkey{0x8777};

}  // namespace weft::test
