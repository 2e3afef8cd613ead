#include "perf/sweep/agent.hpp"

#include "sa/policy.hpp"
#include "sa/ports.hpp"

namespace weft::perf {
namespace {

std::optional<std::uint16_t> own_index_of(const Snapshot& snapshot, Pkey partition) {
    const sa::Pkeys keys = sa::pkeys_of(snapshot, snapshot.own_port);
    for (const Pkey wanted : {partition.full(), partition.limited()})
        if (const auto found = std::ranges::find(keys, wanted); found != keys.end()) return found - keys.begin();
    return std::nullopt;
}

Sl path_sl(const Snapshot& snapshot, EndPortId to, Pkey pkey, std::optional<Sl> named) {
    if (!named) named = sa::path_rule(snapshot, {.source = snapshot.own_port, .destination = to, .pkey = pkey}).sl;
    return sa::routed_sl(snapshot, snapshot.own_port, to, named ? *named : sa::partition_sl(*snapshot.config, pkey));
}

// A redirection that gives a GID and no LID leaves the LID and the SL for the manager to find.
Result<Address, std::string> redirected_address(const Snapshot& snapshot, EndPortId agent_port,
                                                const wire::ClassPortInfo& info) {
    const Topology& topology = *snapshot.topology;
    const bool has_lid = info.redirect_lid != Lid{}, has_gid = info.redirect_gid != Gid{};
    EndPortId port = has_lid ? topology.owner_of(info.redirect_lid) : agent_port;
    if (has_gid && !has_lid) {
        const std::uint64_t prefix = info.redirect_gid.prefix;
        const bool is_local = prefix == snapshot.config->subnet_prefix || prefix == default_subnet_prefix;
        port = is_local ? topology.find_end_port(info.redirect_gid.guid) : EndPortId{};
    }
    if (!port || !takes_queries(snapshot, port))
        return fmt::format("redirects to LID {}, GID {}, which is no active port of this subnet", info.redirect_lid,
                           info.redirect_gid);
    if (info.redirect_queue_pair == 0) return std::string("redirects to queue pair 0");
    // The kernel puts the well-known Q_Key in whatever it sends from queue pair 1.
    if (info.redirect_q_key != 0 && info.redirect_q_key != wire::general_q_key)
        return fmt::format("asks for Q_Key {:#x}, which the kernel cannot send", info.redirect_q_key);
    const Pkey pkey = info.redirect_pkey.is_valid() ? info.redirect_pkey : default_pkey;
    const auto index = own_index_of(snapshot, pkey);
    if (!index) return fmt::format("asks for partition {}, which the manager's port is not in", pkey.limited());

    const bool names_sl = has_lid || !has_gid;
    Address address{.lid = has_lid ? info.redirect_lid : topology[port].lid,
                    .queue_pair = info.redirect_queue_pair,
                    .sl = path_sl(snapshot, port, pkey, names_sl ? std::optional(info.redirect_sl) : std::nullopt),
                    .pkey_index = *index};
    if (has_gid)
        address.global = {.gid = info.redirect_gid,
                          .flow_label = info.redirect_flow_label,
                          .traffic_class = info.redirect_traffic_class};
    return address;
}

}  // namespace

bool takes_queries(const Snapshot& snapshot, EndPortId port) {
    const Topology& topology = *snapshot.topology;
    if (!topology[port].present || !topology[port].lid.is_unicast()) return false;
    const SwitchId id = topology.node_of(port).switch_id;
    return (id && !topology[id].enhanced_port0) || snapshot[port].info.state == wire::PortState::active;
}

Result<Address, std::string> address_of(const Snapshot& snapshot, EndPortId agent_port, const Agent& agent) {
    if (agent.redirection) return redirected_address(snapshot, agent_port, *agent.redirection);
    return Address{.lid = (*snapshot.topology)[agent_port].lid,
                   .queue_pair = 1,
                   .sl = path_sl(snapshot, agent_port, default_pkey, std::nullopt),
                   .pkey_index = own_index_of(snapshot, default_pkey).value_or(0)};
}

}  // namespace weft::perf
