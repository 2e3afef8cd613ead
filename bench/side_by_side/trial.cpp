#include "trial.hpp"

#include "base/text.hpp"
#include "client.hpp"
#include "config/load.hpp"
#include "pair.hpp"
#include "routing/engines.hpp"
#include "support/fabrics.hpp"
#include "verify/traffic.hpp"
#include "verify/verifier.hpp"

namespace weft::bench {
namespace {

std::vector<NodeId> nodes_named(const Topology& topology, std::string_view start) {
    std::vector<NodeId> found;
    for (const NodeId id : topology.nodes())
        if (topology[id].description.starts_with(start)) found.push_back(id);
    return found;
}

// The flags that name the spines as roots, if there are any.
Words root_flags(const Topology& topology, const test::ScratchFolder& folder) {
    std::string roots;
    for (const NodeId id : nodes_named(topology, "spine")) roots += fmt::format("{}\n", topology[id].guid);
    return roots.empty() ? Words{} : Words{"-a", folder.write("roots", roots)};
}

Words operator+(Words words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

Figure megabytes(double amount) { return {fmt::format("{:.0f} MB", amount), amount}; }

// Each step returns a figure for each of its rows.
class Trial {
public:
    using Row = std::vector<Figure>;

    Trial(Contender contender, const Topology& topology, const Timing& timing)
        : contender_(std::move(contender)), timing_(timing), rig_(topology, timing), command_{contender_.program} {
        if (!contender_.is_weft)
            command_ = command_ + Words{"-R", "ftree", "-A", "-n", "64"} + root_flags(topology, rig_.folder());
    }

    Row bring_up() {
        const Work work = rig_.start(command_ + Words{"-s", "0"});
        const Figure memory = megabytes(rig_.peak_megabytes());
        const Figure time = judged(work);
        wire_rate_ = rig_.client("wire").at(0);
        return {time, wire_time(work.smps), memory};
    }

    Row paths() {
        const auto figures = rig_.client("paths");
        rig_.settle();
        return {{fmt::format("{}, {} refused", count_text(figures.at(0)), count_text(figures.at(1))), figures[0]}};
    }

    Row cable() { return {judged(rig_.cut(uplink(1)))}; }

    Row host() {
        const PortRef port{among("node", 1), PortNum{1}}, peer = rig_.topology()[port].peer;
        const Figure leaves = timed(rig_.cut(port));
        return {leaves, judged(rig_.mend(port, peer))};
    }

    Row spine() {
        const Work work = rig_.remove(rig_.topology()[among("spine", 1)].switch_id);
        return {judged(work), megabytes(rig_.peak_megabytes())};
    }

    // With the usual sweeps, which idle() needs.
    Row restart() {
        const Work work = rig_.start(command_);
        sweeps_ = true;
        return {judged(work, counted(work.unicast_writes, "table write"))};
    }

    Row idle() {
        if (!sweeps_) restart();
        const double before = rig_.processor_seconds();
        std::this_thread::sleep_for(timing_.idle);
        const double share = (rig_.processor_seconds() - before) / std::chrono::duration<double>(timing_.idle).count();
        return {{fmt::format("{:.2f}% of a core", 100 * share), share}};
    }

    Row joins() {
        const std::int64_t before = rig_.counts().multicast_writes;
        const double seconds = rig_.client("joins").at(0) + rig_.client("joins", among("node", 2)).at(0);
        rig_.settle();
        const std::string writes = counted(rig_.counts().multicast_writes - before, "table write");
        return {{fmt::format("{}, {}", seconds_text(seconds), writes), seconds}};
    }

    Row counters() {
        // Weft would bring the groups back, and repair their trees too.
        rig_.stop();
        std::filesystem::remove(rig_.folder().path() / "weft.db");
        const std::size_t interval = 2 + (rig_.topology().end_ports().size() / 1500);
        rig_.start(command_ + Words{"-s", "0", "--perfmgr", "--perfmgr_sweep_time_s", std::to_string(interval)});
        PacketCounts& counts = rig_.counts();
        // The first sweep also asks what each port can count.
        await_sweep();
        await_rest();
        const std::int64_t before = counts.counter_queries;
        await_sweep();
        await_rest();
        const double seconds = static_cast<double>(counts.last_counter_query - counts.first_counter_query) / 1e9;
        const std::int64_t packets = counts.counter_queries - before;
        const Figure sweep{fmt::format("{}, {}", seconds_text(seconds), counted(packets, "packet")), seconds};
        if (!contender_.is_weft) return {sweep, wire_time(packets), {"It has none"}, {"–"}};
        const Figure scrape = time_scrape();
        return {sweep, wire_time(packets), scrape, busy_repair()};
    }

    Row pair() {
        if (!contender_.runs_as_pair) return Row(pair_rows().size(), {"Not run"});
        return try_pair(rig_, contender_, command_ + Words{"-s", "0"}, nodes_named(rig_.topology(), "node"));
    }

private:
    static Figure timed(const Work& work, const std::string& packets = {}) {
        return {seconds_text(work.seconds) + ", " + (packets.empty() ? counted(work.smps, "SMP") : packets),
                work.seconds};
    }

    [[nodiscard]] Figure wire_time(std::int64_t packets) const {
        const double seconds = static_cast<double>(packets) / wire_rate_;
        return {fmt::format("{} at {} a second", seconds_text(seconds), count_text(wire_rate_)), seconds};
    }

    // A time counts only if the fabric works afterwards.
    Figure judged(const Work& work, const std::string& packets = {}) {
        Figure figure = timed(work, packets);
        if (rig_.client("judge").at(0) == 0) return figure;
        if (contender_.is_weft) throw std::runtime_error("the tables have a credit loop");
        figure.text += "; leaves a credit loop";
        return figure;
    }

    // The node that stands so many thirds of the way through those with such a name.
    [[nodiscard]] NodeId among(std::string_view name, std::size_t thirds) const {
        const auto nodes = nodes_named(rig_.topology(), name);
        if (nodes.size() < 3) throw std::runtime_error(fmt::format("the fabric needs three of the kind {}", name));
        return nodes[nodes.size() * thirds / 3];
    }

    [[nodiscard]] PortRef uplink(std::size_t thirds) const {
        const Topology& topology = rig_.topology();
        const NodeId leaf = among("leaf", thirds);
        for (const PortNum port : topology[leaf].external_ports())
            if (topology.far_switch({topology[leaf].switch_id, port})) return {leaf, port};
        throw std::runtime_error("a leaf has no uplink");
    }

    void await_sweep() {
        rig_.counts().first_counter_query = 0;
        rig_.await("counter sweep", [this] { return rig_.counts().first_counter_query != 0; });
    }

    void await_rest() {
        rig_.await("end of a sweep",
                   [this] { return nanoseconds_now() - rig_.counts().last_counter_query > 500'000'000; });
    }

    [[nodiscard]] test::Process scrape(const std::string& query) const {
        const std::filesystem::path& folder = rig_.folder().path();
        return {{"curl", "--silent", "--fail", "--fail-early", "--output", "/dev/null", "--write-out",
                 "%{time_total} %{size_download}\n", "--unix-socket", folder / "weft.sock",
                 "http://localhost/metrics" + query},
                folder / "scraper"};
    }

    [[nodiscard]] Figure time_scrape() const {
        test::Process scraper = scrape("");
        if (scraper.wait(timing_.limit) != 0) throw std::runtime_error("/metrics cannot be read");
        double seconds = 0, bytes = 0;
        std::istringstream(scraper.output()) >> seconds >> bytes;
        return {fmt::format("{}, {:.1f} MB", seconds_text(seconds), bytes / 1e6), seconds};
    }

    Figure busy_repair() {
        test::Process scraper = scrape("#[1-100000000]");
        await_sweep();
        const Work work = rig_.cut(uplink(2), true);
        if (scraper.wait({})) throw std::runtime_error("a scrape failed during the repair");
        scraper.stop();
        return judged(work);
    }

    Contender contender_;
    Timing timing_;
    Rig rig_;
    Words command_;
    double wire_rate_ = 0;
    bool sweeps_ = false;
};

struct Step {
    std::string name;
    Trial::Row (Trial::*run)();
    Words rows;
};

std::vector<Step> all_steps() {
    return {{"up", &Trial::bring_up, {row::bring_up, row::floor, row::memory}},
            {"paths", &Trial::paths, {row::paths}},
            {"cable", &Trial::cable, {row::cable}},
            {"host", &Trial::host, {"A host leaves", "It returns"}},
            {"switch", &Trial::spine, {"A spine fails", "Peak memory after that"}},
            {"restart", &Trial::restart, {"Restart"}},
            {"idle", &Trial::idle, {"Idle"}},
            {"joins", &Trial::joins, {fmt::format("Two hosts join {}", counted(group_count, "group"))}},
            {"counters",
             &Trial::counters,
             {"A counter sweep", "The wire's time for those packets", "A scrape of `/metrics`",
              "A cable fails during a sweep and scrapes"}},
            {"pair", &Trial::pair, pair_rows()}};
}

std::vector<Step> chosen_steps(const Words& names) {
    std::vector<Step> steps = all_steps();
    std::erase_if(steps,
                  [&](const Step& step) { return step.name != "up" && std::ranges::count(names, step.name) == 0; });
    return steps;
}

// For a torus as `weft generate` names its switches, with sides of at least five.
Words torus_flags(const Topology& topology, const test::ScratchFolder& folder) {
    const auto switches = nodes_named(topology, "sw00-");
    const auto second_row = nodes_named(topology, "sw01-");
    if (second_row.empty()) return {};
    const Guid origin = topology[switches[0]].guid;
    const std::string layout =
        fmt::format("torus {} {} 1\nxp_link {} {}\nyp_link {} {}\n", topology.switches().size() / switches.size(),
                    switches.size(), origin, topology[second_row[0]].guid, origin, topology[switches.at(1)].guid);
    return {"--torus_config", folder.write("torus", layout)};
}

bool uses_lanes(std::string_view engine) { return engine == "lash" || engine == "dfsssp" || engine == "torus-2QoS"; }

Words engine_flags(const std::string& engine, const Topology& topology, const test::ScratchFolder& folder) {
    Words flags{"-R", engine};
    if (uses_lanes(engine)) flags.emplace_back("-Q");
    if (engine == "ftree" || engine == "updn") return flags + root_flags(topology, folder);
    return engine == "torus-2QoS" ? flags + torus_flags(topology, folder) : flags;
}

std::string engine_text(double seconds, Bandwidth bandwidth, bool loops) {
    return fmt::format("{}; {:.3f}, {:.3f}{}", seconds_text(seconds), bandwidth.shift, bandwidth.random,
                       loops ? "; credit loop" : "");
}

std::string try_our_engine(const Topology& topology, const std::string& name) {
    const test::ScratchFolder folder;
    const auto loaded = load_routing_options(engine_flags(name, topology, folder), read_if_present);
    if (!loaded) throw std::runtime_error(loaded.error().front().cause);
    const Engine* engine = find_engine(name);
    if (engine == nullptr) throw std::runtime_error("there is no such engine");
    const std::int64_t began = nanoseconds_now();
    const auto routes = engine->route(topology, loaded->config.routing);
    const double seconds = static_cast<double>(nanoseconds_now() - began) / 1e9;
    if (!routes) return "Declines";
    const Verdict verdict = verify_host_routes(topology, *routes);
    if (verdict.lost_host_pairs > 0)
        throw std::runtime_error(fmt::format("{} host pairs have no route", verdict.lost_host_pairs));
    return engine_text(seconds, measure_bandwidth(topology, routes->tables), !verdict.credit_loop.empty());
}

std::string try_their_engine(const std::string& program, const Topology& topology, const std::string& name,
                             const Timing& timing) {
    if (name == "auto") return "–";
    Rig rig(topology, timing);
    const std::string log = rig.run_once(Words{program, "-o", "-n", "64"} + engine_flags(name, topology, rig.folder()));
    // It falls back to minhop.
    if (log.find(": " + name + " tables configured") == std::string::npos) return "Declines";
    const auto figures = rig.client("judge");
    return engine_text(static_cast<double>(rig.counts().longest_pause) / 1e9, {figures.at(1), figures.at(2)},
                       figures[0] != 0 && !uses_lanes(name));
}

}  // namespace

Words step_names() {
    Words names;
    for (const Step& step : all_steps()) names.push_back(step.name);
    return names;
}

Words rows_of(const Words& steps) {
    Words rows;
    for (const Step& step : chosen_steps(steps)) rows = rows + step.rows;
    return rows;
}

Figures run_trial(const Contender& contender, const Topology& topology, const Words& steps, const Timing& timing) {
    Figures figures;
    for (const std::string& title : rows_of(steps)) figures[title] = {"Not run"};
    std::optional<Trial> trial;
    for (const Step& step : chosen_steps(steps)) {
        Trial::Row found;
        try {
            if (!trial) trial.emplace(contender, topology, timing);
            found = (*trial.*step.run)();
        } catch (const std::exception& error) {
            found = {{failure_text(error)}};
        }
        for (std::size_t at = 0; at < found.size(); ++at) {
            fmt::print(stderr, "  {}: {}: {}\n", contender.name, step.rows.at(at), found[at].text);
            figures[step.rows[at]] = found[at];
        }
        if (found[0].text.starts_with(failed_mark)) break;
    }
    return figures;
}

std::string try_engine(const Contender& contender, const Topology& topology, const std::string& engine,
                       const Timing& timing) {
    try {
        return contender.is_weft ? try_our_engine(topology, engine)
                                 : try_their_engine(contender.program, topology, engine, timing);
    } catch (const std::exception& error) {
        return failure_text(error);
    }
}

std::string failure_text(const std::exception& error) {
    return fmt::format("{}: {}", failed_mark, printable(error.what()));
}

std::string seconds_text(double seconds) {
    if (seconds < 0.1) return fmt::format("{:.{}f} ms", seconds * 1000, seconds < 0.01 ? 1 : 0);
    return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 1);
}

std::string count_text(double count) { return std::string(trimmed(counted(std::llround(count), " ", " "))); }

}  // namespace weft::bench
