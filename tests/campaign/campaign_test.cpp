// Random fabrics, managers and faults. Then the faults stop, and everything must come right.
// WEFT_SEEDS=17 or WEFT_SEEDS=1-10000 chooses the seeds, and WEFT_TEST_LOG=1 tells the story of each.
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <list>
#include <random>
#include <set>

#include "base/text.hpp"
#include "campaign/host.hpp"
#include "support/cluster.hpp"

namespace weft::test {
namespace {

constexpr Duration time_to_converge = 120s;
// Longer than a sweep's interval, so that a sweep sees the result.
constexpr Duration time_to_stay = 11s;
constexpr Duration blind_for = 2s;

class Dice {
public:
    explicit Dice(std::uint64_t seed) : random_(seed) {}

    unsigned between(unsigned least, unsigned most) { return least + (random_() % (most - least + 1)); }
    bool one_in(unsigned count) { return random_() % count == 0; }
    auto& one_of(auto& choices) { return *std::next(choices.begin(), random_() % choices.size()); }
    // As likely to be microseconds as seconds, so that faults strike in the middle of passes and between them.
    Duration moment() { return 1us * between(1, 1U << between(6, 22)); }

private:
    std::mt19937_64 random_;
};

std::string random_recipe(Dice& dice) {
    const std::array sizes{dice.between(2, 5), dice.between(1, 3), dice.between(2, 3), dice.between(1, 2)};
    const std::array shapes{fmt::format("fattree2 {}", fmt::join(sizes, " ")),
                            fmt::format("fattree2 {} --io-hosts 1", fmt::join(sizes, " ")),
                            fmt::format("fattree3 4 {}", sizes[2]),
                            fmt::format("torus 3x{} {}", sizes[2] + 1, sizes[3]),
                            fmt::format("ring {} {}", sizes[0] + 1, sizes[1]),
                            fmt::format("random {} 3 {}", 2 * sizes[0] + 2, sizes[3]),
                            std::string("dragonfly 2 2 1")};
    std::string recipe = dice.one_of(shapes);
    if (dice.one_in(2)) recipe += " --shuffle-ports";
    return recipe + fmt::format(" --seed {}", dice.between(1, 1000));
}

Topology random_topology(Dice& dice, const std::string& recipe) {
    Topology topology = generated(recipe);
    for (const SwitchId id : topology.switches()) topology.edit(id).enhanced_port0 = dice.one_in(4);
    return topology;
}

Config random_config(Dice& dice) {
    constexpr std::array engines{"updn", "minhop", "nue", "sssp", "ftree"};
    Config config;
    config.lmc = dice.one_in(6) ? 1 : 0;
    if (dice.one_in(4)) config.routing.engines = {dice.one_of(engines)};
    return config;
}

class Trial {
public:
    explicit Trial(std::uint64_t seed)
        : dice_(seed),
          recipe_(random_recipe(dice_)),
          cluster_(random_topology(dice_, recipe_),
                   {.seed = seed, .keep_lids = dice_.one_in(4), .leftovers = dice_.one_in(4), .watchdog = true}) {
        fabric_.on_refusal([this](const std::string& what) { tell("refused: {}", what); });
        fabric_.excuse_while([this] { return writes_are_blind(); });
        watch_.start_after({});
        for (const NodeId node : topology_.nodes()) {
            nodes_.push_back(node);
            fabric_.edit(node).hides_extended_speeds = true;
            for (const PortNum port : topology_[node].external_ports())
                if (const PortRef at{node, port}; topology_[at].peer && at < topology_[at].peer) cables_.push_back(at);
        }
        add_hosts();
        add_managers();
    }

    // Returns what went wrong, if anything.
    std::string run() {
        for (unsigned faults = dice_.between(1, 12); faults > 0; --faults) {
            cluster_.loop.run_for(dice_.moment());
            strike();
        }
        cluster_.loop.run_for(dice_.moment());
        stop_faults();
        std::string wrong = converge(time_to_converge);
        if (wrong.empty()) {
            cluster_.loop.run_for(time_to_stay);
            wrong = converge(2s);
        }
        return wrong.empty() ? ""
                             : fmt::format("{} ({}, {})", wrong, recipe_, counted(cluster_.stations.size(), "manager"));
    }

private:
    template <class... Args>
    void tell(fmt::format_string<Args...> text, Args&&... args) {
        if (std::getenv("WEFT_TEST_LOG") != nullptr)
            fmt::print(stderr, "{} == {}\n", cluster_.clock(), fmt::format(text, std::forward<Args>(args)...));
    }

    [[nodiscard]] std::string name(PortRef cable) const {
        return fmt::format("{} to {}", topology_.name(cable), topology_.name(fabric_[cable].cable));
    }

    // No order of writes is safe while two masters write to one piece of the fabric, or just after a master's own
    // cable has moved. Both must still leave no loop behind.
    bool writes_are_blind() {
        for (const Station& one : cluster_.stations)
            for (const Station& other : cluster_.stations)
                if (&one < &other && one.is_master() && other.is_master() &&
                    std::ranges::count(piece_of(one.at.node), other.at.node) > 0)
                    blind_until_ = cluster_.loop.now() + blind_for;
        return cluster_.loop.now() < blind_until_;
    }

    void add_hosts() {
        std::vector<PortRef> ports;
        for (const EndPortId id : topology_.end_ports())
            if (topology_.is_host(id)) ports.push_back(topology_[id].at);
        for (const PortRef at : ports) {
            std::vector groups{broadcast_mgid};
            for (unsigned group = 1; group <= 2; ++group)
                if (dice_.one_in(3)) groups.push_back({0xFF12'0000'0000'0000, Guid{group}});
            hosts_.emplace_back(cluster_.loop, fabric_, at, groups, dice_.one_of(ports));
        }
    }

    void add_managers() {
        std::vector<PortRef> seats;
        for (const EndPortId id : topology_.end_ports())
            if (topology_.is_host(id) || fabric_[topology_[id].at.node].switch_info.enhanced_port0)
                seats.push_back(topology_[id].at);
        Config config = random_config(dice_);
        for (unsigned count = dice_.between(1, 3); count > 0 && !seats.empty(); --count) {
            const PortRef at = dice_.one_of(seats);
            std::erase(seats, at);
            config.priority = dice_.between(0, 2);
            tell("{}: start a manager of priority {} at {}", recipe_, config.priority, topology_.name(at));
            cluster_.start(config, at);
        }
    }

    void strike() {
        const PortRef cable = dice_.one_of(cables_);
        const NodeId node = dice_.one_of(nodes_);
        switch (dice_.between(0, 11)) {
            case 0:
            case 1: return tell("cut {}", name(cable)), fabric_.cut(cable);
            case 2: return restore_some(2);
            case 3: return flap(cable);
            case 4: return reboot(node);
            case 5: return tell("silence {}", topology_.name(node)), fabric_.silence(node);
            case 6: return make_noise();
            case 7: return split();
            case 8: return swap_cables(cable, dice_.one_of(cables_));
            default: return disturb(dice_.one_of(cluster_.stations));
        }
    }

    void flap(PortRef cable) {
        const Duration period = 1ms * dice_.between(5, 400);
        const unsigned times = dice_.between(1, 12);
        tell("flap {}, {} times in {} each", name(cable), times, readable(period));
        fabric_.flap(cable, period, times);
        quiet_at_ = std::max(quiet_at_, cluster_.loop.now() + (times * period));
    }

    void reboot(NodeId node) {
        const Duration downtime = dice_.moment();
        tell("reboot {} for {}", topology_.name(node), readable(downtime));
        for (Station& station : cluster_.stations)
            if (station.at.node == node) Cluster::kill(station);
        fabric_.reboot(node, downtime);
        quiet_at_ = std::max(quiet_at_, cluster_.loop.now() + downtime);
    }

    void make_noise() {
        const auto chance = [this] { return dice_.one_in(2) ? 0 : dice_.between(1, 15) / 100.0; };
        const sim::Noise noise{chance(), chance(), chance()};
        tell("lose {}, duplicate {}, delay {}", noise.loss, noise.duplication, noise.delay);
        fabric_.set_noise(noise);
    }

    void split() {
        std::set<NodeId> side;
        for (const SwitchId id : topology_.switches())
            if (dice_.one_in(2)) side.insert(topology_[id].node);
        for (const PortRef cable : cables_) {
            const NodeId far = fabric_[cable].cable.node;
            if (!fabric_[cable.node].is_switch() || !fabric_[far].is_switch() ||
                side.contains(cable.node) == side.contains(far))
                continue;
            tell("split at {}", name(cable));
            fabric_.cut(cable);
        }
    }

    // Two hosts change places, which keeps the fabric whole.
    void swap_cables(PortRef one, PortRef other) {
        if (one == other || fabric_[one.node].is_switch() || fabric_[other.node].is_switch()) return;
        tell("swap {} and {}", name(one), name(other));
        for (const Station& station : cluster_.stations)
            if (station.at == one || station.at == other) blind_until_ = cluster_.loop.now() + blind_for;
        const PortRef first = fabric_[one].cable, second = fabric_[other].cable;
        fabric_.connect(one, second, fabric_[one].rate);
        fabric_.connect(other, first, fabric_[other].rate);
    }

    void disturb(Station& station) {
        const std::string where = topology_.name(station.at.node);
        if (!fabric_[station.at.node].powered) return;
        if (!station.daemon || station.finished || dice_.one_in(3)) {
            tell("restart the manager at {}", where);
            cluster_.restart(station);
        } else if (dice_.one_in(2)) {
            tell("stop the manager at {}", where);
            station.manager().stop();
            stopping_.insert(&station);
            return;
        } else {
            tell("kill the manager at {}", where);
            Cluster::kill(station);
        }
        stopping_.erase(&station);
    }

    void restore_some(unsigned one_in) {
        for (const PortRef cable : cables_) {
            if (!fabric_[cable].cut || !dice_.one_in(one_in)) continue;
            tell("restore {}", name(cable));
            fabric_.restore(cable);
        }
        for (const NodeId node : nodes_) {
            if (!fabric_[node].silent || !dice_.one_in(one_in)) continue;
            tell("{} answers again", topology_.name(node));
            fabric_.silence(node, false);
        }
    }

    // Some cables may stay cut and some managers dead, but the fabric is one piece with a manager on it.
    void stop_faults() {
        cluster_.loop.run_for(std::max(quiet_at_ - cluster_.loop.now(), Duration{}) + 1us);
        tell("the faults stop");
        fabric_.set_noise({});
        for (const NodeId node : nodes_) fabric_.silence(node, false);
        while (piece_of(nodes_.front()).size() < nodes_.size()) restore_some(2);
        for (Station* station : stopping_) Cluster::kill(*station);
        for (Station& station : cluster_.stations) {
            const bool is_last_hope =
                std::ranges::none_of(cluster_.stations, [](auto& any) { return any.daemon != nullptr; });
            if (!station.daemon && (is_last_hope || dice_.one_in(2))) disturb(station);
        }
    }

    [[nodiscard]] std::vector<NodeId> piece_of(NodeId first) const {
        std::vector reached{first};
        for (std::size_t next = 0; next < reached.size(); ++next)
            for (const sim::DevicePort& port : fabric_[reached[next]].ports)
                if (port.cable && !port.cut && std::ranges::count(reached, port.cable.node) == 0)
                    reached.push_back(port.cable.node);
        return reached;
    }

    std::string converge(Duration limit) {
        for (const Instant end = cluster_.loop.now() + limit;; cluster_.loop.run_for(1s)) {
            // Links that were just restored must have trained, or the fabric would look smaller than it is.
            cluster_.loop.run_for(10ms);
            std::string wrong = cluster_.faults();
            if (wrong.empty()) wrong = wrong_with_managers();
            if (wrong.empty()) wrong = wrong_for_hosts();
            if (wrong.empty() || !fabric_.refusals().empty() || cluster_.loop.now() >= end) return wrong;
        }
    }

    [[nodiscard]] std::string wrong_with_managers() const {
        const Station& master = *std::ranges::find_if(cluster_.stations, &Station::is_master);
        const auto rank = [this](const Station& station) {
            return std::pair(station.config.priority, ~fabric_[station.at].guid.value());
        };
        for (const Station& station : cluster_.stations)
            if (station.daemon && &station != &master &&
                (station.status().state != wire::SmState::standby || rank(station) > rank(master)))
                return fmt::format("the manager at {} has the wrong role", topology_.name(station.at));
        return "";
    }

    std::string wrong_for_hosts() {
        for (const Host& host : hosts_) {
            const std::string who = topology_.name(host.at().node);
            if (!host.knows_its_friend()) return who + " gets no path";
            for (const auto& [mgid, lid] : host.groups()) {
                if (lid == Lid{}) return fmt::format("{} cannot join {}", who, mgid);
                const sim::Delivery delivery = fabric_.send_data({host.at(), lid});
                for (const Host& other : hosts_)
                    if (const auto copies = delivery.copies(other.at());
                        copies != (&other != &host && other.groups().contains(mgid) ? 1U : 0U))
                        return fmt::format("{} gets {} of what {} sends to {}", topology_.name(other.at().node),
                                           counted(copies, "copy", "copies"), who, mgid);
            }
        }
        return "";
    }

    Dice dice_;
    std::string recipe_;
    Cluster cluster_;
    sim::Fabric& fabric_ = cluster_.fabric;
    const Topology& topology_ = cluster_.topology();
    std::vector<NodeId> nodes_;
    std::vector<PortRef> cables_;  // by one end, which for a host's cable is the host's
    std::list<Host> hosts_;
    std::set<Station*> stopping_;
    Instant quiet_at_, blind_until_;
    Timer watch_{cluster_.loop, [this] {
                     writes_are_blind();
                     watch_.start_after(100ms);
                 }};
};

// So that a crash, a failed assertion or a time limit also names its seed.
std::atomic<std::uint64_t> running_seed;
void name_the_seed(int signal) {
    std::array<char, 64> text{};
    const char* end = fmt::format_to(text.data(), "WEFT_SEEDS={}: signal {}\n", running_seed.load(), signal);
    std::ignore = ::write(STDERR_FILENO, text.data(), end - text.data());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

TEST(Campaign, ConvergesOnceTheFaultsStop) {
    const char* chosen = std::getenv("WEFT_SEEDS");
    const auto range = words(chosen != nullptr ? chosen : "1-100", "-");
    ASSERT_TRUE(!range.empty() && range.size() <= 2 && parse_number(range.front()) &&
                parse_number(range.back()) >= parse_number(range.front()))
        << "WEFT_SEEDS is one seed or a range, like 17 or 1-10000";
    for (const int signal : {SIGABRT, SIGSEGV, SIGTERM, SIGINT}) std::signal(signal, name_the_seed);
    for (std::uint64_t seed = *parse_number(range.front()); seed <= *parse_number(range.back()); ++seed) {
        running_seed = seed;
        if (const std::string wrong = Trial(seed).run(); !wrong.empty())
            ADD_FAILURE() << "WEFT_SEEDS=" << seed << ": " << wrong;
    }
}

}  // namespace
}  // namespace weft::test
