// Fetches the running fabric and its LFTs for `weft plan`. The planning then runs in this process, so that it costs the
// manager nothing.
#include <absl/strings/escaping.h>

#include "apps/weft/inputs.hpp"
#include "apps/weft/live/client.hpp"
#include "base/text.hpp"
#include "config/load.hpp"

namespace weft::cli {

RoutingJob load_live_job(const Invocation& invocation) {
    const JsonValue live = ask(invocation, {"/v1/routing"});
    Arguments arguments;
    for (const JsonValue& flag : live["flags"].items()) arguments.push_back(flag.raw());
    const RoutingOptions options = load_routing_flags(invocation, arguments);
    std::string text;
    for (const JsonValue& record : live["fabric"].items()) text += record.raw();

    RoutingJob job{value_or_stop(read_fabric(text, "weftd's fabric")).topology, options};
    Topology& topology = job.topology;
    const auto node_in = [&](const JsonValue& answer) {
        return topology.find_node(Guid{parse_number(answer["guid"].raw()).value_or(0)});
    };
    for (const JsonValue& end : live["held_out"].items())
        if (const PortRef port{node_in(end), PortNum{end["port"].count()}};
            port && topology[port.node].ports.has(port.port) && topology[port].peer)
            topology.hold_out(port, true);

    job.installed.resize(topology.switches().size());
    for (const JsonValue& table : live["tables"].items()) {
        const NodeId node = node_in(table);
        if (!node || !topology[node].is_switch()) continue;
        const std::string ports = absl::HexStringToBytes(table["ports"].raw());
        Lft& installed = job.installed[topology[node].switch_id] = Lft(topology.highest_lid());
        // Skip LIDs that no port here holds: the daemon also keeps routes to absent hosts, which its export leaves out.
        for (const Lid lid : NumberRange<Lid>(1, std::min<std::size_t>(ports.size(), first_multicast_lid.value())))
            if (topology.owner_of(lid)) installed.set(lid, PortNum{ports[lid.value()]});
    }
    return job;
}

}  // namespace weft::cli
