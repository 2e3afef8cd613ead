// Looks for forwarding loops and credit loops in the simulated switches' live tables. It shares no code with the
// routing engines or their verifier, so that it can catch their mistakes.
#include "sim/world.hpp"

namespace weft::sim {
namespace {

// The far end of a link that can carry data away from here.
PortRef active_peer(const World& world, PortRef at) {
    const DevicePort& port = world[at];
    return port.cable && port.is_active() && world[port.cable].info.state >= wire::PortState::armed ? port.cable
                                                                                                    : PortRef{};
}

// Switches joined by Active links, with the hosts on them.
struct Island {
    std::vector<PortRef> switches, hosts;
};

Island island_of(const World& world, NodeId first, std::vector<bool>& seen) {
    Island island{.switches = {{first, management_port}}};
    seen[first.value()] = true;
    for (std::size_t next = 0; next < island.switches.size(); ++next) {
        const NodeId node = island.switches[next].node;
        for (const PortNum port : world[node].ports.ids()) {
            const PortRef far = active_peer(world, {node, port});
            if (!far || seen[far.node.value()]) continue;
            if (world[far.node].is_switch()) {
                seen[far.node.value()] = true;
                island.switches.push_back({far.node, management_port});
            } else {
                island.hosts.push_back(far);
            }
        }
    }
    return island;
}

// The channel dependency graph: a vertex for each VL of each link between switches that some route uses, and an edge
// where a route goes from one to the next. A cycle in it is a credit loop.
class Dependencies {
public:
    explicit Dependencies(const World& world) : world_(world), first_port_(world.devices.size()) {
        std::size_t ports = 0;
        for (const NodeId node : world.devices.ids())
            if (world[node].is_switch()) first_port_[node] = std::exchange(ports, ports + world[node].ports.size());
        vertex_at_.assign(ports * 16, none);
    }

    // Follows one route from where it enters its first switch. False if it never ends.
    bool add_route(PortRef in, Lid lid, Sl sl) {
        ++routes_;
        const std::uint32_t flow = lid.value() << 4 | sl.value();
        for (std::uint32_t previous = none;;) {
            const Device& device = world_[in.node];
            const PortRef out{in.node, device.route(lid)};
            const PortRef far = device.ports.has(out.port) ? active_peer(world_, out) : PortRef{};
            if (!far || !world_[far.node].is_switch()) return true;
            const Vl vl = device.sl2vl(in.port, out.port).vls[sl.value()];
            if (vl.value() >= wire::decode_vl_count(world_[out].info.operational_vls)) return true;

            const std::uint32_t current = vertex(out, vl);
            if (previous != none && std::ranges::count(vertices_[previous].next, current) == 0)
                vertices_[previous].next.push_back(current);
            // A route to this LID on this SL has passed here before, so the rest is known. If it was this very route,
            // it loops.
            if (vertices_[current].flow == flow) return vertices_[current].route != routes_;
            vertices_[current].flow = flow;
            vertices_[current].route = routes_;
            previous = current;
            in = far;
        }
    }

    [[nodiscard]] std::vector<std::string> find_cycle() const {
        enum class Mark : std::uint8_t { unseen, on_path, done };
        std::vector<Mark> marks(vertices_.size());
        std::vector<std::pair<std::uint32_t, std::size_t>> path;
        for (std::uint32_t root = 0; root < vertices_.size(); ++root) {
            if (marks[root] == Mark::unseen) path.emplace_back(root, 0);
            while (!path.empty()) {
                auto& [at, tried] = path.back();
                marks[at] = Mark::on_path;
                if (tried == vertices_[at].next.size()) {
                    marks[at] = Mark::done;
                    path.pop_back();
                } else if (const std::uint32_t next = vertices_[at].next[tried++]; marks[next] == Mark::on_path) {
                    return names(path, next);
                } else if (marks[next] == Mark::unseen) {
                    path.emplace_back(next, 0);
                }
            }
        }
        return {};
    }

private:
    static constexpr std::uint32_t none = UINT32_MAX;
    struct Vertex {
        PortRef out;
        Vl vl;
        std::uint32_t flow = none, route = 0;  // of the last route to pass
        std::vector<std::uint32_t> next;
    };

    std::uint32_t vertex(PortRef out, Vl vl) {
        std::uint32_t& index = vertex_at_[((first_port_[out.node] + out.port.value()) * 16) + vl.value()];
        if (index == none) {
            index = vertices_.size();
            vertices_.push_back({out, vl});
        }
        return index;
    }

    [[nodiscard]] std::vector<std::string> names(const auto& path, std::uint32_t first) const {
        std::vector<std::string> cycle;
        for (const auto& [at, tried] : path)
            if (at == first || !cycle.empty())
                cycle.push_back(fmt::format("{} VL {}", world_.topology.name(vertices_[at].out), vertices_[at].vl));
        return cycle;
    }

    const World& world_;
    Indexed<NodeId, std::size_t> first_port_;
    std::vector<std::uint32_t> vertex_at_;
    std::vector<Vertex> vertices_;
    std::uint32_t routes_ = 0;
};

// Returns a description of the first forwarding loop, if there is one.
std::string add_routes(const World& world, const Island& island, Dependencies& dependencies) {
    const auto& sl_of = world.path_sls;
    std::vector<PortRef> ports = island.switches;
    ports.insert(ports.end(), island.hosts.begin(), island.hosts.end());
    // If all paths use SL 0, a host's routes are those of its switch, so the switches suffice as sources.
    const std::vector<PortRef>& sources = sl_of ? ports : island.switches;
    for (const PortRef destination : ports) {
        const wire::PortInfo& info = world[destination].info;
        // Each with the LID whose SLs it has.
        std::vector<std::pair<Lid, Lid>> lids;
        for (unsigned offset = 0; info.lid.is_unicast() && offset < 1U << info.lmc; ++offset)
            lids.emplace_back(info.lid + offset, info.lid + offset);
        for (const auto& [index, port] : world[destination].virtualization.ports)
            if (port.is_active() && port.info.lid != Lid{}) lids.emplace_back(port.info.lid, info.lid);
        for (const auto& [lid, model] : lids)
            for (const PortRef source : sources) {
                const PortRef entry = source.port == management_port ? source : world[source].cable;
                if (source != destination && !dependencies.add_route(entry, lid, sl_of ? sl_of(source, model) : Sl{}))
                    return fmt::format("a forwarding loop from {} to LID {}, {}", world.topology.name(entry.node), lid,
                                       world.topology.name(destination.node));
            }
    }
    return "";
}

void check_for_loop(World& world, std::string_view occasion) {
    const std::string loop = find_loop(world);
    if (std::exchange(world.looped, !loop.empty()) || loop.empty()) return;
    world.refuse(fmt::format("after {}: {}", occasion, loop));
}

}  // namespace

std::string find_loop(const World& world) {
    Dependencies dependencies(world);
    std::vector<bool> seen(world.devices.size());
    for (const NodeId node : world.devices.ids()) {
        if (!world[node].is_switch() || seen[node.value()]) continue;
        const Island island = island_of(world, node, seen);
        if (island.switches.size() == 1) continue;
        if (std::string loop = add_routes(world, island, dependencies); !loop.empty()) return loop;
    }
    const std::vector<std::string> cycle = dependencies.find_cycle();
    return cycle.empty() ? "" : fmt::format("a credit loop through {}", fmt::join(cycle, ", "));
}

void watch_table_write(World& world, NodeId node) {
    const auto carries_data = [](const DevicePort& port) { return port.cable && port.is_active(); };
    if (world.settings.watchdog && std::ranges::any_of(world[node].ports, carries_data))
        check_for_loop(world, "a write to the table of " + world.topology.name(node));
}

// Activating links only adds dependencies, so one check serves for many.
void watch_link_activation(World& world) {
    if (!world.settings.watchdog || std::exchange(world.loop_check_due, true)) return;
    world.events.after(1ms, [&world] {
        world.loop_check_due = false;
        check_for_loop(world, "links became Active");
    });
}

}  // namespace weft::sim
