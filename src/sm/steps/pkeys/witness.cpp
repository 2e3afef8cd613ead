#include "sm/steps/pkeys/witness.hpp"

#include "base/alarm.hpp"
#include "base/text.hpp"
#include "sm/steps/pkeys/pkey_blocks.hpp"
#include "sm/steps/virtual_ports/scanner.hpp"

namespace weft::sm {
namespace {

// The ports in service that name another manager as theirs. None if there are some in service, and all name this one.
std::optional<std::vector<PortRef>> find_witnesses(const FabricState& fabric) {
    const Topology& topology = fabric.topology;
    const Lid own = fabric[fabric.own].info.lid;
    std::vector<PortRef> witnesses;
    bool has_led = false;
    for (const EndPortId id : topology.end_ports()) {
        const PortRef at = topology[id].at;
        if (!topology[id].present || !topology.is_host(id) || fabric[at].info.state < wire::PortState::armed) continue;
        if (fabric[at].info.sm_lid == own)
            has_led = true;
        else
            witnesses.push_back(at);
    }
    return has_led && witnesses.empty() ? std::nullopt : std::optional(std::move(witnesses));
}

Task<> hear_witness(Subnet& subnet, const Config& config, PortRef port, std::vector<VirtualPort>& virtual_ports) {
    co_await refresh_pkeys(subnet, port, PkeyBlocks::all);
    const Topology& topology = subnet.fabric.topology;
    if (!config.virtual_ports.are_managed() || !may_have_virtual_ports(topology, topology[port].end_port)) co_return;
    const std::vector<VirtualPort> found = co_await read_active_virtual_ports(subnet, port);
    // One with no keys at all was refused its GUID, and says nothing about the port that has it.
    for (const VirtualPort& one : found)
        if (one.guid() && !one.pkeys.empty() && !topology.find_end_port(one.guid())) virtual_ports.push_back(one);
}

Entitlement granted_by(const Config& config, const PortIdentity& port) {
    Entitlement by_file =
        config.partitions ? config.partitions->entitlement(port, config.allow_both_pkeys) : Entitlement{};
    return with_tenant_keys(std::move(by_file), tenants_of(config), port.guid);
}

}  // namespace

Task<> take_fabric_as_witness(Subnet& subnet, IntentKeeper& intent) {
    constexpr Duration longest_wait_for_disk = 2s;
    const FabricState& fabric = subnet.fabric;
    const auto witnesses = find_witnesses(fabric);
    // A new manager on a fabric that nobody has set up has nothing to doubt.
    if (!witnesses || (witnesses->empty() && !intent.current().inherited.is_confirmed)) co_return;
    const std::shared_ptr<const Config> config = intent.current().config;
    std::vector<VirtualPort> virtual_ports;
    if (config->partitions || config->tenants)
        co_await for_each_concurrently(*witnesses, ports_at_once, [&](PortRef port) {
            return hear_witness(subnet, *config, port, virtual_ports);
        });

    auto withheld = std::make_shared<WithheldKeys>(config->withheld_keys ? *config->withheld_keys : WithheldKeys{});
    for (const PortRef at : *witnesses) {
        const auto port = PortIdentity::of(fabric.topology, fabric.topology[at].end_port, fabric.own_end_port());
        // What this manager's port gets for being the manager's is not in question.
        Entitlement granted = granted_by(*config, {port.guid, port.type});
        if (port.is_manager) std::erase(granted.keys, default_pkey);
        if (fabric[at].pkey_state == PkeyState::acknowledged) withheld->add(port.guid, granted, fabric[at].pkeys);
    }
    for (const VirtualPort& port : virtual_ports)
        withheld->add(port.guid(), granted_by(*config, PortIdentity::of_virtual(port.guid())), port.pkeys);
    intent.revise([&withheld](Intent& next) { next.withheld_keys = withheld; });
    subnet.reporter.log.report(warning_of(*withheld, fabric.topology));

    // Once the ports name this manager, a restart could no longer tell that another wrote their tables.
    const Instant limit = subnet.loop.now() + longest_wait_for_disk;
    while (subnet.storage.durability(StoredItem::orders) == Durability::pending && subnet.loop.now() < limit)
        co_await sleep_for(subnet.loop, 1ms);
}

Diagnostic warning_of(const WithheldKeys& withheld, const Topology& topology) {
    constexpr std::size_t most_named = 10;
    std::vector<std::string> named;
    for (const auto& [member, holds_limited] : withheld.keys) {
        if (named.size() == most_named) break;
        const EndPortId id = topology.find_end_port(member.first);
        named.push_back(fmt::format("{} of {}", member.second, id ? topology.name(id) : to_string(member.first)));
    }
    const std::string found = named.empty()
                                  ? "No port in service lacks a key that its policy grants"
                                  : fmt::format("So it withholds {} that its policy grants, but the ports lacked: {}{}",
                                                counted(withheld.keys.size(), "P_Key"), fmt::join(named, ", "),
                                                named.size() < withheld.keys.size() ? " and more" : "");
    return {"W2515",
            fmt::format("This manager took the fabric without hearing from a peer, and may lack that one's orders. {}. "
                        "A port that was off gets its keys by this policy.",
                        found),
            "Bring the peer back. If it is gone for good, or has lost its cache folder, check the files and `weft "
            "partitions`, and run `weft reload`."};
}

}  // namespace weft::sm
