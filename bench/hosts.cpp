// `weft host` at 11,664 hosts, on real sockets and threads: how long one takes, and what a crowd does to a repair.
#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/file_descriptor.hpp"
#include "running_daemon.hpp"

namespace weft {
namespace {

// On a connection of its own, as the command has.
FileDescriptor ask_for(std::size_t host) {
    // The server is in this process too, and can use only the descriptors that select() takes.
    const FileDescriptor low(::socket(AF_UNIX, SOCK_STREAM, 0));
    FileDescriptor client(::fcntl(low.get(), F_DUPFD, FD_SETSIZE));
    sockaddr_un address{.sun_family = AF_UNIX};
    running_daemon().socket().string().copy(address.sun_path, sizeof address.sun_path - 1);
    const std::string request =
        fmt::format("GET /v1/hosts?hosts=node{:05} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", host);
    if (::connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        ::send(client.get(), request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request))
        throw std::runtime_error("cannot ask; is the limit on open files below 4,096?");
    return client;
}

bool says_well(const FileDescriptor& client) {
    std::string answer;
    std::array<char, 4096> piece{};
    for (ssize_t size = 0; (size = ::recv(client.get(), piece.data(), piece.size(), 0)) > 0;)
        answer.append(piece.data(), size);
    return answer.find(R"("unwell":0)") != std::string::npos;
}

void await_first_survey() {
    while (!says_well(ask_for(0))) std::this_thread::sleep_for(100ms);
}

void one_host(benchmark::State& state) {
    await_first_survey();
    std::size_t host = 0;
    for ([[maybe_unused]] auto round : state)
        if (!says_well(ask_for(7 * host++ % RunningDaemon::hosts))) return state.SkipWithError("a host is not well");
}
BENCHMARK(one_host)->UseRealTime()->Unit(benchmark::kMillisecond);

void repair_while_hosts_ask(benchmark::State& state) {
    await_first_survey();
    std::size_t answered = 0;
    // Real hosts ask from other machines, so here they take only the time that the daemon leaves.
    const auto ask_all = [&] {
        ::setpriority(PRIO_PROCESS, ::gettid(), PRIO_MAX);
        std::vector<FileDescriptor> clients;
        clients.reserve(state.range());
        for (std::int64_t host = 0; host < state.range(); ++host) clients.push_back(ask_for(host));
        answered += std::ranges::count_if(clients, says_well);
    };
    const auto crowd = [&] { std::async(std::launch::async, ask_all).get(); };
    for ([[maybe_unused]] auto round : state)
        state.SetIterationTime(std::chrono::duration<double>(running_daemon().repair(crowd)).count());
    if (std::cmp_not_equal(answered, state.range() * state.iterations())) state.SkipWithError("a host got no answer");
}
BENCHMARK(repair_while_hosts_ask)->Arg(0)->Arg(2000)->Iterations(10)->UseManualTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace weft
