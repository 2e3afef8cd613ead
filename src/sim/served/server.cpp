#include "sim/served/server.hpp"

#include <poll.h>
#include <sys/signalfd.h>

#include <climits>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "base/text.hpp"
#include "sim/served/console.hpp"
#include "sim/served/session.hpp"

namespace weft::sim {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_command = 4096;
constexpr std::string_view prompt = "sim> ";

void print(std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
}

// The path is made absolute, since clients may change their working directory.
Result<std::string> socket_path(const fs::path& socket) {
    std::error_code ignored;
    std::string path = fs::absolute(socket, ignored);
    if (!path.empty() && path.size() < sizeof(sockaddr_un::sun_path)) return path;
    return Diagnostic{"E6007",
                      fmt::format("\"{}\" cannot name a socket: its whole path must have 1 to {} bytes", path,
                                  sizeof(sockaddr_un::sun_path) - 1),
                      "Choose a shorter one, like /tmp/fabric.sock."};
}

Result<FileDescriptor> listen_at(const std::string& path) {
    // Only the socket of a simulator that was killed is replaced.
    std::error_code ignored;
    if (fs::is_socket(path, ignored) && !protocol::connect_to(path)) fs::remove(path, ignored);
    FileDescriptor listener(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const sockaddr_un address = protocol::socket_address(path);
    if (::bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0 &&
        ::listen(listener.get(), SOMAXCONN) == 0)
        return listener;
    return Diagnostic{"E6008", fmt::format("cannot listen at {}: {}", path, std::strerror(errno)),
                      "Give --socket an unused name in a folder that you can write to."};
}

FileDescriptor catch_stop_signals() {
    std::signal(SIGPIPE, SIG_IGN);
    // In the background of a terminal, reading the console should fail instead of stopping the process.
    std::signal(SIGTTIN, SIG_IGN);
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    ::sigprocmask(SIG_BLOCK, &stops, nullptr);
    return FileDescriptor(::signalfd(-1, &stops, SFD_CLOEXEC));
}

// Runs on one thread, which polls the clients, the console and the signals, and advances the fabric's virtual time in
// step with the real clock.
class Server {
public:
    Server(const Topology& topology, const Settings& settings, FileDescriptor listener)
        : fabric_(loop_, topology, settings), listener_(std::move(listener)) {
        fabric_.on_refusal([](const std::string& what) { print(fmt::format("refused: {}\n", what)); });
    }

    void run() {
        print(prompt);
        while (!quit_) {
            const std::vector<pollfd> ready = wait();
            catch_up();
            quit_ = ready[0].revents != 0;
            if (ready[1].revents != 0) accept();
            if (ready[2].revents != 0) read_console();
            auto session = sessions_.begin();
            for (const pollfd& state : std::span(ready).subspan(3))
                session = (state.revents & ~POLLOUT) == 0 || session->second->read() ? std::next(session)
                                                                                     : sessions_.erase(session);
            run_commands();
            catch_up();
            std::erase_if(sessions_, [](const auto& entry) { return !entry.second->write(); });
        }
    }

private:
    [[nodiscard]] Instant clock() const { return std::chrono::steady_clock::now() - clock_lead_; }
    void catch_up() { loop_.run_for(clock() - loop_.now()); }

    std::vector<pollfd> wait() {
        const bool waiting = console_resumes_ > loop_.now();
        std::vector<pollfd> watched{{signals_.get(), POLLIN},
                                    {listener_.get(), POLLIN},
                                    {console_open_ && !waiting ? STDIN_FILENO : -1, POLLIN}};
        for (const auto& [number, session] : sessions_)
            watched.push_back(
                {session->descriptor(), static_cast<short>(POLLIN | (session->has_output() ? POLLOUT : 0))});

        Instant next = std::min(fabric_.next_event(), clock() + 1min);
        if (typed_.find('\n') != std::string::npos || waiting) next = std::min(next, console_resumes_);
        const auto nanoseconds = std::max(next - clock(), Duration{}).count();
        const timespec timeout{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
        ::ppoll(watched.data(), watched.size(), &timeout, nullptr);
        return watched;
    }

    void accept() {
        FileDescriptor connection(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (!connection) return;
        ++last_session_;
        sessions_[last_session_] = std::make_unique<Session>(fabric_, sessions_, last_session_, std::move(connection));
    }

    // The end of the input is not the end of the simulator.
    void read_console() {
        std::array<char, longest_command> chunk{};
        const ssize_t got = ::read(STDIN_FILENO, chunk.data(), chunk.size());
        console_open_ = got > 0;
        if (console_open_) typed_.append(chunk.data(), got);
        if (!console_open_ && !typed_.empty()) typed_ += '\n';
        if (typed_.find('\n') == std::string::npos) typed_.resize(std::min(typed_.size(), longest_command + 1));
    }

    void run_commands() {
        for (std::size_t end = 0;
             !quit_ && console_resumes_ <= loop_.now() && (end = typed_.find('\n')) != std::string::npos;) {
            const std::string typed = typed_.substr(0, end);
            typed_.erase(0, end + 1);
            for (const Line& line : lines(typed)) {
                const Result<std::string> result = execute(line.text);
                print(result ? *result : fmt::format("{}\n", result.error()));
            }
            if (!quit_) print(prompt);
        }
    }

    Result<std::string> execute(std::string_view line) {
        if (line.size() > longest_command)
            return Diagnostic{"E6009", fmt::format("a command is longer than {} bytes", longest_command),
                              "Write one to a line."};
        const auto parts = words(line);
        const auto is = [&](std::string_view name) { return !parts.empty() && equal_ignoring_case(parts[0], name); };
        const auto number = parts.size() == 2 ? parse_number(parts[1]) : std::nullopt;
        std::string text;
        if (is("Quit")) {
            quit_ = true;
        } else if (is("Attached")) {
            for (const auto& session : sessions_) text += session.second->describe();
        } else if (is("Wait") && number && *number <= 86'400) {
            console_resumes_ = loop_.now() + std::chrono::seconds(*number);
        } else if (is("X") && number && *number <= INT_MAX && sessions_.contains(static_cast<int>(*number))) {
            sessions_.erase(static_cast<int>(*number));
        } else if (is("Wait") || is("X")) {
            return Diagnostic{"E6010", fmt::format("\"{}\" needs a valid number", trimmed(line)),
                              "Wait takes whole seconds, up to a day. X takes a client that Attached lists."};
        } else {
            return run_command(fabric_, line);
        }
        return text;
    }

    EventLoop loop_{EventLoop::Time::simulated};
    Fabric fabric_;
    Duration clock_lead_ = std::chrono::steady_clock::now() - loop_.now();
    FileDescriptor listener_;
    FileDescriptor signals_ = catch_stop_signals();
    Session::Sessions sessions_;
    int last_session_ = 0;

    std::string typed_;
    Instant console_resumes_;
    bool console_open_ = true;
    bool quit_ = false;
};

}  // namespace

Result<Done> serve(const Topology& topology, const Settings& settings, const fs::path& socket) {
    const Result<std::string> path = socket_path(socket);
    if (!path) return path.error();
    Result<FileDescriptor> listener = listen_at(*path);
    if (!listener) return listener.error();
    Server server(topology, settings, *std::move(listener));
    print(fmt::format("Serving {} at {}. Help lists the commands.\n", counted(topology.nodes().size(), "node"),
                      printable(*path)));
    server.run();
    ::unlink(path->c_str());
    return Done{};
}

Diagnostic run_on_served_fabric(const fs::path& socket, const std::string& node, std::vector<std::string> command) {
    const Result<std::string> path = socket_path(socket);
    if (!path) return path.error();
    protocol::NodeFacts facts{};
    const int described =
        protocol::call(protocol::connect_to(*path).get(), protocol::Operation::describe, 0, node, &facts);
    if (described == -ENOENT)
        return {"E6011", fmt::format("\"{}\" does not name one node, or one port, of the fabric at {}", node, *path),
                "Give --at a description or a GUID, with [PORT] after it if you like. The console's Dump lists them."};
    if (described < 0)
        return {"E6012", fmt::format("no simulator answers at {}", *path),
                "Start one with: weft sim serve FABRIC --socket PATH"};

    // Refuse to run without the preloaded library: the command would reach this machine's real fabric.
    std::error_code ignored;
    const fs::path libraries = fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "lib";
    const fs::path installed = libraries / "weft/libweft_umad.so";
    std::string preload = fs::exists(installed, ignored) ? installed : libraries / installed.filename();
    if (!fs::is_regular_file(preload, ignored) || preload.find_first_of(" :") != std::string::npos)
        return {"E6013", fmt::format("cannot preload {}", preload),
                "Keep Weft's bin and lib folders side by side, under a path with no space or colon."};
    if (const char* earlier = std::getenv("LD_PRELOAD")) preload = fmt::format("{} {}", earlier, preload);
    ::setenv("LD_PRELOAD", preload.c_str(), 1);
    ::setenv(protocol::socket_variable, path->c_str(), 1);
    ::setenv(protocol::node_variable, node.c_str(), 1);

    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string& argument : command) arguments.push_back(argument.data());
    arguments.push_back(nullptr);
    ::execvp(arguments[0], arguments.data());
    return {"E6014", fmt::format("cannot run {}: {}", command[0], std::strerror(errno)),
            "Give its whole path. Debian keeps opensm and infiniband-diags in /usr/sbin."};
}

}  // namespace weft::sim
