#include "daemon/files/dump_writer.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.hpp"
#include "config/partitions/tenants.hpp"
#include "dumps/writers.hpp"
#include "routing/multicast/mft.hpp"

namespace weft {
namespace {

constexpr std::uint8_t routing_dumps_flag = 0x40;
// Changes come in bursts, and repairing them needs the processors, so the dumps wait for a moment.
constexpr Duration pause_after_change = 500ms;

bool has_same_cables(const Topology& a, const Topology& b) {
    if (a.nodes().size() != b.nodes().size() || a.end_ports().size() != b.end_ports().size()) return false;
    for (const NodeId id : a.nodes())
        if (&a[id] != &b[id]) return false;
    for (const EndPortId id : a.end_ports())
        if (a[id].lid != b[id].lid) return false;
    return true;
}

// Each snapshot has its own list of MFTs even if none has changed, so the pointers do not tell.
bool has_same_groups(const Snapshot& a, const Snapshot& b) {
    if (!a.multicast || !b.multicast) return a.multicast == b.multicast;
    for (const SwitchId id : a.topology->switches())
        if (!a.multicast->shares_with(*b.multicast, id) && (*a.multicast)[id] != (*b.multicast)[id]) return false;
    return true;
}

std::vector<GroupPorts> groups_of(const Mft& table) {
    std::vector<GroupPorts> groups;
    const Lid top = table.top();
    for (Lid lid = first_multicast_lid; lid <= top; lid = lid + 1)
        if (auto ports = table.ports(lid); !ports.empty()) groups.push_back({lid, std::move(ports)});
    return groups;
}

DumpSource source_of(const Snapshot& snapshot) {
    DumpSource source{*snapshot.topology, *snapshot.routes, snapshot.own_port};
    if (snapshot.multicast) source.groups = [&snapshot](SwitchId id) { return groups_of((*snapshot.multicast)[id]); };
    source.sl2vl = [&snapshot](PortRef output, PortNum input) -> std::optional<Sl2VlMap> {
        const auto& tables = snapshot[output].tables;
        if (!tables || input.value() >= tables->sl2vl.size()) return std::nullopt;
        return tables->sl2vl[input.value()].vls;
    };
    return source;
}

bool is_due(std::string_view file, const Snapshot& now, const Snapshot* before) {
    const bool changed = before == nullptr || before->term != now.term ||
                         !differ_only_in_tenants(*before->config, *now.config) || before->routes != now.routes ||
                         !has_same_cables(*before->topology, *now.topology);
    if (file == "opensm-subnet.lst") return changed;
    if (file == "opensm-ftree-ca-order.dump") return changed && now.routes->engine == "ftree";
    if ((now.config->log_flags & routing_dumps_flag) == 0) return false;
    if (file == "opensm-sl2vl.dump") return changed && now.config->routing.qos;
    return changed || (file == "opensm.mcfdbs" && !has_same_groups(now, *before));
}

}  // namespace

DumpWriter::DumpWriter(const ServiceSetup& setup, const std::filesystem::path& folder)
    : log_(setup.log), thread_([this](const std::stop_token& stop) { run(stop); }) {
    remove_drafts(folder);
}

void DumpWriter::publish(std::shared_ptr<const Snapshot> snapshot) {
    if (snapshot && snapshot->is_provisional) return;
    const std::scoped_lock lock(mutex_);
    is_master_ = snapshot != nullptr;
    // A manager that stops publishes null. Its last real snapshot is kept, since that may be unwritten yet.
    if (!is_master_) return;
    latest_ = std::move(snapshot);
    due_ = true;
    changed_.notify_one();
}

void DumpWriter::write_all() {
    const std::scoped_lock lock(mutex_);
    if (!is_master_) return log_.info("There is nothing to dump: this manager does not run the fabric.");
    requested_ = true;
    changed_.notify_one();
}

void DumpWriter::run(const std::stop_token& stop) {
    ::setpriority(PRIO_PROCESS, ::gettid(), 19);
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return due_ || requested_; })) {
        changed_.wait_for(lock, stop, pause_after_change, [this] { return requested_; });
        auto snapshot = latest_;
        const bool everything = std::exchange(requested_, false);
        due_ = false;
        lock.unlock();
        write(snapshot, everything);
        snapshot.reset();  // the manager takes the lock, and must not wait while this is freed
        lock.lock();
    }
}

void DumpWriter::write(const std::shared_ptr<const Snapshot>& snapshot, bool everything) {
    const DumpSource source = source_of(*snapshot);
    const std::filesystem::path folder = snapshot->config->dump_folder;
    for (const DumpFormat& format : dump_formats()) {
        if (!everything && !is_due(format.file_name, *snapshot, written_.get())) continue;
        const auto written =
            replace_file(folder / format.file_name, [&](const TextSink& sink) { format.write(source, sink); });
        if (!written && (!failing_ || everything)) log_.report(written.error());
        failing_ = !written;
        if (failing_) return;
    }
    // This copy serves only to see what has changed, so it leaves out the ports' records and lets them be freed.
    written_ = std::make_shared<const Snapshot>(Snapshot{.term = snapshot->term,
                                                         .config = snapshot->config,
                                                         .topology = snapshot->topology,
                                                         .routes = snapshot->routes,
                                                         .multicast = snapshot->multicast});
    if (everything) log_.info("Wrote the dumps to {}.", folder.string());
}

}  // namespace weft
