// `weft demo`: a bring-up, a cable that fails, its repair, and what jobs gain.
#include <unistd.h>
#include <random>

#include "apps/weft/demo/jobs.hpp"
#include "apps/weft/demo/setup.hpp"
#include "apps/weft/inputs.hpp"
#include "apps/weft/offline/results.hpp"
#include "base/alarm.hpp"
#include "base/text.hpp"
#include "config/options/listen_address.hpp"
#include "fabric/connectivity.hpp"

namespace weft::cli {
namespace {

constexpr const char* default_fabric = "fattree3 12 --fail-links 2";
constexpr std::size_t most_pairs_tried = 200'000;
constexpr Duration longest_wait = 10min;
constexpr double errors_per_second = 60;
constexpr std::uint64_t burst_of_errors = 500;
constexpr Duration time_to_look = 15s;

template <class... Args>
void say(fmt::format_string<Args...> text, Args&&... args) {
    fmt::print("{}\n", printable(fmt::format(text, std::forward<Args>(args)...)));
    std::fflush(stdout);
}

void heading(std::string_view title) {
    fmt::print("\n");
    say("== {}", title);
}

bool is_none(PortRef /*cable*/) { return false; }

class Demo {
public:
    Demo(const Topology& topology, PortRef manager_port) : manager_port_(manager_port), setup_(topology, manager_port) {
        Connectivity cabled(topology, is_none);
        const SwitchId own = topology[topology[manager_port].end_port].attachment.id;
        const auto is_reached = [&](SwitchId id) { return own && id && cabled.joins(own, id); };
        for (const EndPortId id : topology.end_ports()) {
            const PortRef at = topology[id].at, far = topology[at].peer;
            if (topology.is_host(id) && far &&
                (is_reached(topology[far.node].switch_id) || at == manager_port || far == manager_port))
                hosts_.push_back(at);
        }
        for (const SwitchId id : topology.switches())
            for (const PortNum port : topology.node_of(id).external_ports())
                if (is_reached(id) && topology.far_switch({id, port})) trunks_.push_back(topology.port_of({id, port}));
    }

    Exit run(const Invocation& invocation) {
        stays_ = invocation.has("--serve") || (!invocation.has("--once") && ::isatty(STDOUT_FILENO) != 0);
        if (stays_) setup_.stop_at_signal();
        const ApiOptions options{.listen = invocation.text("--listen", "127.0.0.1:0"),
                                 .open_reads = invocation.has("--open_reads")};
        if (const auto opened = open_api(options); !opened) {
            report({opened.error()});
            // Unless the page was asked for, the demo goes on without it.
            if (stays_ || invocation.has("--listen")) return Exit::bad_input;
        }
        const Task<> steps = play();
        setup_.threads.run();
        return all_well_ ? Exit::fine : Exit::found_trouble;
    }

private:
    Result<Done> open_api(const ApiOptions& options) {
        const auto address = setup_.serve_page(options);
        if (!address) return address.error();
        address_ = *address;
        say("The web page is at {}{}", address_, stays_ ? "" : " while this runs; --serve keeps it up.");
        if (const auto at = parse_listen_address(options.listen); at && !is_loopback(at->host) && !options.open_reads)
            say("Beyond loopback it shows nothing, unless you add --open_reads.");
        if (!stays_) return Done{};
        const auto socket = setup_.serve_commands();
        if (!socket) return socket.error();
        socket_ = *socket;
        return Done{};
    }

    Task<> play() {
        // This returns to run(), and goes on once the loop is running.
        co_await sleep_for(loop_, 0ns);
        heading(fmt::format("The manager starts at {}", fabric_.topology().name(manager_port_)));
        if (const auto started = daemon_.start(); !started) report({started.error()});
        const bool is_up = co_await settle();
        if (is_up) {
            heading("What it found, and how it routed it");
            const PortRef cable = show_routing();
            try_pairs();
            setup_.traffic.shuffle(1);
            if (cable) co_await fail_and_repair(cable);
            co_await run_jobs();
        }
        conclude();
        if (stays_ && is_up) co_await go_on();
        if (!stays_ || !is_up) setup_.threads.stop();
    }

    Task<> fail_and_repair(PortRef cable) {
        heading(name_of(cable) + " begins to fail");
        co_await read_counters();
        fabric_.edit(cable.node).ports[cable.port][wire::Counter::symbol_errors] += burst_of_errors;
        co_await read_counters();

        heading(name_of(cable) + " is cut");
        fabric_.cut(cable);
        const std::size_t blocks = fabric_.statistics().lft_sets;
        co_await settle();
        say("The repair wrote {} of forwarding tables.", counted(fabric_.statistics().lft_sets - blocks, "block"));
        try_pairs();

        heading("The cable is back");
        replace(cable);
        co_await settle();
        try_pairs();
    }

    Task<> run_jobs() {
        std::vector<DemoJob> jobs = scattered_jobs(*daemon_.manager().status().snapshot->topology);
        if (jobs.empty()) co_return;
        heading(
            fmt::format("A scheduler scatters {} over the hosts, and tells the manager", counted(jobs.size(), "job")));
        const bool are_started = co_await start_jobs(loop_, daemon_.manager(), jobs);
        all_well_ = all_well_ && are_started;
        if (!are_started) co_return;
        say("A ring all-reduce goes at the pace of its slowest flow. By a model of flows, and not by real traffic:");
        for (const DemoJob& job : jobs)
            say("  job {}, on {}, had {:.0f}% of the link rate and now has {:.0f}%.", job.id,
                counted(job.hosts.size(), "host"), 100 * job.ring_before, 100 * job.ring);
        try_pairs();
    }

    // Fails and replaces one cable after another, slowly enough to be watched.
    // It ends only if no cable can be spared.
    Task<> go_on() {
        heading("The fabric keeps running until you press Ctrl-C");
        say("Open {}", address_);
        say("Or, in another terminal:");
        say("  export WEFT_SOCKET={}", socket_);
        say("  weft status; weft top; weft errors; weft jobs; weft job show 1; weft events --follow");
        std::vector<PortRef> cables = trunks_;
        std::minstd_rand random;
        for (Duration rest = 2s;; rest = time_to_look) {
            std::ranges::shuffle(cables, random);
            const PortRef cable = first_spare(cables);
            if (!cable) co_return;
            co_await sleep_for(loop_, rest);
            heading(name_of(cable) + " begins to fail");
            setup_.traffic.set_error_rate(cable, wire::Counter::symbol_errors, errors_per_second);
            co_await sleep_for(loop_, time_to_look);
            setup_.traffic.set_error_rate(cable, wire::Counter::symbol_errors, 0);
            co_await read_counters();
            heading("It is cut");
            fabric_.cut(cable);
            co_await sleep_for(loop_, time_to_look);
            heading("It is replaced");
            replace(cable);
        }
    }

    // Clears the totals as an operator would. Otherwise the old cable's errors would count against the new for an hour.
    void replace(PortRef cable) {
        daemon_.counters().clear_totals();
        fabric_.restore(cable);
    }

    Task<> read_counters() {
        const auto done = std::make_shared<std::atomic<bool>>(false);
        daemon_.counters().sweep([done](bool) { *done = true; });
        while (!*done) co_await sleep_for(loop_, 10ms);
    }

    [[nodiscard]] std::string name_of(PortRef cable) const {
        const Topology& topology = fabric_.topology();
        return fmt::format("The cable from {} to {}", topology.name(cable), topology.name(topology[cable].peer));
    }

    // Waits until the manager has finished one more pass, and has nothing left to do.
    Task<bool> settle() {
        const Instant end = loop_.now() + longest_wait;
        const std::uint64_t passes = daemon_.manager().status().passes;
        while (loop_.now() < end) {
            co_await sleep_for(loop_, 20ms);
            const ManagerStatus status = daemon_.manager().status();
            if (status.settled && status.subnet_is_up && status.passes > passes) co_return true;
            if (status.settled && !status.plan && status.state == wire::SmState::master) break;
        }
        say("The manager could not do it.");
        all_well_ = false;
        co_return false;
    }

    // Returns the cable to cut: the busiest, or else any that hosts do not depend on.
    PortRef show_routing() {
        const ManagerStatus status = daemon_.manager().status();
        const Topology& found = *status.snapshot->topology;
        Assessment assessment = assess(found, *status.plan->routes, status.plan->verdict);
        assessment.warnings.clear();  // the log has them
        text_reporter().routing(found, assessment);

        std::vector<PortRef> cables = trunks_;
        if (const SwitchPort busiest = assessment.loads.fullest; busiest && found.far_switch(busiest))
            cables.insert(cables.begin(), {fabric_.topology().find_node(found.node_of(busiest.id).guid), busiest.port});
        return first_spare(cables);
    }

    // The first of these cables that can be cut without cutting anything off.
    [[nodiscard]] PortRef first_spare(const std::vector<PortRef>& cables) const {
        for (const PortRef cable : cables)
            if (!parted_by(fabric_.topology(), {cable}, is_none)) return cable;
        return {};
    }

    // Has the simulator send a packet between pairs of hosts, through the LFTs that the manager wrote.
    void try_pairs() {
        const std::size_t count = hosts_.size(), stride = 1 + (count * count / most_pairs_tried);
        std::size_t sent = 0, lost = 0;
        for (std::size_t from = 0; from < count; ++from)
            for (std::size_t ahead = 1 + (from % stride); ahead < count; ahead += stride, ++sent) {
                const PortRef to = hosts_[(from + ahead) % count];
                if (fabric_.send_data({hosts_[from], fabric_.lid(to)}).copies(to) != 1) ++lost;
            }
        say("A packet was sent between {} {}: {} lost.", stride == 1 ? "all" : "a sample of",
            counted(sent, "pair") + " of hosts", lost == 0 ? "none" : std::to_string(lost));
        all_well_ = all_well_ && lost == 0;
    }

    void conclude() {
        heading("The simulator's judgement");
        const std::string loop = fabric_.find_loop();
        const sim::Statistics& count = fabric_.statistics();
        say("Of {}, hardware would have refused {}.", counted(count.smps, "SMP"),
            count.refused == 0 ? "none" : std::to_string(count.refused));
        for (const std::string& refusal : fabric_.refusals()) say("  {}", refusal);
        say("The tables hold {}.", loop.empty() ? "no forwarding loop and no credit loop" : loop);
        all_well_ = all_well_ && loop.empty() && count.refused == 0;
    }

    PortRef manager_port_;
    DemoSetup setup_;
    EventLoop& loop_ = setup_.loop;
    sim::Fabric& fabric_ = setup_.fabric;
    Daemon& daemon_ = setup_.daemon;
    // The host ports, and both ends of each cable between switches, that the manager can reach.
    std::vector<PortRef> hosts_, trunks_;
    std::string address_, socket_;
    bool stays_ = false;
    bool all_well_ = true;
};

Exit run_demo(const Invocation& invocation) {
    if (invocation.has("--serve") && invocation.has("--once"))
        return refuse({{"E8902", "--serve and --once contradict each other", "Leave one out."}});
    const std::string chosen =
        invocation.rest.empty() ? default_fabric : fmt::format("{}", fmt::join(invocation.rest, " "));
    const Topology topology = load_or_generate_fabric(chosen);
    for (const EndPortId id : topology.end_ports())
        if (topology[id].present && topology.is_host(id)) {
            say("Simulating {}. No hardware is touched.", chosen);
            return Demo(topology, topology[id].at).run(invocation);
        }
    return refuse({{"E6020", fmt::format("{} has no cabled host for the manager to run on", chosen),
                    "Add one, or leave the fabric out."}});
}

}  // namespace

Command demo_command() {
    return {
        .name = "demo",
        .summary = "Run the manager on a simulated fabric, cut a cable, and watch the repair",
        .parameters = {{"--serve", "", "Keep the fabric and its web page up until interrupted (default on a terminal)"},
                       {"--once", "", "End after the first repair and the jobs (default elsewhere)"},
                       {"--listen", "ADDRESS:PORT", "Where to serve the page (default: a free port of 127.0.0.1)"},
                       {"--open_reads", "", "Show the page to clients beyond loopback too"}},
        .run = run_demo,
        .footer = fmt::format("Name an ibnetdiscover file, or give a recipe of weft generate. The default is {}.\n"
                              "Example: weft demo torus 4x4x4 2",
                              default_fabric),
        .takes_rest = true};
}

}  // namespace weft::cli
