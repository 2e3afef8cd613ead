// The subnet manager as other threads see it. It takes SMPs, orders and new configurations through mailboxes, and runs
// one term after another on its own thread. Destroy it with its loops at rest and the transport stopped.
#pragma once

#include <functional>
#include <memory>

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "snapshot/device_writer.hpp"
#include "snapshot/manager_control.hpp"
#include "store/storage.hpp"
#include "transport/transport.hpp"
#include "wire/notice.hpp"

namespace weft {

class Manager final : public ManagerControl {
public:
    // Each is called on the loop's thread.
    struct Outlets {
        std::function<void(std::shared_ptr<const Snapshot>)> publish;  // null when it stops being master
        std::function<void(const wire::Notice&)> forward;
        std::function<void(bool succeeded)> finished;  // after stop(), or a single sweep
        std::function<void(bool busy)> busy;           // if set: as a master begins and ends each pass
        // If set: starts to read the files on another thread, which then calls note_files() or refuse_files().
        std::function<void()> read_files;
    };

    // Routing runs on `planning`, which may be the same loop.
    Manager(EventLoop& loop, EventLoop& planning, Transport& transport, Storage& storage, Peers& peers,
            std::shared_ptr<const Config> config, const Log& log, Outlets outlets);
    Manager(const Manager&) = delete;
    Manager& operator=(const Manager&) = delete;
    ~Manager() override;

    // These two are for before start(). The writer must outlive the manager.
    [[nodiscard]] WriteAccess write_access();
    void answer_for(DeviceWriter& writer);

    // These are for any thread.
    void start();
    // A master first hands the fabric to a standby.
    void stop();
    // An SMP of either class.
    void receive(const Incoming& incoming);
    // A reload. With peers, it brings these files into force only if this manager is the master.
    void reconfigure(std::shared_ptr<const Config> config);
    // The two answers to Outlets::read_files: the files, or that they have errors.
    void note_files(std::shared_ptr<const Config> config);
    void refuse_files();
    // With peers: the files as they are on disk now. They change nothing but whether they are said to differ.
    void compare_files(std::shared_ptr<const Config> config);

    void order_sweep(OrderCompletion done) override;
    void order_reroute(OrderCompletion done) override;
    void order_drain(DrainOrder what, OrderCompletion done) override;
    void order_undrain(Drain what, OrderCompletion done) override;
    void order_ports(PortOrder what, OrderCompletion done) override;
    void order_maintenance(MaintenanceOrder what, OrderCompletion done) override;
    void order_handover(Guid successor, OrderCompletion done) override;
    void order_tenant(TenantRequest request, TenantCompletion done) override;
    void order_job(JobOrder what, OrderCompletion done) override;
    void set_priority(std::uint8_t priority, OrderCompletion done) override;
    void set_sweeping(bool enabled, OrderCompletion done) override;
    void catch_up(OrderCompletion done) override;
    void demand(Demand demand) override;
    void order_acceptance(std::vector<store::Edit> edits, OrderCompletion done) override;
    void read_status(std::function<void(ManagerStatus)> reader) override;

    // For the loop's thread.
    [[nodiscard]] ManagerStatus status() const;

private:
    class Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace weft
