#include "intent/change.hpp"

#include "config/partitions/policy.hpp"
#include "routing/engines/option_checks.hpp"

namespace weft {
namespace {

bool have_same_partitions(const Config& one, const Config& other) {
    if (differ_only_in_tenants(one, other)) return true;
    if (!one.partitions || !other.partitions) return one.partitions == other.partitions;
    return one.partitions->text() == other.partitions->text() && one.allow_both_pkeys == other.allow_both_pkeys;
}

bool is_regrouped(const Partition& before, const Partition& after) {
    const auto parameters = [](const PartitionGroup& group) {
        return std::tuple(group.mtu, group.rate_code, group.sl, group.q_key, group.traffic_class, group.flow_label);
    };
    return std::ranges::any_of(after.groups, [&](const PartitionGroup& group) {
        const auto was = std::ranges::find(before.groups, group.mgid, &PartitionGroup::mgid);
        return was != before.groups.end() && parameters(*was) != parameters(group);
    });
}

std::vector<Pkey> regrouped_partitions(const Config& before, const Config& after,
                                       const std::vector<TenantChange>& tenants) {
    std::vector<Pkey> found;
    // A tenant may have moved into the file, or out of it.
    for (const TenantChange change : tenants) {
        const auto old = find_partition(before, change.pkey()), now = find_partition(after, change.pkey());
        if (old && now && is_regrouped(*old, *now)) found.push_back(change.pkey());
    }
    if (before.partitions == after.partitions) return found;
    for (const Partition& partition : partitions_of(after).partitions())
        if (const Partition* old = partitions_of(before).find(partition.pkey);
            old != nullptr && is_regrouped(*old, partition))
            found.push_back(partition.pkey.limited());
    return found;
}

auto vl_limits_of(const Config& config) {
    return std::tuple(config.max_operational_vls, config.routing.qos, config.common_vls.max_vls,
                      config.adapter_vls.max_vls, config.router_vls.max_vls, config.switch_vls.max_vls);
}

}  // namespace

IntentChange::IntentChange(std::shared_ptr<const Config> older, const Config& newer)
    : before(std::move(older)),
      tenants(changes_between(tenants_of(*before), tenants_of(newer))),
      only_tenants(differ_only_in_tenants(*before, newer)),
      partitions(!have_same_partitions(*before, newer) || before->withheld_keys != newer.withheld_keys ||
                 before->enforcement != newer.enforcement),
      first_partitions(newer.partitions && !before->partitions),
      regrouped(regrouped_partitions(*before, newer, tenants)),
      m_keys(before->m_key != newer.m_key || before->m_key_per_port != newer.m_key_per_port),
      links(vl_limits_of(*before) != vl_limits_of(newer)),
      fdr10(before->fdr10 != newer.fdr10),
      multicast(before->use_mft_top != newer.use_mft_top || before->disable_multicast != newer.disable_multicast),
      routing(!only_tenants && !route_the_same(before->routing, newer.routing)),
      node_names(!only_tenants && before->node_names != newer.node_names),
      sweep_interval(before->sweep_interval != newer.sweep_interval),
      priority(before->priority != newer.priority) {}

}  // namespace weft
