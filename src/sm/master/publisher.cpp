#include "sm/master/publisher.hpp"

#include "config/partitions/policy.hpp"

namespace weft::sm {
namespace {

// Whether nothing has changed but virtual ports, and the P_Keys that switch ports hold for them.
bool has_the_same_physical_ports(const Snapshot& before, const Snapshot& now) {
    const Topology &old = *before.topology, &topology = *now.topology;
    if (before.is_provisional || before.config != now.config || before.routes != now.routes ||
        old.nodes().size() != topology.nodes().size() || old.end_ports().size() != topology.end_ports().size())
        return false;
    for (const EndPortId id : topology.end_ports()) {
        const auto traits = [id](const Snapshot& in) {
            const EndPort& port = (*in.topology)[id];
            const PortRecord& record = in[id];
            return std::tie(port.lid, port.lmc, port.attachment, port.present, record.info, record.pkeys,
                            record.granted_pkeys, record.asked_to_reregister);
        };
        const NodeId node = topology[id].at.node;
        if (&old[node] != &topology[node] || traits(before) != traits(now)) return false;
        if (!topology[node].is_switch() && !before.records[node].shares_with(now.records[node])) return false;
    }
    return true;
}

}  // namespace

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
    // Services then know that they need not look at the rest.
    if (snapshot_ && snapshot.virtual_ports != snapshot_->virtual_ports &&
        has_the_same_physical_ports(*snapshot_, snapshot))
        snapshot.topology = snapshot_->topology;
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
