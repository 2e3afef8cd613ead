// A daemon on real threads and a real disk, with a simulated fabric of 11,664 hosts.
#pragma once

#include <future>

#include "daemon/daemon.hpp"
#include "sim/fabric.hpp"
#include "store/folder_storage.hpp"
#include "support/fabrics.hpp"
#include "support/scratch_folder.hpp"

namespace weft {

class RunningDaemon {
public:
    static constexpr std::size_t hosts = 11'664;

    // Returns once the subnet is up.
    RunningDaemon() {
        // A simulated port belongs to the thread that opens it.
        std::promise<void> started;
        thread_ = std::jthread([this, &started] {
            transport_ = fabric_.open_port(test::port_named(topology_, "node00000", 1));
            daemon_.emplace(threads_.loops(), *transport_, storage_, std::make_shared<const Config>(), log_,
                            [](bool) {});
            test::value_of(daemon_->start());
            started.set_value();
            threads_.run();
        });
        started.get_future().wait();
        server_.emplace(daemon_->api_sources(events_));
        test::value_of(server_->listen_on_socket(socket_));
        while (!status().subnet_is_up || !status().settled) std::this_thread::sleep_for(100ms);
    }
    RunningDaemon(const RunningDaemon&) = delete;
    RunningDaemon& operator=(const RunningDaemon&) = delete;
    ~RunningDaemon() {
        server_.reset();
        threads_.stop();
    }

    [[nodiscard]] const std::filesystem::path& socket() const { return socket_; }
    Manager& manager() { return daemon_->manager(); }

    ManagerStatus status() {
        std::promise<ManagerStatus> answer;
        manager().read_status([&](ManagerStatus now) { answer.set_value(std::move(now)); });
        return answer.get_future().get();
    }

    // Cuts another trunk each time, lets `meanwhile` run, and returns how long the manager took over the repair.
    Duration repair(const std::function<void()>& meanwhile) {
        const ChangeTimes before = status().changes;
        const PortRef trunk = next_trunk();
        commands_.post([this, trunk] { fabric_.cut(trunk); });
        meanwhile();
        ManagerStatus now = status();
        for (; now.changes.count == before.count || !now.settled; now = status()) std::this_thread::sleep_for(100ms);
        std::this_thread::sleep_for(500ms);  // for the survey
        return now.changes.sum - before.sum;
    }

private:
    // The last uplink of one leaf after another.
    PortRef next_trunk() {
        const NodeId leaf = topology_[PortRef{NodeId{++repairs_ * 18}, PortNum{1}}].peer.node;
        return {leaf, PortNum{topology_[leaf].ports.size() - 1}};
    }

    Topology topology_ = test::generated("fattree3 36");
    test::ScratchFolder folder_;
    std::filesystem::path socket_ = folder_.path() / "weft.sock";
    store::EventLog events_;
    Log log_{[](Severity, std::string_view) {}};
    Threads threads_;
    sim::Fabric fabric_{threads_.loops().manager, topology_};
    Mailbox<std::function<void()>> commands_{threads_.loops().manager, [](const auto& command) { command(); }};
    std::unique_ptr<Transport> transport_;
    FolderStorage storage_{folder_.path(), threads_.disk(), log_};
    std::optional<Daemon> daemon_;
    std::optional<api::Server> server_;
    std::size_t repairs_ = 0;
    std::jthread thread_;
};

inline RunningDaemon& running_daemon() {
    static RunningDaemon daemon;
    return daemon;
}

}  // namespace weft
