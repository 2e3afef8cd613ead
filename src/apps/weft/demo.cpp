// The real daemon, on its real threads, with a simulated fabric in place of an adapter.
#include "apps/daemon.hpp"
#include "apps/weft/findings.hpp"
#include "apps/weft/inputs.hpp"
#include "base/alarm.hpp"
#include "base/text.hpp"
#include "sim/fabric.hpp"

namespace weft::cli {
namespace {

constexpr const char* default_fabric = "fattree3 12 --fail-links 2";
constexpr std::size_t most_pairs_tried = 200'000;
constexpr Duration patience = 10min;

template <class... Args>
void say(fmt::format_string<Args...> text, Args&&... args) {
    fmt::print("{}\n", printable(fmt::format(text, std::forward<Args>(args)...)));
    std::fflush(stdout);
}

void heading(std::string_view title) { fmt::print("\n== {}\n", printable(title)); }

// The nodes that are joined to this one, if one cable is left out.
std::vector<bool> reach(const Topology& topology, PortRef from, PortRef without = {}) {
    std::vector<bool> reached(topology.nodes().size());
    for (std::vector<PortRef> open{topology[from].peer}; !open.empty();) {
        const NodeId node = open.back().node;
        open.pop_back();
        if (!node || reached[node.value()] || !topology[node].is_switch()) continue;
        reached[node.value()] = true;
        for (const PortNum number : topology[node].external_ports())
            if (const PortRef port{node, number}; port != without && topology[port].peer != without)
                open.push_back(topology[port].peer);
    }
    return reached;
}

class Demo {
public:
    Demo(const Topology& topology, PortRef seat)
        : seat_(seat),
          fabric_(loop_, topology),
          transport_(fabric_.open_port(seat)),
          daemon_(threads_.loops(), *transport_, storage_, std::make_shared<const Config>(), log_, [](bool) {}) {
        const std::vector<bool> reached = reach(topology, seat);
        for (const EndPortId id : topology.end_ports()) {
            const PortRef at = topology[id].at, far = topology[at].peer;
            if (topology.is_host(id) && far && (reached[far.node.value()] || at == seat || far == seat))
                hosts_.push_back(at);
        }
    }

    bool run() {
        const Task<> story = tell();
        threads_.run();
        return sound_;
    }

private:
    Task<> tell() {
        // The loop is running after this.
        co_await sleep_for(loop_, 0ns);
        heading(fmt::format("The manager starts at {}", fabric_.topology().name(seat_)));
        if (const auto started = daemon_.start(); !started) report({started.error()});
        if (co_await settle()) {
            heading("What it found, and how it routed it");
            const PortRef cable = show_routing();
            sound_ = try_pairs() == 0;
            if (cable) co_await cut_and_restore(cable);
        }
        conclude();
        threads_.stop();
    }

    Task<> cut_and_restore(PortRef cable) {
        const Topology& topology = fabric_.topology();
        heading(
            fmt::format("The cable from {} to {} is cut", topology.name(cable), topology.name(topology[cable].peer)));
        fabric_.cut(cable);
        const std::size_t blocks = fabric_.statistics().linear_sets;
        const bool repaired = co_await settle();
        say("The repair wrote {} of forwarding tables.", counted(fabric_.statistics().linear_sets - blocks, "block"));
        sound_ = try_pairs() == 0 && repaired && sound_;

        heading("The cable is back");
        fabric_.restore(cable);
        const bool restored = co_await settle();
        sound_ = try_pairs() == 0 && restored && sound_;
    }

    // Until the manager has finished a pass that it had not before, and has nothing left to do.
    Task<bool> settle() {
        const Instant end = loop_.now() + patience;
        const std::uint64_t passes = daemon_.manager().status().passes;
        while (loop_.now() < end) {
            co_await sleep_for(loop_, 20ms);
            const ManagerStatus status = daemon_.manager().status();
            if (status.settled && status.subnet_is_up && status.passes > passes) co_return true;
            if (status.settled && !status.plan && status.state == wire::SmState::master) break;
        }
        say("The manager could not do it.");
        co_return false;
    }

    // Returns the cable to cut: the busiest, or else any that hosts do not depend on.
    PortRef show_routing() {
        const ManagerStatus status = daemon_.manager().status();
        const Topology& found = *status.snapshot->topology;
        Assessment assessment = assess(found, *status.plan->routes, status.plan->verdict);
        assessment.warnings.clear();  // the log has them
        text_reporter().routing(found, assessment);

        const Topology& given = fabric_.topology();
        std::vector<SwitchPort> candidates{assessment.loads.fullest};
        for (const SwitchId id : found.switches())
            for (const PortNum port : found.node_of(id).external_ports()) candidates.push_back({id, port});
        const std::vector<bool> whole = reach(given, seat_);
        for (const SwitchPort candidate : candidates) {
            if (!candidate || !found.far_switch(candidate)) continue;
            const PortRef cable{given.find_node(found.node_of(candidate.id).guid), candidate.port};
            if (reach(given, seat_, cable) == whole) return cable;
        }
        return {};
    }

    // The simulator's own view, through the tables that were written. Returns how many packets were lost.
    std::size_t try_pairs() {
        const std::size_t count = hosts_.size(), stride = 1 + (count * count / most_pairs_tried);
        std::size_t sent = 0, lost = 0;
        for (std::size_t from = 0; from < count; ++from)
            for (std::size_t ahead = 1 + (from % stride); ahead < count; ahead += stride, ++sent) {
                const PortRef to = hosts_[(from + ahead) % count];
                if (fabric_.send_data({hosts_[from], fabric_.lid(to)}).copies(to) != 1) ++lost;
            }
        say("A packet was sent between {} {}: {} lost.", stride == 1 ? "all" : "a sample of",
            counted(sent, "pair") + " of hosts", lost == 0 ? "none" : std::to_string(lost));
        return lost;
    }

    void conclude() {
        heading("The simulator's judgement");
        const std::string loop = fabric_.find_loop();
        const sim::Statistics& count = fabric_.statistics();
        say("Of {}, hardware would have refused {}.", counted(count.smps, "SMP"),
            count.refused == 0 ? "none" : std::to_string(count.refused));
        for (const std::string& refusal : fabric_.refusals()) say("  {}", refusal);
        say("The tables hold {}.", loop.empty() ? "no forwarding loop and no credit loop" : loop);
        sound_ = sound_ && loop.empty() && count.refused == 0;
    }

    Threads threads_;
    EventLoop& loop_ = threads_.loops().manager;
    Log log_{[](Severity severity, std::string_view line) {
        if (severity != Severity::debug) fmt::print("weftd: {}\n", line);
    }};
    PortRef seat_;
    sim::Fabric fabric_;
    Storage storage_;
    std::unique_ptr<Transport> transport_;
    Daemon daemon_;
    std::vector<PortRef> hosts_;
    bool sound_ = false;
};

Exit run_demo(const Invocation& invocation) {
    const std::string chosen =
        invocation.rest.empty() ? default_fabric : fmt::format("{}", fmt::join(invocation.rest, " "));
    const auto topology = load_or_generate_fabric(chosen);
    if (!topology) return refuse(topology.error());
    for (const EndPortId id : topology->end_ports())
        if ((*topology)[id].present && topology->is_host(id)) {
            say("Simulating {}. No hardware is touched.", chosen);
            return Demo(*topology, (*topology)[id].at).run() ? Exit::fine : Exit::found_trouble;
        }
    return refuse({{"E6020", fmt::format("{} has no cabled host for the manager to run on", chosen),
                    "Add one, or leave the fabric out."}});
}

}  // namespace

Command demo_command() {
    return {.name = "demo",
            .summary = "Run the manager on a simulated fabric, cut a cable, and watch the repair",
            .run = run_demo,
            .footer = fmt::format("Name an ibnetdiscover file, or give a recipe of weft generate. The default is {}.\n"
                                  "Example: weft demo torus 4x4x4 2",
                                  default_fabric),
            .takes_rest = true};
}

}  // namespace weft::cli
