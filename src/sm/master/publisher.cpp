#include "sm/master/publisher.hpp"

#include "config/partitions/policy.hpp"

namespace weft::sm {

Snapshot Publisher::draft() const {
    Snapshot snapshot{.term = term_,
                      .config = wanted_.config,
                      .topology = std::make_shared<const Topology>(fabric_.topology),
                      .routes = wanted_.routes,
                      .records = fabric_.records,
                      .own_port = fabric_.own_end_port(),
                      .managers = others_.others(),
                      .planned = wanted_.planned};
    if (const auto& plan = planning_.latest_plan()) snapshot.routes_without_jobs = plan->routes_without_jobs;
    snapshot.managers.insert(snapshot.managers.begin(), {snapshot.own_port, around_.role.own_info()});
    for (const auto& step : steps_) step->add_to(snapshot);
    return snapshot;
}

void Publisher::publish(bool is_early) {
    Snapshot snapshot = draft();
    // The dirty records are about to change, and so must be copied. If this short-lived snapshot takes the copies, and
    // not the manager, freeing them leaves no holes in the heap.
    if (is_early)
        for (const NodeId node : fabric_.dirty.ids()) snapshot.records[node].edit();
    hand_out(std::move(snapshot));
    if (!is_early && around_.role.is_master()) around_.picture.follow(snapshot_);
}

void Publisher::hand_out(Snapshot snapshot) {
    store_found_partitions(*snapshot.config);
    snapshot_ = std::make_shared<const Snapshot>(std::move(snapshot));
    around_.reassign_lids = false;
    around_.config_as_standby = nullptr;
    if (around_.role.is_master()) around_.publish(snapshot_);
}

// Partitions that were only found on the fabric have no other record, and must outlast a power cut of the fabric.
void Publisher::store_found_partitions(const Config& in_force) {
    const auto& found = in_force.partitions;
    if (found && !around_.intent.current().files->partitions && !found->text().empty() &&
        (!snapshot_ || found != snapshot_->config->partitions))
        subnet_.storage.save_partitions(found->text());
}

}  // namespace weft::sm
