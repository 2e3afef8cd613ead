#include "intent/change.hpp"

#include "config/partitions/policy.hpp"
#include "routing/engines/option_checks.hpp"

namespace weft {
namespace {

bool have_same_partitions(const Config& one, const Config& other) {
    if (!one.partitions || !other.partitions) return one.partitions == other.partitions;
    return one.partitions->text() == other.partitions->text() && one.allow_both_pkeys == other.allow_both_pkeys;
}

auto vl_limits_of(const Config& config) {
    return std::tuple(config.max_operational_vls, config.routing.qos, config.common_vls.max_vls,
                      config.adapter_vls.max_vls, config.router_vls.max_vls, config.switch_vls.max_vls);
}

}  // namespace

IntentChange::IntentChange(std::shared_ptr<const Config> older, const Config& newer)
    : before(std::move(older)),
      partitions(!have_same_partitions(*before, newer) || before->enforcement != newer.enforcement),
      first_partitions(newer.partitions && !before->partitions),
      m_keys(before->m_key != newer.m_key || before->m_key_per_port != newer.m_key_per_port),
      links(vl_limits_of(*before) != vl_limits_of(newer)),
      fdr10(before->fdr10 != newer.fdr10),
      multicast(before->use_mft_top != newer.use_mft_top || before->disable_multicast != newer.disable_multicast),
      routing(!route_the_same(before->routing, newer.routing)),
      node_names(before->node_names != newer.node_names),
      sweep_interval(before->sweep_interval != newer.sweep_interval),
      priority(before->priority != newer.priority) {}

}  // namespace weft
