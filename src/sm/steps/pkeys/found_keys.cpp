#include "sm/steps/pkeys/found_keys.hpp"

#include <algorithm>

#include "config/partitions/tenants.hpp"
#include "sm/steps/pkeys/pkey_blocks.hpp"

namespace weft::sm {
namespace {

Task<> read_keys_in_use(Subnet& subnet, PortRef port) {
    if (subnet.fabric[port].pkey_state == PkeyState::acknowledged || !subnet.devices.is_usable(port)) co_return;
    // A failure is reported when the port is programmed.
    co_await refresh_pkeys(subnet, port, PkeyBlocks::all);
}

std::vector<HeldKeys> keys_held(const FabricState& fabric, const std::vector<PortRef>& ports) {
    std::vector<HeldKeys> held;
    for (const PortRef port : ports)
        if (fabric[port].pkey_state == PkeyState::acknowledged)
            held.push_back({PortIdentity::of(fabric.topology, fabric.topology[port].end_port, fabric.own_end_port()),
                            fabric[port].pkeys});
    return held;
}

}  // namespace

Task<ChosenKeys> find_chosen_keys(Subnet& subnet, const std::vector<PortRef>& ports) {
    const FabricState& fabric = subnet.fabric;
    const std::shared_ptr<const PartitionPolicy> policy = subnet.wanted.config->partitions;
    // Only a host whose link has stayed up holds what a manager gave it.
    std::vector<PortRef> at_work;
    if (std::ranges::any_of(policy->partitions(), &Partition::key_was_chosen))
        for (const PortRef port : ports)
            if (!fabric.topology[port.node].is_switch() && fabric[port].info.state >= wire::PortState::armed)
                at_work.push_back(port);
    co_await for_each_concurrently(at_work, ports_at_once,
                                   [&subnet](PortRef port) { return read_keys_in_use(subnet, port); });
    std::vector<HeldKeys> held = keys_held(fabric, at_work);
    // A tenant may have the very members of a partition, and its key must not be taken for that one's.
    std::vector<std::vector<Pkey>> tables;
    tables.reserve(held.size());
    for (HeldKeys& one : held) {
        blank_tenant_keys(tables.emplace_back(one.table.begin(), one.table.end()), tenants_of(*subnet.wanted.config));
        one.table = tables.back();
    }
    ChosenKeys keys = recognise_keys(*policy, held);
    if (!keys.empty())
        subnet.reporter.log.report(
            {"W5146",
             "Partitions that give no P_Key were found with other keys than this manager would choose, "
             "and keep them.",
             advice_to_write(keys),
             {.file = subnet.wanted.config->files.partitions}});
    co_return keys;
}

}  // namespace weft::sm
