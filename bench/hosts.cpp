// `weft host` at 11,664 hosts, on real sockets and threads: how long one takes, and what a crowd does to a repair.
#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <future>

#include "base/file_descriptor.hpp"
#include "daemon/daemon.hpp"
#include "sim/fabric.hpp"
#include "support/fabrics.hpp"
#include "support/scratch_folder.hpp"

namespace weft {
namespace {

class Running {
public:
    explicit Running(std::string_view recipe) : topology_(test::generated(recipe)) {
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
        while (!is_well(0)) std::this_thread::sleep_for(100ms);
    }
    ~Running() {
        server_.reset();
        threads_.stop();
    }

    // On a connection of its own, as the command has.
    [[nodiscard]] FileDescriptor ask_for(std::size_t host) const {
        // The server is in this process too, and can use only the descriptors that select() takes.
        const FileDescriptor low(::socket(AF_UNIX, SOCK_STREAM, 0));
        FileDescriptor client(::fcntl(low.get(), F_DUPFD, FD_SETSIZE));
        sockaddr_un address{.sun_family = AF_UNIX};
        socket_.string().copy(address.sun_path, sizeof address.sun_path - 1);
        const std::string request =
            fmt::format("GET /v1/hosts?hosts=node{:05} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", host);
        if (::connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
            ::send(client.get(), request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request))
            throw std::runtime_error("cannot ask; is the limit on open files below 4,096?");
        return client;
    }
    static bool says_well(const FileDescriptor& client) {
        std::string answer;
        std::array<char, 4096> piece{};
        for (ssize_t size = 0; (size = ::recv(client.get(), piece.data(), piece.size(), 0)) > 0;)
            answer.append(piece.data(), size);
        return answer.find(R"("unwell":0)") != std::string::npos;
    }
    [[nodiscard]] bool is_well(std::size_t host) const { return says_well(ask_for(host)); }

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
    ManagerStatus status() {
        std::promise<ManagerStatus> answer;
        daemon_->manager().read_status([&](ManagerStatus now) { answer.set_value(std::move(now)); });
        return answer.get_future().get();
    }

    // The last uplink of one leaf after another.
    PortRef next_trunk() {
        const NodeId leaf = topology_[PortRef{NodeId{++repairs_ * 18}, PortNum{1}}].peer.node;
        return {leaf, PortNum{topology_[leaf].ports.size() - 1}};
    }

    Topology topology_;
    test::ScratchFolder folder_;
    std::filesystem::path socket_ = folder_.path() / "weft.sock";
    store::EventLog events_;
    Log log_{[](Severity, std::string_view) {}};
    Threads threads_;
    sim::Fabric fabric_{threads_.loops().manager, topology_};
    Mailbox<std::function<void()>> commands_{threads_.loops().manager, [](const auto& command) { command(); }};
    std::unique_ptr<Transport> transport_;
    Storage storage_;
    std::optional<Daemon> daemon_;
    std::optional<api::Server> server_;
    std::size_t repairs_ = 0;
    std::jthread thread_;
};

Running& running() {
    static Running daemon("fattree3 36");
    return daemon;
}

void one_host(benchmark::State& state) {
    const Running& daemon = running();
    std::size_t host = 0;
    for ([[maybe_unused]] auto round : state)
        if (!daemon.is_well(7 * host++ % 11'664)) return state.SkipWithError("a host is not well");
}
BENCHMARK(one_host)->UseRealTime()->Unit(benchmark::kMillisecond);

void repair_while_hosts_ask(benchmark::State& state) {
    Running& daemon = running();
    std::size_t answered = 0;
    // Real hosts ask from other machines, so here they take only the time that the daemon leaves.
    const auto ask_all = [&] {
        ::setpriority(PRIO_PROCESS, ::gettid(), PRIO_MAX);
        std::vector<FileDescriptor> clients;
        clients.reserve(state.range());
        for (std::int64_t host = 0; host < state.range(); ++host) clients.push_back(daemon.ask_for(host));
        answered += std::ranges::count_if(clients, Running::says_well);
    };
    const auto crowd = [&] { std::async(std::launch::async, ask_all).get(); };
    for ([[maybe_unused]] auto round : state)
        state.SetIterationTime(std::chrono::duration<double>(daemon.repair(crowd)).count());
    if (std::cmp_not_equal(answered, state.range() * state.iterations())) state.SkipWithError("a host got no answer");
}
BENCHMARK(repair_while_hosts_ask)->Arg(0)->Arg(2000)->Iterations(10)->UseManualTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace weft
