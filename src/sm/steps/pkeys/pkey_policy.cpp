#include "sm/steps/pkeys/pkey_policy.hpp"

#include "config/partitions/review.hpp"
#include "sm/steps/pkeys/found_keys.hpp"
#include "sm/steps/pkeys/pkey_survey.hpp"

namespace weft::sm {

Task<> PkeyPolicy::learn(const std::vector<PortRef>& ports) {
    const std::shared_ptr<const Config> config = wanted_.config;
    if (config->partitions) {
        kept_.reset();
        if (!found_keys_) found_keys_ = co_await find_chosen_keys(subnet_, ports);
        co_return;
    }
    found_keys_.reset();
    const bool is_first = !kept_;
    if (is_first) {
        kept_.emplace(config->last_partitions, config->allow_both_pkeys);
        kept_->can_tell_newcomers = !subnet_.storage.lids().empty();
    }
    co_await survey_pkeys(subnet_, *kept_, ports, is_first);
}

void PkeyPolicy::log_changes(const std::shared_ptr<const Config>& before) {
    constexpr std::size_t shifts_logged = 20, ports_named = 5;
    // Without a file, the partitions in force were those found on the fabric.
    const bool replaces_kept = wanted_.config->partitions && !before->partitions && kept_;
    const auto shifts = compare_memberships(replaces_kept ? *kept_->laid_over(before) : *before, *wanted_.config,
                                            fabric_.topology, fabric_.own_end_port());
    for (const MembershipShift& shift : std::span(shifts).first(std::min(shifts.size(), shifts_logged)))
        reporter_.log.info("Partition {}.", describe(shift, fabric_.topology, ports_named));
    if (shifts.size() > shifts_logged)
        reporter_.log.info("There are {} more changes of membership.", shifts.size() - shifts_logged);
}

bool PkeyPolicy::is_partitioned() const {
    return keeps_found_partitions() ? !kept_->is_open() : wanted_.config->partitions != nullptr;
}

bool PkeyPolicy::knows(PortRef end_port) const {
    const Topology& topology = fabric_.topology;
    return keeps_found_partitions() ? kept_->knows(topology[topology[end_port].end_port].guid)
                                    : wanted_.config->partitions != nullptr;
}

Entitlement PkeyPolicy::entitlement_of(PortRef end_port) {
    const Topology& topology = fabric_.topology;
    const auto identity = PortIdentity::of(topology, topology[end_port].end_port, fabric_.own_end_port());
    if (keeps_found_partitions()) return kept_->entitlement(identity);
    return with_found_keys()->partitions->entitlement(identity, wanted_.config->allow_both_pkeys);
}

std::shared_ptr<const Config> PkeyPolicy::config_in_force() {
    return keeps_found_partitions() ? kept_->laid_over(wanted_.config) : with_found_keys();
}

const std::shared_ptr<const Config>& PkeyPolicy::with_found_keys() {
    if (!found_keys_ || found_keys_->empty() || !wanted_.config->partitions) return wanted_.config;
    if (std::exchange(plain_config_, wanted_.config) != wanted_.config) {
        overlaid_config_ = std::make_shared<const Config>(with_chosen_keys(*wanted_.config, *found_keys_));
        // The keys that were just chosen for new partitions must stay too.
        found_keys_ = split_policy_text(overlaid_config_->partitions->text()).chosen;
    }
    return overlaid_config_;
}

}  // namespace weft::sm
