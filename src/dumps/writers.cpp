#include "dumps/writers.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <string>

#include "base/text.hpp"
#include "routing/switch_graph.hpp"

namespace weft {
namespace {

template <class... Args>
void append(std::string& text, fmt::format_string<Args...> pattern, Args&&... args) {
    fmt::format_to(std::back_inserter(text), pattern, std::forward<Args>(args)...);
}

// Calls `write(text, switch)` for each present switch, and passes each text to the sink.
void by_switch(const Topology& topology, const TextSink& sink, auto write) {
    std::string text;
    for (const SwitchId at : topology.switches()) {
        if (!topology[at].present) continue;
        text.clear();
        write(text, at);
        sink(text);
    }
}

std::string_view kind_of(const Node& node) {
    return std::array{"Channel Adapter", "Switch", "Router"}[static_cast<std::size_t>(node.type) - 1];
}

PortNum entry(const Routes& routes, SwitchId at, Lid lid) {
    return routes.tables.has(at) ? routes.tables[at][lid] : no_port;
}

NumberRange<Lid> all_lids(const Topology& topology) { return {1, topology.highest_lid().value() + std::size_t{1}}; }

void write_lfts(const DumpSource& source, const TextSink& sink) {
    const Topology& topology = source.topology;
    // A LID's line is the same on every switch except for the port, so it is formatted once and the port is patched in.
    constexpr std::size_t port_column = 7;
    Indexed<Lid, std::string> patterns(topology.highest_lid().value() + 1);
    for (const EndPortId id : topology.end_ports())
        for (const Lid lid : topology[id].lids())
            patterns[lid] =
                fmt::format("{:#06x} 000 # {} portguid {}: '{}'\n", lid.value(), kind_of(topology.node_of(id)),
                            topology[id].guid, printable(topology.node_of(id).description));
    by_switch(topology, sink, [&](std::string& text, SwitchId at) {
        append(text, "Unicast lids [0-{}] of switch Lid {} guid {} ('{}'):\n", topology.highest_lid(),
               topology[topology[at].management].lid, topology.node_of(at).guid,
               printable(topology.node_of(at).description));
        for (const Lid lid : all_lids(topology)) {
            const PortNum port = entry(source.routes, at, lid);
            if (port == no_port || patterns[lid].empty()) continue;
            text += patterns[lid];
            const fmt::format_int digits(port.value());
            std::copy_n(digits.data(), digits.size(),
                        text.end() - patterns[lid].size() + port_column + 3 - digits.size());
        }
        append(text, "{} lids dumped\n", topology.highest_lid());
    });
}

// The fewest hops between switches, whatever the routes do.
class HopCounts {
public:
    static constexpr unsigned none = 0xFF;

    explicit HopCounts(const Topology& topology) : graph_(topology), distances_(graph_.switch_slots()) {
        for (const SwitchId from : graph_.switches()) distances_[from] = graph_.distances(from);
    }

    [[nodiscard]] unsigned least(SwitchId from, SwitchId to) const {
        return std::min<unsigned>(distances_[from][to], none);
    }

    [[nodiscard]] unsigned through(SwitchPort out, SwitchId to) const {
        const ChannelId channel = graph_.channel_at(out.id, out.port);
        return channel ? std::min(least(graph_[channel].to, to) + 1, none) : none;
    }

private:
    SwitchGraph graph_;
    Indexed<SwitchId, SwitchGraph::Distances> distances_;
};

void write_fdb_line(std::string& text, const Topology& topology, const HopCounts& hops, SwitchPort out,
                    SwitchPort last) {
    const unsigned to_host = last.port == management_port ? 0 : 1;
    const unsigned taken = out == last ? 0 : hops.through(out, last.id);
    const unsigned least = hops.least(out.id, last.id);
    if (taken == HopCounts::none) return append(text, "{:03}  : HOPS UNKNOWN\n", out.port);
    if (taken == least) return append(text, "{:03}  : {:02}   : yes\n", out.port, taken + to_host);
    PortNum best = last.port;
    for (const PortNum port : topology.node_of(out.id).external_ports())
        if (hops.through({out.id, port}, last.id) == least) best = port;
    append(text, "{:03}  : {:02}   : No {} hop path possible via port {}!\n", out.port, taken + to_host,
           least + to_host, best);
}

void write_fdbs(const DumpSource& source, const TextSink& sink) {
    const Topology& topology = source.topology;
    const HopCounts hops(topology);
    by_switch(topology, sink, [&](std::string& text, SwitchId at) {
        append(text, "dump_ucast_routes: Switch {}\nLID    : Port : Hops : Optimal\n", topology.node_of(at).guid);
        for (const Lid lid : all_lids(topology)) {
            append(text, "0x{:04X} : ", lid.value());
            const EndPortId owner = topology.owner_of(lid);
            const PortNum port = entry(source.routes, at, lid);
            if (port == no_port || !owner || !topology.is_destination(owner))
                text += "UNREACHABLE\n";
            else
                write_fdb_line(text, topology, hops, {at, port}, topology[owner].attachment);
        }
    });
}

void write_lid_matrix(const DumpSource& source, const TextSink& sink) {
    const Topology& topology = source.topology;
    const HopCounts hops(topology);
    by_switch(topology, sink, [&](std::string& text, SwitchId at) {
        append(text, "Switch: guid {}\n", topology.node_of(at).guid);
        for (const Lid lid : all_lids(topology)) {
            const EndPortId owner = topology.owner_of(lid);
            const SwitchId to = owner ? topology.node_of(owner).switch_id : SwitchId{};
            if (!to || hops.least(at, to) == HopCounts::none) continue;
            append(text, "{:#06x}: {:02x}", lid.value(), hops.least(at, to));
            for (const PortNum port : topology.node_of(at).external_ports())
                append(text, " {:02x}", hops.through({at, port}, to));
            append(text, " # portguid {}\n", topology[owner].guid);
        }
    });
}

void write_mcfdbs(const DumpSource& source, const TextSink& sink) {
    if (!source.groups) return;
    by_switch(source.topology, sink, [&](std::string& text, SwitchId at) {
        for (const GroupPorts& group : source.groups(at)) {
            if (text.empty()) append(text, "\nSwitch {}\nLID    : Out Port(s)\n", source.topology.node_of(at).guid);
            append(text, "0x{:04X} :", group.lid.value());
            for (const PortNum port : group.ports) append(text, " 0x{:03X} ", port.value());
            text += '\n';
        }
    });
}

void write_cable_end(std::string& text, const DumpSource& source, PortRef at) {
    const Node& node = source.topology[at.node];
    const EndPortId id = node.ports[node.is_switch() ? management_port : at.port].end_port;
    // Readers of this file find the description by its braces, so it must hold none.
    std::string description = printable(node.description);
    std::ranges::replace(description, '{', '(');
    std::ranges::replace(description, '}', ')');
    append(text,
           "{{ {}{} Ports:{:02X} SystemGUID:{:016x} NodeGUID:{:016x} PortGUID:{:016x} VenID:{:06X} DevID:{:04X} "
           "Rev:00000000 {{{}}} LID:{:04X} PN:{:02X} }} ",
           std::array{"CA", "SW", "Rt"}[static_cast<std::size_t>(node.type) - 1], id == source.manager ? "-SM" : "",
           node.external_ports().size(), node.system_guid.value(), node.guid.value(), source.topology[id].guid.value(),
           node.vendor_id, node.device_id, description, source.topology[id].lid.value(), at.port.value());
}

void write_subnet(const DumpSource& source, const TextSink& sink) {
    for (const NodeId id : source.topology.nodes())
        for (const PortNum number : source.topology[id].external_ports()) {
            const Port& port = source.topology[id].ports[number];
            if (!port.peer) continue;
            std::string text;
            write_cable_end(text, source, {id, number});
            write_cable_end(text, source, port.peer);
            const Speed speed = port.link.rate.speed;
            append(text, "PHY={}x LOG=ACT SPD={}\n", static_cast<int>(port.link.rate.width),
                   speed == Speed::fdr10 ? "FDR10" : fmt::format("{}", LinkRate{Width::x1, speed}.megabits() / 1000.0));
            sink(text);
        }
}

std::optional<Sl2VlMap> vl_map_of(const DumpSource& source, PortRef output, PortNum input) {
    if (source.sl2vl) return source.sl2vl(output, input);
    const VlAssignment& vls = *source.routes.vls;
    const SwitchId at = source.topology[output.node].switch_id;
    const unsigned available = std::max<unsigned>(source.topology[output].link.vls, 1);
    Sl2VlMap map;
    for (const Sl sl : NumberRange<Sl>(0, map.size()))
        map[sl.value()] = vls.map_choices.has(at) && !vls.map_choices[at].empty()
                              ? vls.vl_for(source.topology, at, input, output.port, sl)
                              : Vl{sl.value() % available};
    return map;
}

void write_vl_maps(const DumpSource& source, const TextSink& sink) {
    const Topology& topology = source.topology;
    const std::string rule = "#" + std::string(56, '-') + "\n";
    for (const EndPortId id : topology.end_ports()) {
        if (!topology[id].present) continue;
        const Node& node = topology.node_of(id);
        std::string text =
            fmt::format("{} {}, base LID {}, \"{}\"\n#in out : 0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15\n{}",
                        kind_of(node), topology[id].guid, topology[id].lid, printable(node.description), rule);
        const auto row = [&](PortNum input, PortNum output, const std::optional<Sl2VlMap>& map) {
            if (map) append(text, "{:<3} {:<3} : {:<2}\n", input, output, fmt::join(*map, " "));
        };
        if (!node.is_switch())
            row(management_port, management_port, vl_map_of(source, topology[id].at, management_port));
        for (const PortNum output : node.external_ports())
            for (const PortNum input : node.ports.ids())
                if (node.is_switch() && node.ports[output].peer && (input == management_port || node.ports[input].peer))
                    row(input, output, vl_map_of(source, {topology[id].at.node, output}, input));
        sink(text + rule + "\n");
    }
}

void write_host_order(const DumpSource& source, const TextSink& sink) {
    std::string text;
    for (const EndPortId id : source.routes.host_order)
        if (id && source.topology[id].present)
            append(text, "{:#06x}\t{}\n", source.topology[id].lid.value(),
                   printable(source.topology.node_of(id).description));
        else
            text += "0xFFFF\tDUMMY\n";
    sink(text);
}

constexpr std::array<DumpFormat, 7> formats{{
    {"opensm-subnet.lst", write_subnet},
    {"opensm-lfts.dump", write_lfts},
    {"opensm.fdbs", write_fdbs},
    {"opensm.mcfdbs", write_mcfdbs},
    {"opensm-lid-matrix.dump", write_lid_matrix},
    {"opensm-sl2vl.dump", write_vl_maps},
    {"opensm-ftree-ca-order.dump", write_host_order},
}};

}  // namespace

std::span<const DumpFormat> dump_formats() { return formats; }

Result<Done> write_dump_files(const DumpSource& source, const std::filesystem::path& folder) {
    for (const DumpFormat& format : formats) {
        auto written =
            replace_file(folder / format.file_name, [&](const TextSink& sink) { format.write(source, sink); });
        if (!written) return written;
    }
    return Done{};
}

}  // namespace weft
