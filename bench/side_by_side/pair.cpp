#include "pair.hpp"

#include <netinet/in.h>

#include "base/text.hpp"

namespace weft::bench {
namespace {

constexpr std::string_view pair_token = "0123456789abcdef0123456789abcdef";

std::string free_address() {
    const FileDescriptor socket(::socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    if (::bind(socket.get(), any, size) != 0 || ::getsockname(socket.get(), any, &size) != 0)
        throw std::runtime_error("no TCP port is free");
    return fmt::format("127.0.0.1:{}", ntohs(address.sin_port));
}

class PairTrial {
public:
    PairTrial(Rig& rig, const Contender& contender, Words command, const std::vector<NodeId>& hosts)
        : rig_(rig), is_weft_(contender.is_weft), command_(std::move(command)), hosts_(hosts) {}

    // A failure takes the place of the figure that was next.
    std::vector<Figure> run() {
        std::vector<Figure> figures;
        try {
            figures.push_back(time_restart());
            start(first_);
            rest();
            start(second_);
            await_standby();
            figures.push_back(is_weft_ ? time_handover() : Figure{"It has none"});
            figures.push_back(time_kill(is_weft_ ? second_ : first_));
            figures.push_back(is_weft_ ? time_tenant() : Figure{"It has none"});
        } catch (const std::exception& error) {
            figures.push_back({failure_text(error)});
        }
        return figures;
    }

private:
    struct Member {
        NodeId host;
        std::string folder, priority;
        std::string address = free_address();
        std::unique_ptr<test::Process> process;
    };

    void start(Member& member) {
        Words command = command_;
        command.insert(command.end(), {"-p", member.priority});
        if (is_weft_)
            command.insert(command.end(), {"--listen", member.address, "--token_file", token_file(), "--peer",
                                           "http://" + (&member == &first_ ? second_ : first_).address});
        const std::int64_t sets = rig_.counts().sets;
        member.process = rig_.spawn(command, member.host, member.folder);
        if (&member == &first_) rig_.await("Set", [&] { return rig_.counts().sets > sets; });
    }

    [[nodiscard]] std::string token_file() const {
        const std::filesystem::path file = rig_.folder().write("token", std::string(pair_token));
        std::filesystem::permissions(file, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
        return file;
    }

    // A standby polls its master for ever, so a few SMPs do not count.
    void rest() {
        constexpr std::int64_t few = 50;
        const double allowed = 0.1 * std::chrono::duration<double>(rig_.timing().quiet).count();
        rig_.await("end", [&] {
            const std::int64_t before = rig_.counts().smps;
            const double used = processor_seconds();
            std::this_thread::sleep_for(rig_.timing().quiet);
            return rig_.counts().smps - before < few && processor_seconds() - used < allowed;
        });
    }

    [[nodiscard]] double processor_seconds() const {
        double sum = 0;
        for (const Member* member : {&first_, &second_})
            if (member->process) sum += processor_seconds_of(*member->process);
        return sum;
    }

    void await_standby() {
        rest();
        if (is_weft_)
            rig_.await("standby in step",
                       [this] { return call(first_, "/v1/status").find(R"("in_step":true)") != std::string::npos; });
    }

    // The answer's body, and then on a line of its own the seconds that it took.
    std::string call(const Member& member, const std::string& path, Words flags = {}) {
        flags.insert(flags.begin(), {"curl", "--silent", "--fail-with-body", "--noproxy", "*", "--write-out",
                                     "\n%{time_total}", "--header", fmt::format("Authorization: Bearer {}", pair_token),
                                     "http://" + member.address + path});
        test::Process curl(flags, rig_.folder().path() / "curl");
        if (curl.wait(rig_.timing().limit) != 0) throw std::runtime_error(path + ": " + curl.output());
        return curl.output();
    }

    // From the event until the last host gets a path, as that client's job has it.
    Figure time_outage(const std::string& job, const std::function<void()>& event) {
        const auto client = rig_.start_client(job, hosts_.back());
        rig_.await("client", [&] { return client->wait_for("ready", 1, {}); });
        const std::int64_t writes = rig_.counts().unicast_writes, began = nanoseconds_now();
        event();
        const double seconds = rig_.figures_of(*client).at(0) - (static_cast<double>(began) / 1e9);
        rest();
        const std::string moved = counted(rig_.counts().unicast_writes - writes, "table write");
        return {fmt::format("{}, {}", seconds_text(seconds), moved), seconds};
    }

    // Alone, or the standby would take over.
    Figure time_restart() {
        rig_.stop();
        Figure figure =
            time_outage("answer", [this] { first_.process = rig_.spawn(command_, first_.host, first_.folder); });
        std::exchange(first_.process, nullptr)->stop();
        return figure;
    }

    Figure time_handover() {
        Figure figure = time_outage("successor", [this] { call(first_, "/v1/handover", {"--data", ""}); });
        await_standby();
        return figure;
    }

    Figure time_kill(Member& master) {
        Figure figure = time_outage("successor", [&] { master.process.reset(); });
        rig_.client("judge");
        return figure;
    }

    double add_to_tenant(const std::vector<NodeId>& hosts) {
        Words guids;
        for (const NodeId host : hosts) {
            const EndPortId port = rig_.topology()[PortRef{host, PortNum{1}}].end_port;
            guids.push_back(fmt::format("\"{:016x}\"", rig_.topology()[port].guid.value()));
        }
        const std::string body =
            fmt::format(R"({{"pkey":"0x12","guids":[{}],"membership":"full","index0":false,"ip_over_ib":true}})",
                        fmt::join(guids, ","));
        const std::string answer = call(first_, "/ufmRest/resources/pkeys", {"--json", body});
        return std::stod(answer.substr(answer.rfind('\n')));
    }

    Figure time_tenant() {
        constexpr std::size_t added = 8;
        start(second_);
        await_standby();
        // The tenant is made first, so that only adding to it is timed.
        add_to_tenant({hosts_.front()});
        rest();
        std::vector<NodeId> hosts;
        for (std::size_t index = 1; index <= added; ++index)
            hosts.push_back(hosts_[index * (hosts_.size() - 1) / added]);
        const std::int64_t before = rig_.counts().cabled_smps;
        const double seconds = add_to_tenant(hosts);
        return {fmt::format("{}, {}", seconds_text(seconds), counted(rig_.counts().cabled_smps - before, "SMP")),
                seconds};
    }

    Rig& rig_;
    bool is_weft_;
    Words command_;
    const std::vector<NodeId>& hosts_;
    Member first_{hosts_.front(), "", "9"}, second_{hosts_[hosts_.size() / 3], "second", "1"};
};

}  // namespace

std::vector<Figure> try_pair(Rig& rig, const Contender& contender, const Words& command,
                             const std::vector<NodeId>& hosts) {
    return PairTrial(rig, contender, command, hosts).run();
}

}  // namespace weft::bench
