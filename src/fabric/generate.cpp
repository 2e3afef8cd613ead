#include "fabric/generate.hpp"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "base/text.hpp"

namespace weft {
namespace {

// Thrown by whichever loop finds that the recipe cannot be built; it never leaves this file.
struct Unbuildable {
    std::string reason;
};

using Number = std::size_t;
using Numbers = std::span<const Number>;

// The fabric while it is being drawn: nodes (`boxes`) and cables by index, with no GUIDs yet.
struct Sketch {
    struct Box {
        std::string name;
        bool is_switch = false;
        Number ports = 0;
        bool failed = false;
    };
    struct Cable {
        std::array<Number, 2> boxes, ports;
    };

    std::vector<Box> boxes;
    std::vector<Cable> cables;
    Number host_count = 0;
    std::mt19937_64 random;

    Number add_box(std::string name, bool is_switch) {
        if (boxes.size() >= last_unicast_lid.value()) throw Unbuildable{"it needs more than a subnet's 49,151 LIDs"};
        boxes.push_back({std::move(name), is_switch});
        return boxes.size() - 1;
    }

    void cable(Number a, Number b) {
        cables.push_back({{a, b}, {++boxes[a].ports, ++boxes[b].ports}});
        if (std::max(boxes[a].ports, boxes[b].ports) >= no_port.value())
            throw Unbuildable{"a switch would need more than 254 ports"};
    }

    void add_host(Number at, std::string_view prefix) {
        cable(add_box(fmt::format("{}{:05}", prefix, host_count++), false), at);
    }

    Number add_switch(std::string name, Number hosts) {
        const Number added = add_box(std::move(name), true);
        for (Number host = 0; host < hosts; ++host) add_host(added, "node");
        return added;
    }

    std::vector<Number> add_row(std::string_view prefix, Number count, Number hosts, int digits = 4) {
        std::vector<Number> row;
        while (row.size() < count)
            row.push_back(add_switch(fmt::format("{}{:0{}}", prefix, row.size(), digits), hosts));
        return row;
    }

    std::vector<std::vector<Number>> add_groups(std::string_view prefix, Number groups, Number size, Number hosts) {
        std::vector<std::vector<Number>> added;
        while (added.size() < groups)
            added.push_back(add_row(fmt::format("{}{:02}-", prefix, added.size()), size, hosts, 2));
        return added;
    }

    void cable_all(Numbers lower, Numbers upper, Number times = 1) {
        for (const Number a : lower)
            for (const Number b : upper)
                for (Number time = 0; time < times; ++time) cable(a, b);
    }

    void cable_clique(Numbers members) {
        for (Number i = 0; i < members.size(); ++i) cable_all(members.subspan(i, 1), members.subspan(i + 1));
    }

    // `count` of the candidates, at random.
    std::vector<Number> pick(std::vector<Number> candidates, Number count) {
        if (count > candidates.size()) throw Unbuildable{"it has too few switches to lose that many"};
        std::ranges::shuffle(candidates, random);
        candidates.resize(count);
        return candidates;
    }
};

void two_level_tree(Sketch& sketch, Numbers size) {
    const auto leaves = sketch.add_row("leaf", size[0], size[1]);
    sketch.cable_all(leaves, sketch.add_row("spine", size[2], 0), size.size() > 3 ? size[3] : 1);
}

void three_level_tree(Sketch& sketch, Numbers size) {
    if (size[0] % 2 != 0) throw Unbuildable{"the radix must be even"};
    const Number half = size[0] / 2;
    const Number pods = size.back();
    const auto leaves = sketch.add_groups("leaf", pods, half, half);
    const auto middles = sketch.add_groups("agg", pods, half, 0);
    const auto spines = sketch.add_groups("spine", half, half, 0);
    for (Number pod = 0; pod < pods; ++pod) {
        sketch.cable_all(leaves[pod], middles[pod]);
        for (Number i = 0; i < half; ++i) sketch.cable_all({&middles[pod][i], 1}, spines[i]);
    }
}

// The last number is the hosts on each switch.
void grid(Sketch& sketch, Numbers size, bool wraps) {
    const Numbers sides = size.first(size.size() - 1);
    std::vector<Number> strides(sides.size());
    Number total = 1;
    for (Number dimension = sides.size(); dimension-- > 0;) {
        strides[dimension] = total;
        total = std::min<Number>(total * sides[dimension], permissive_lid.value());
    }
    std::vector<Number> at;
    while (at.size() < total) {
        std::string name = "sw";
        for (Number dimension = 0; dimension < sides.size(); ++dimension)
            name += fmt::format("{}{:02}", dimension > 0 ? "-" : "", at.size() / strides[dimension] % sides[dimension]);
        at.push_back(sketch.add_switch(name, size.back()));
    }
    for (Number dimension = 0; dimension < sides.size(); ++dimension)
        for (Number i = 0; i < total; ++i) {
            const Number side = sides[dimension];
            const Number place = i / strides[dimension] % side;
            if (place + 1 < side)
                sketch.cable(at[i], at[i + strides[dimension]]);
            else if (wraps && side > 2)
                sketch.cable(at[i], at[i - (place * strides[dimension])]);
        }
}

void torus(Sketch& sketch, Numbers size) { grid(sketch, size, true); }
void mesh(Sketch& sketch, Numbers size) { grid(sketch, size, false); }

void hypercube(Sketch& sketch, Numbers size) {
    std::vector<Number> sides(std::min<Number>(size[0], 16), 2);
    sides.push_back(size[1]);
    mesh(sketch, sides);
}

void dragonfly(Sketch& sketch, Numbers size) {
    const Number globals = size[2];
    const auto groups = sketch.add_groups("sw", (size[0] * globals) + 1, size[0], size[1]);
    for (const auto& group : groups) sketch.cable_clique(group);
    for (Number a = 0; a < groups.size(); ++a)
        for (Number b = a + 1; b < groups.size(); ++b)
            sketch.cable(groups[a][(b - 1) / globals], groups[b][a / globals]);
}

void dragonfly_plus(Sketch& sketch, Numbers size) {
    const auto leaves = sketch.add_groups("leaf", size[0], size[1], size[2]);
    const auto spines = sketch.add_groups("spine", size[0], size[1], 0);
    for (Number group = 0; group < size[0]; ++group) sketch.cable_all(leaves[group], spines[group]);
    for (Number i = 0; i < size[1]; ++i) {
        std::vector<Number> plane(spines.size());
        std::ranges::transform(spines, plane.begin(), [i](const auto& group) { return group[i]; });
        sketch.cable_clique(plane);
    }
}

// A ring keeps the fabric connected, and the remaining ports are paired at random.
void random_graph(Sketch& sketch, Numbers size) {
    if (size[0] < 2 || size[1] < 2 || size[1] >= no_port.value())
        throw Unbuildable{"it takes at least 2 switches, and a degree from 2 to 254"};
    const auto ring = sketch.add_row("sw", size[0], size[2]);
    std::vector<Number> loose;
    for (Number i = 0; i < ring.size(); ++i) {
        sketch.cable(ring[i], ring[(i + 1) % ring.size()]);
        loose.insert(loose.end(), size[1] - 2, ring[i]);
    }
    std::ranges::shuffle(loose, sketch.random);
    for (Number i = 0; i + 1 < loose.size(); i += 2)
        if (loose[i] != loose[i + 1]) sketch.cable(loose[i], loose[i + 1]);
}

struct Shape {
    std::string_view name, parameters, meaning;
    Number least, most;  // how many numbers it takes; "6x6x6" is three
    void (*draw)(Sketch&, Numbers);
};

constexpr std::array<Shape, 9> shapes{{
    {"fattree2", "LEAVES HOSTS SPINES [CABLES]", "CABLES join each leaf to each spine", 3, 4, two_level_tree},
    {"fattree3", "RADIX [PODS]", "RADIX^3/4 hosts when it has all RADIX pods", 1, 2, three_level_tree},
    {"torus", "XxYxZ HOSTS", "of any dimension; HOSTS is always for each switch", 2, 16, torus},
    {"mesh", "XxY HOSTS", "a torus that does not wrap round", 2, 16, mesh},
    {"ring", "SWITCHES HOSTS", "a torus of one dimension", 2, 2, torus},
    {"hypercube", "DIMENSIONS HOSTS", "2^DIMENSIONS switches", 2, 2, hypercube},
    {"dragonfly", "SWITCHES HOSTS GLOBALS", "SWITCHES in a group, each with GLOBALS cables out", 3, 3, dragonfly},
    {"dragonfly+", "GROUPS LEAVES HOSTS", "each group is a tree of LEAVES leaves and spines", 3, 3, dragonfly_plus},
    {"random", "SWITCHES DEGREE HOSTS", "a ring with random cables added", 3, 3, random_graph},
}};

struct Recipe {
    const Shape* shape = nullptr;
    std::vector<Number> size;
    Number seed = 1, io_hosts = 0, failed_switches = 0;
    double failed_links = 0, failed_hosts = 0;  // percent
    bool shuffle_ports = false;
};

void read_option(Recipe& recipe, std::string_view name, std::string_view value) {
    const auto whole = [&] {
        if (const auto number = parse_number(value)) return *number;
        throw Unbuildable{fmt::format("{} takes a whole number", name)};
    };
    const auto percent = [&] {
        double number = 0;
        if (absl::SimpleAtod(std::string(value.substr(0, value.rfind('%'))), &number) && number >= 0 && number <= 100)
            return number;
        throw Unbuildable{fmt::format("{} takes a percentage from 0 to 100", name)};
    };
    if (name == "--seed")
        recipe.seed = whole();
    else if (name == "--io-hosts")
        recipe.io_hosts = whole();
    else if (name == "--fail-switches")
        recipe.failed_switches = whole();
    else if (name == "--fail-links")
        recipe.failed_links = percent();
    else if (name == "--fail-hosts")
        recipe.failed_hosts = percent();
    else
        throw Unbuildable{fmt::format("there is no option {}", name)};
}

Recipe read_recipe(std::string_view text) {
    const std::string lowered = lower_case(text);
    const auto parts = words(lowered, " \t=");
    const auto* shape = std::ranges::find(shapes, parts.empty() ? "" : parts[0], &Shape::name);
    if (shape == shapes.end()) throw Unbuildable{"it does not start with the name of a shape"};
    Recipe recipe{shape};
    for (Number i = 1; i < parts.size(); ++i) {
        if (parts[i] == "--shuffle-ports") {
            recipe.shuffle_ports = true;
        } else if (parts[i].starts_with("--")) {
            read_option(recipe, parts[i], i + 1 < parts.size() ? parts[i + 1] : "");
            ++i;
        } else {
            for (const std::string_view side : words(parts[i], "x"))
                recipe.size.push_back(std::min<Number>(parse_number(side).value_or(0), permissive_lid.value()));
        }
    }
    if (recipe.size.size() < shape->least || recipe.size.size() > shape->most || std::ranges::count(recipe.size, 0) > 0)
        throw Unbuildable{fmt::format("{} takes {}, each 1 or more", shape->name, shape->parameters)};
    return recipe;
}

void add_io_hosts(Sketch& sketch, Number count) {
    std::vector<Number> spines;
    for (Number box = 0; box < sketch.boxes.size(); ++box)
        if (sketch.boxes[box].name.starts_with("spine")) spines.push_back(box);
    if (count > 0 && spines.empty()) throw Unbuildable{"it has no spines to put I/O hosts on"};
    for (Number host = 0; host < count; ++host) sketch.add_host(spines[host % spines.size()], "io");
}

// The first host and its switch never fail. If some switches have no hosts, only those can fail.
void damage(Sketch& sketch, const Recipe& recipe) {
    std::vector<Number> hosts, switch_cables, bare, others;
    std::vector<bool> has_hosts(sketch.boxes.size());
    for (Number i = 0; i < sketch.cables.size(); ++i) {
        const auto [a, b] = sketch.cables[i].boxes;
        if (sketch.boxes[a].is_switch) switch_cables.push_back(i);
        if (!sketch.boxes[a].is_switch) has_hosts[b] = true;
        if (!sketch.boxes[a].is_switch && i > 0) hosts.push_back(a);
    }
    for (Number box = 1; box < sketch.boxes.size(); ++box)
        if (sketch.boxes[box].is_switch) (has_hosts[box] ? others : bare).push_back(box);

    const auto share = [](const auto& all, double percent) { return Number(std::lround(all.size() * percent / 100)); };
    for (const Number box : sketch.pick(bare.empty() ? others : bare, recipe.failed_switches))
        sketch.boxes[box].failed = true;
    for (const Number box : sketch.pick(hosts, share(hosts, recipe.failed_hosts))) sketch.boxes[box].failed = true;
    for (const Number cable : sketch.pick(switch_cables, share(switch_cables, recipe.failed_links)))
        sketch.cables[cable].ports = {};
    std::erase_if(sketch.cables, [&](const Sketch::Cable& cable) {
        return cable.ports[0] == 0 || sketch.boxes[cable.boxes[0]].failed || sketch.boxes[cable.boxes[1]].failed;
    });
}

std::vector<bool> reached_from_first(const Sketch& sketch) {
    std::vector<std::vector<Number>> neighbours(sketch.boxes.size());
    for (const auto& cable : sketch.cables)
        for (const Number end : {0, 1}) neighbours[cable.boxes[end]].push_back(cable.boxes[1 - end]);
    std::vector<bool> reached(sketch.boxes.size());
    for (std::vector<Number> open{0}; !open.empty();) {
        const Number box = open.back();
        open.pop_back();
        if (!reached[box]) open.insert(open.end(), neighbours[box].begin(), neighbours[box].end());
        reached[box] = true;
    }
    return reached;
}

Topology build(Sketch& sketch, bool shuffle_ports) {
    constexpr LinkTraits link{{Width::x4, Speed::edr}};
    const Number radix = std::ranges::max(sketch.boxes, {}, &Sketch::Box::ports).ports;
    const std::vector<bool> reached = reached_from_first(sketch);
    Topology topology;
    std::vector<NodeId> ids(sketch.boxes.size());
    // By box: the final number of each sketched port.
    std::vector<std::vector<std::uint8_t>> sockets(ids.size());
    for (const bool switches : {false, true})
        for (Number box = 0; box < ids.size(); ++box) {
            if (!reached[box] || sketch.boxes[box].is_switch != switches) continue;
            Guid guid;
            // The leading 02 marks a GUID as locally made, so that it is no vendor's.
            while (!guid || topology.find_node(guid)) guid = Guid{(2ULL << 56) | (sketch.random() & 0xFF'FFFF'FFF0)};
            sockets[box].resize(switches ? radix : 1);
            std::iota(sockets[box].begin(), sockets[box].end(), 1);
            if (shuffle_ports) std::ranges::shuffle(sockets[box], sketch.random);
            const NodeType type = switches ? NodeType::switch_node : NodeType::adapter;
            const NodeId id = ids[box] =
                topology.add_node({type, guid, guid, sketch.boxes[box].name}, sockets[box].size());
            if (switches) {
                topology.edit(topology[id].switch_id).enhanced_port0 = true;
                topology.edit(id).ports[management_port].link = link;
            } else {
                topology.add_end_port({id, PortNum{1}}, Guid{guid.value() + 1});
            }
        }
    for (const auto& cable : sketch.cables) {
        const auto end = [&](Number side) {
            return PortRef{ids[cable.boxes[side]], PortNum{sockets[cable.boxes[side]][cable.ports[side] - 1]}};
        };
        if (reached[cable.boxes[0]]) topology.connect(end(0), end(1), link);
    }
    return topology;
}

}  // namespace

Result<Topology> generate_fabric(std::string_view recipe) try {
    const Recipe read = read_recipe(recipe);
    Sketch sketch{.random = std::mt19937_64(read.seed)};
    read.shape->draw(sketch, read.size);
    add_io_hosts(sketch, read.io_hosts);
    damage(sketch, read);
    return build(sketch, read.shuffle_ports);
} catch (const Unbuildable& unbuildable) {
    return Diagnostic{"E4011", fmt::format("cannot generate \"{}\": {}.", abridged(recipe), unbuildable.reason),
                      "`weft generate --help` lists the shapes and options."};
}

std::string fabric_recipe_help() {
    std::string text = "Shapes:\n";
    for (const Shape& shape : shapes)
        text += fmt::format("  {:<39}{}\n", fmt::format("{} {}", shape.name, shape.parameters), shape.meaning);
    return text +
           "After the shape:\n"
           "  --fail-links PERCENT                   remove cables between switches\n"
           "  --fail-hosts PERCENT                   remove hosts\n"
           "  --fail-switches COUNT                  remove switches, those without hosts if there are any\n"
           "  --io-hosts COUNT                       add hosts to the spines\n"
           "  --shuffle-ports                        cable each switch's ports in an order of its own\n"
           "  --seed NUMBER                          for GUIDs, damage and random cables (default 1)\n";
}

}  // namespace weft
