#include "sm/master/idle_policy.hpp"

#include <algorithm>

#include "config/partitions/review.hpp"
#include "config/qos/policy.hpp"

namespace weft::sm {

Diagnostics idle_policy(const Subnet& subnet) {
    const Config& config = *subnet.wanted.config;
    const auto is_virtual_port = [&](Guid guid) { return subnet.fabric.virtual_ports.find(guid) != nullptr; };
    Diagnostics warnings = review_policy(config, subnet.fabric.topology, is_virtual_port);

    const auto is_raised = [&](Sl sl) { return (sl.value() & ~subnet.wanted.routes->vls->free_sl_bits) != 0; };
    const bool sets_sls =
        std::ranges::any_of(partitions_of(config).partitions(), is_raised, &Partition::sl) ||
        (config.qos_policy && std::ranges::any_of(config.qos_policy->levels, is_raised, &QosLevel::sl));
    if (sets_sls && subnet.wanted.routes->vls->prescribes_sls())
        warnings.push_back(
            {"W5231",
             fmt::format("The engine {} uses SLs to avoid deadlock, so paths carry its SLs and not the policy's.",
                         subnet.wanted.routes->engine),
             "The policy's other limits apply. To have its SLs too, choose an engine that needs one VL, such as "
             "updn."});
    return warnings;
}

}  // namespace weft::sm
