#include "sm/found_keys.hpp"

#include <algorithm>

#include "config/chosen_keys.hpp"
#include "sm/pkey_blocks.hpp"

namespace weft {

struct FoundKeys {
    ChosenKeys keys;  // empty if the fabric agrees with the manager's own choices
    std::shared_ptr<const Config> plain, overlaid;
};

namespace {

Task<> read_keys_in_use(Context& context, PortRef port) {
    if (context.fabric[port].pkey_state == PkeyState::acknowledged || !context.is_usable(port)) co_return;
    std::vector<Pkey> table;
    // A failure is reported when the port is programmed.
    const Failure failure = co_await read_pkeys(context, port, PkeyBlocks::all, table);
    if (failure.kind == Failure::Kind::none) acknowledge_pkeys(context.fabric, port, std::move(table));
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

Task<> find_chosen_keys(Context& context, const std::vector<PortRef>& ports) {
    FabricState& fabric = context.fabric;
    const std::shared_ptr<const PartitionPolicy> policy = context.config->partitions;
    if (!policy) fabric.found_keys = nullptr;
    if (!policy || fabric.found_keys) co_return;

    // Only a host whose link has stayed up holds what a manager gave it.
    std::vector<PortRef> at_work;
    if (std::ranges::any_of(policy->partitions(), &Partition::key_was_chosen))
        for (const PortRef port : ports)
            if (!fabric.topology[port.node].is_switch() && fabric[port].info.state >= wire::PortState::armed)
                at_work.push_back(port);
    co_await for_each_concurrently(at_work, steps_at_once,
                                   [&context](PortRef port) { return read_keys_in_use(context, port); });
    fabric.found_keys = std::make_shared<FoundKeys>();
    fabric.found_keys->keys = recognise_keys(*policy, keys_held(fabric, at_work));
    if (!fabric.found_keys->keys.empty())
        context.log.report({"W5146",
                            "Partitions that give no P_Key were found with other keys than this manager would choose, "
                            "and keep them.",
                            advice_to_write(fabric.found_keys->keys),
                            {.file = context.config->files.partitions}});
}

const std::shared_ptr<const Config>& with_found_keys(const Context& context) {
    FoundKeys* found = context.fabric.found_keys.get();
    if (found == nullptr || found->keys.empty() || !context.config->partitions) return context.config;
    if (found->plain != context.config) {
        found->plain = context.config;
        found->overlaid = std::make_shared<const Config>(with_chosen_keys(*context.config, found->keys));
        // Those chosen for newcomers must stay too.
        found->keys = split_policy_text(found->overlaid->partitions->text()).chosen;
    }
    return found->overlaid;
}

}  // namespace weft
