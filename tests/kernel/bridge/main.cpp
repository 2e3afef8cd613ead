// kernel_bridge RECIPE FROM_GUEST TO_GUEST NODE...
// Simulates a fabric in real time, on which the named nodes are the guest's adapters. Frames pass through the two named
// pipes. Standard input is the simulator's console, and each answer on standard output ends with a line "ok" or
// "error".
#include <fcntl.h>
#include <poll.h>

#include <cstdio>

#include "base/file_descriptor.hpp"
#include "base/text.hpp"
#include "fabric/generate.hpp"
#include "kernel/bridge/adapters.hpp"
#include "sim/served/console.hpp"
#include "sim/served/names.hpp"

namespace weft::sim {
namespace {

[[noreturn]] void give_up(std::string_view why) {
    fmt::print(stderr, "kernel_bridge: {}\n", why);
    std::exit(EXIT_FAILURE);
}

// Two more commands, which write a table behind the manager's back: `Lft NODE LID PORT` and `Pkey NODE[PORT] INDEX
// KEY`.
bool damage_table(Fabric& fabric, std::string_view line) {
    const bool is_lft = line.starts_with("Lft ");
    if (!is_lft && !line.starts_with("Pkey ")) return false;
    line.remove_prefix(line.find(' ') + 1);
    const Result<Target> target = take_target(fabric.topology(), line);
    const std::vector<std::string_view> numbers = words(line);
    if (!target || numbers.size() != 2) return false;
    const auto replace = [index = parse_number(numbers[0]),
                          value = parse_number(numbers[1])]<class Entry>(std::vector<Entry>& table) {
        if (!index || !value || *index >= table.size()) return false;
        table[*index] = Entry{*value};
        return true;
    };
    Device& device = fabric.edit(target->node);
    return is_lft ? replace(device.lft) : target->port && replace(device.ports[*target->port].pkeys);
}

class Bridge {
public:
    Bridge(const Topology& topology, const char* from_guest, const char* to_guest, std::vector<PortRef> ports)
        : fabric_(loop_, topology, {.watchdog = true}),
          from_guest_(::open(from_guest, O_RDWR | O_CLOEXEC)),
          to_guest_(::open(to_guest, O_RDWR | O_CLOEXEC)),
          adapters_(loop_, fabric_, std::move(ports), [this](const soft_frame& frame) {
              if (::write(to_guest_.get(), &frame, sizeof(frame)) != sizeof(frame)) give_up("cannot write a frame");
          }) {
        if (!from_guest_ || !to_guest_) give_up("cannot open the pipes");
        fabric_.on_refusal([](const std::string& what) { fmt::print(stderr, "refused: {}\n", what); });
    }

    // Until the console ends.
    void run() {
        while (true) {
            std::array watched{pollfd{from_guest_.get(), POLLIN}, pollfd{STDIN_FILENO, POLLIN}};
            const auto nanoseconds =
                std::max(std::min(fabric_.next_event(), clock() + 1s) - clock(), Duration{}).count();
            const timespec timeout{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
            ::ppoll(watched.data(), watched.size(), &timeout, nullptr);
            loop_.run_for(clock() - loop_.now());
            if (watched[0].revents != 0) read_frame();
            if (watched[1].revents != 0 && !read_console()) return;
            adapters_.report_ports();
        }
    }

private:
    [[nodiscard]] Instant clock() const { return std::chrono::steady_clock::now() - clock_lead_; }

    void read_frame() {
        const ssize_t got =
            ::read(from_guest_.get(), reinterpret_cast<char*>(&frame_) + filled_, sizeof(frame_) - filled_);
        if (got <= 0) give_up("cannot read a frame");
        filled_ = (filled_ + got) % sizeof(frame_);
        if (filled_ == 0 && !adapters_.take(frame_)) give_up("the guest sent a frame that makes no sense");
    }

    bool read_console() {
        char letter = 0;
        if (::read(STDIN_FILENO, &letter, 1) != 1) return false;
        if (letter != '\n') return typed_ += letter, true;
        const std::string line = std::exchange(typed_, {});
        const Result<std::string> result = damage_table(fabric_, line) ? std::string() : run_command(fabric_, line);
        fmt::print("{}\n", result ? *result + "ok" : fmt::format("{}\nerror", result.error()));
        std::fflush(stdout);
        return true;
    }

    EventLoop loop_{EventLoop::Time::simulated};
    Fabric fabric_;
    Duration clock_lead_ = std::chrono::steady_clock::now() - loop_.now();
    FileDescriptor from_guest_, to_guest_;
    GuestAdapters adapters_;
    soft_frame frame_{};
    std::size_t filled_ = 0;
    std::string typed_;
};

void run_bridge(std::span<char*> arguments) {
    if (arguments.size() < 4 || arguments.size() > 3 + SOFT_MOST_ADAPTERS)
        give_up("give a recipe, the pipes from and to the guest, and the guest's nodes");
    const Result<Topology> topology = generate_fabric(arguments[0]);
    if (!topology) give_up(to_string(topology.error()));
    std::vector<PortRef> ports;
    for (const char* name : arguments.subspan(3)) {
        const Result<Target> target = find_client_node(*topology, name);
        if (!target) give_up(to_string(target.error()));
        ports.push_back({target->node, PortNum{1}});
    }
    Bridge(*topology, arguments[1], arguments[2], std::move(ports)).run();
}

}  // namespace
}  // namespace weft::sim

int main(int argc, char** argv) { weft::sim::run_bridge({argv + 1, argv + argc}); }
