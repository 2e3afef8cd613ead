// Writes a Topology as ibnetdiscover would print it, in a form that ibsim loads too.
#include <algorithm>
#include <iterator>

#include "base/text.hpp"
#include "fabric/fabric_file.hpp"

namespace weft {
namespace {

std::string key_of(const Node& node) {
    return fmt::format("\"{}-{:016x}\"", " HSR"[static_cast<std::size_t>(node.type)], node.guid.value());
}

// The end port whose LID addresses this port: itself, or on a switch port 0.
const EndPort& addressee(const Topology& topology, PortRef at) {
    const Node& node = topology[at.node];
    return topology[node.ports[node.is_switch() ? management_port : at.port].end_port];
}

// "[12]" on a switch, "[1](2c90300001001)" elsewhere.
std::string port_label(const Topology& topology, PortRef at) {
    if (topology[at.node].is_switch()) return fmt::format("[{}]", at.port);
    return fmt::format("[{}]({:x}) ", at.port, addressee(topology, at).guid.value());
}

void write_header(std::string& text, const Topology& topology, NodeId id) {
    const Node& node = topology[id];
    const auto out = std::back_inserter(text);
    fmt::format_to(out, "vendid={:#x}\ndevid={:#x}\nsysimgguid={:#x}\n", node.vendor_id, node.device_id,
                   node.system_guid.value());
    const std::string rest =
        fmt::format("{} {}\t\t# \"{}\"", node.external_ports().size(), key_of(node), printable(node.description));
    if (node.is_switch()) {
        const EndPort& self = addressee(topology, {id, management_port});
        fmt::format_to(out, "switchguid={:#x}({:x})\nSwitch\t{} {} port 0 lid {} lmc {}\n", node.guid.value(),
                       self.guid.value(), rest, topology[node.switch_id].enhanced_port0 ? "enhanced" : "base", self.lid,
                       self.lmc);
    } else {
        const bool router = node.type == NodeType::router;
        fmt::format_to(out, "{}guid={:#x}\n{}\t{}\n", router ? "rt" : "ca", node.guid.value(), router ? "Rt" : "Ca",
                       rest);
    }
}

void write_node(std::string& text, const Topology& topology, NodeId id) {
    const Node& node = topology[id];
    const bool cabled = std::ranges::any_of(node.ports, [](const Port& port) { return bool(port.peer); });
    if (node.is_switch() ? !topology[node.switch_id].present : !cabled) return;
    write_header(text, topology, id);
    for (const PortNum number : node.external_ports()) {
        const Port& port = node.ports[number];
        if (!port.peer) continue;
        const EndPort& own = addressee(topology, {id, number});
        const Node& peer = topology[port.peer.node];
        // Here the description is only a comment, in which ibsim would take "=" for an option.
        std::string description = printable(peer.description);
        std::ranges::replace(description, '=', ' ');
        fmt::format_to(std::back_inserter(text), "{}\t{}{}\t\t# {}\"{}\" lid {} {}\n",
                       port_label(topology, {id, number}), key_of(peer), port_label(topology, port.peer),
                       node.is_switch() ? "" : fmt::format("lid {} lmc {} ", own.lid, own.lmc), description,
                       addressee(topology, port.peer).lid, port.link.rate);
    }
    text += '\n';
}

}  // namespace

std::string write_fabric(const Topology& topology) {
    std::string text;
    for (const bool switches : {false, true})
        for (const NodeId id : topology.nodes())
            if (topology[id].is_switch() == switches) write_node(text, topology, id);
    return text;
}

}  // namespace weft
