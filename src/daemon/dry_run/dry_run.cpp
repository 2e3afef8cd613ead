#include "daemon/dry_run/dry_run.hpp"

#include <algorithm>

#include "config/partitions/chosen_keys.hpp"
#include "daemon/files/port_folder.hpp"
#include "intent/tenant_records.hpp"
#include "store/folder_storage.hpp"
#include "store/formats.hpp"

namespace weft {
namespace {

constexpr Duration check_interval = 10ms;
// The run ends when the manager has been idle this long, which is longer than the SA's demands take to start a pass.
constexpr Duration calm_period = 50ms;
constexpr Duration wait_for_managers = 1s;
constexpr Duration wait_for_own_link = 5s;

std::shared_ptr<const Config> as_sole_master(Config config) {
    config.ignore_other_managers = true;
    config.start_inactive = false;
    config.once = false;
    config.sweep_interval = 0s;
    config.performance.enabled = false;
    config.congestion.enabled = false;
    return std::make_shared<const Config>(std::move(config));
}

class SnapshotWatcher final : public Service {
public:
    SnapshotWatcher(const ServiceSetup& /*setup*/, std::function<void()> published)
        : published_(std::move(published)) {}
    void publish(std::shared_ptr<const Snapshot> /*snapshot*/) override { published_(); }

private:
    std::function<void()> published_;
};

}  // namespace

DryRun::DryRun(Loops loops, Transport& transport, Storage& storage, const Config& config, const Log& log,
               std::function<void()> finished)
    : loop_(loops.manager),
      config_(as_sole_master(config)),
      finished_(std::move(finished)),
      overlay_(loop_, transport, [this] { note_first_plan(); }),
      // The Overlay is for one thread, so all that may send runs on the manager's.
      daemon_({loop_, loops.planning, loop_, loop_, loop_, loop_}, overlay_, storage, config_, log, [](bool) {}),
      began_(loop_.now()),
      last_busy_(began_),
      checker_(loop_, [this] { check(); }) {
    // Its MADs travel by LIDs and routes, which may exist only in the Overlay.
    if (config.congestion.enabled)
        log.report({"W1506", "The dry run leaves out congestion control, which a real run would also write.",
                    "`ibccquery` shows what a device holds now, and whether it has the class."});
    daemon_.add<SnapshotWatcher>(loop_, [this] { note_first_plan(); });
    std::ignore = daemon_.start();  // it cannot fail, since an Overlay claims no port
    checker_.start_after(check_interval);
}

// Called when an LFT is written and when a snapshot is published. One of those follows the first plan before any other.
void DryRun::note_first_plan() {
    if (!first_plan_) first_plan_ = manager_.status().plan;
}

// A real manager whose own link is down would wait for ever. A dry run gives up after a while.
bool DryRun::is_at_rest() const {
    const ManagerStatus status = manager_.status();
    if (status.state == wire::SmState::master) return status.settled;
    return !overlay_.has_seen_a_cable() && loop_.now() - began_ > wait_for_own_link;
}

void DryRun::check() {
    if (!is_at_rest()) last_busy_ = loop_.now();
    const bool all_answered =
        std::ranges::all_of(overlay_.managers(), [](const auto& entry) { return entry.second.has_value(); });
    if (loop_.now() - last_busy_ >= (all_answered ? calm_period : wait_for_managers))
        finished_();
    else
        checker_.start_after(check_interval);
}

Forecast DryRun::forecast() const { return make_forecast(overlay_, *config_, manager_.status(), first_plan_); }

Result<Forecast> run_dry(Transport& transport, const Config& config, const Log& log) {
    const auto folder = existing_port_folder(cache_folder_of_host(), transport.local_port().guid);
    if (const auto known = store::refuse_newer_format(folder); !known) return known.error();
    FolderCopy storage(folder, log);
    if (!config.registrations.empty()) storage.import_dump(config.registrations, config.files.registrations);

    // As at a real start, the keys that Weft chooses avoid the tenants'.
    const Config rekeyed = config.partitions ? with_chosen_keys(config, {}, *read_tenants(storage.journal())) : config;

    Threads threads;
    const DryRun run(threads.loops(), transport, storage, rekeyed, log, [&] { threads.stop(); });
    threads.run();
    return run.forecast();
}

}  // namespace weft
