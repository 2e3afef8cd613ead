#include "sm/master/idle_policy.hpp"

#include <algorithm>

#include "config/policy_review.hpp"
#include "config/qos_policy.hpp"

namespace weft::sm {

Diagnostics idle_policy(const Subnet& subnet) {
    const Config& config = *subnet.wanted.config;
    Diagnostics warnings = review_policy(config, subnet.fabric.topology);

    const auto is_raised = [&](Sl level) {
        return (level.value() & ~subnet.wanted.routes->lanes->free_level_bits) != 0;
    };
    const bool sets_levels =
        std::ranges::any_of(partitions_of(config).partitions(), is_raised, &Partition::sl) ||
        (config.qos_policy && std::ranges::any_of(config.qos_policy->levels, is_raised, &QosLevel::sl));
    if (sets_levels && subnet.wanted.routes->lanes->prescribes_levels())
        warnings.push_back(
            {"W5231",
             fmt::format("The engine {} uses SLs to avoid deadlock, so paths carry its SLs and not the policy's.",
                         subnet.wanted.routes->engine),
             "The policy's other limits apply. To have its SLs too, choose an engine that needs one VL, such as "
             "updn."});
    return warnings;
}

}  // namespace weft::sm
