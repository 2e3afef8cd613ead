// Weft and a tuned OpenSM side by side on ibsim. scripts/bench builds and runs it.
#include <sys/sysinfo.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "client.hpp"
#include "plot.hpp"
#include "support/fabrics.hpp"
#include "trial.hpp"

namespace weft::bench {
namespace {

struct Setting {
    std::string flag, value, help;
};

class Settings {
public:
    explicit Settings(const Words& arguments) {
        for (std::size_t at = 0; at < arguments.size(); at += 2) {
            const auto setting = std::ranges::find(settings_, arguments[at], &Setting::flag);
            if (setting == settings_.end() || at + 1 == arguments.size()) throw std::invalid_argument(usage());
            setting->value = arguments[at + 1];
        }
    }

    [[nodiscard]] const std::string& text(std::string_view flag) const {
        return std::ranges::find(settings_, flag, &Setting::flag)->value;
    }

    [[nodiscard]] Words list(std::string_view flag, const Words& allowed = {}) const {
        Words items;
        for (const std::string_view item : words(text(flag), ",")) {
            items.emplace_back(trimmed(item));
            if (!allowed.empty() && std::ranges::count(allowed, items.back()) == 0)
                throw std::invalid_argument(fmt::format("{} takes only {}.", flag, fmt::join(allowed, ", ")));
        }
        return items;
    }

    [[nodiscard]] Duration time(std::string_view flag) const {
        const double seconds = std::strtod(text(flag).c_str(), nullptr);
        if (!(seconds > 0 && seconds < 1e6)) throw std::invalid_argument(fmt::format("{} takes seconds.", flag));
        return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
    }

private:
    [[nodiscard]] std::string usage() const {
        std::string all =
            "Usage: scripts/bench [FLAG VALUE]...\nLists have commas, and an empty one skips its part. "
            "Fabrics are recipes of weft generate.\n";
        for (const auto& [flag, value, help] : settings_)
            all += fmt::format("\n  {:<18}{}\n{:20}{}", flag, help, "", value);
        return all;
    }

    std::vector<Setting> settings_{
        {"--fabrics", "fattree3 36", "Fat trees that get a table of all steps"},
        {"--steps", fmt::to_string(fmt::join(step_names(), ",")), "Which steps; they always run in this order"},
        {"--growth", "fattree2 36 18 18,fattree3 18,fattree3 24,fattree3 30", "More fat trees, for the plot"},
        {"--plot", "docs/growth.svg", "Where the plot goes"},
        {"--engine-fabrics", "fattree3 12 --fail-links 2,torus 8x8 6", "Fabrics on which engines are compared"},
        {"--engines", "auto,ftree,updn,dnup,minhop,dor,sssp,dfsssp,lash,nue,torus-2QoS", "Which engines"},
        {"--managers", "weft,opensm", "Which managers"},
        {"--pairs", "weft", "Which of them take the step pair; OpenSM's standby needs a minute to take over"},
        {"--weftd", std::filesystem::read_symlink("/proc/self/exe").replace_filename("weftd"), "Weft's program"},
        {"--opensm", "opensm", "OpenSM's program"},
        {"--limit", "150", "Seconds for a step, after which the manager is killed"},
        {"--engine-limit", "20", "The same for one of OpenSM's engines"},
        {"--quiet", "1.5", "Seconds of silence after which a manager counts as done"},
        {"--load", "2", "Seconds of path queries, and of SMPs for the wire's rate"},
        {"--idle", "10", "Seconds for which an idle manager is watched; both sweep every 10"}};
};

std::string first_line_of(const Words& command, std::string_view with) {
    const test::ScratchFolder folder;
    test::Process process(command, folder.path());
    process.wait();
    const std::string output = process.output();
    for (const Line& line : lines(output))
        if (line.text.find(with) != std::string_view::npos) return std::string(line.text);
    throw std::runtime_error("Cannot run " + command[0] + ".");
}

std::string hardware() {
    struct sysinfo memory{};
    ::sysinfo(&memory);
    const std::string model = first_line_of({"env", "LC_ALL=C", "lscpu"}, "Model name:");
    return fmt::format("{} ({}) and {:.0f} GiB", counted(std::thread::hardware_concurrency(), "core"),
                       trimmed(std::string_view(model).substr(model.find(':') + 1)),
                       static_cast<double>(memory.totalram) * memory.mem_unit / (1 << 30));
}

class Comparison {
public:
    explicit Comparison(const Settings& settings)
        : settings_(settings),
          steps_(settings.list("--steps", step_names())),
          timing_{settings.time("--limit"), settings.time("--quiet"), settings.time("--load"), settings.time("--idle")},
          engine_limit_(settings.time("--engine-limit")) {
        const Words names{"weft", "opensm"}, pairs = settings.list("--pairs", names);
        for (const std::string& name : settings.list("--managers", names)) {
            contenders_.push_back(
                name == "weft" ? Contender{"Weft", absolute(std::filesystem::path(settings.text("--weftd"))), true}
                               : Contender{"OpenSM", settings.text("--opensm")});
            contenders_.back().runs_as_pair = std::ranges::count(pairs, name) > 0;
        }
        std::ranges::sort(contenders_, std::greater{}, &Contender::is_weft);
        if (contenders_.empty()) throw std::invalid_argument("--managers names none.");
        // A mistake in a recipe should not show only after ten minutes.
        for (const char* flag : {"--fabrics", "--growth", "--engine-fabrics"})
            for (const std::string& recipe : settings.list(flag)) test::generated(recipe);
    }

    // Returns whether every step worked. An engine that fails is a finding, and no fault of the run.
    bool run() {
        print_method();
        for (const std::string& recipe : settings_.list("--fabrics")) print_steps(recipe);
        if (!settings_.list("--growth").empty()) print_growth();
        for (const std::string& recipe : settings_.list("--engine-fabrics")) print_engines(recipe);
        return all_worked_;
    }

private:
    static std::size_t hosts_in(const Topology& topology) {
        return topology.end_ports().size() - topology.switches().size();
    }

    static void print_row(const Words& cells) { fmt::print("| {} |\n", fmt::join(cells, " | ")); }

    static void print_head(const Words& cells) {
        fmt::print("\n");
        print_row(cells);
        print_row(Words(cells.size(), "---"));
    }

    [[nodiscard]] Words heading(const std::string& first) const {
        Words cells{first};
        for (const Contender& contender : contenders_) cells.push_back(contender.name);
        return cells;
    }

    void print_method() const {
        Words versions;
        for (const Contender& contender : contenders_)
            versions.push_back(
                first_line_of({contender.program, "--version"}, contender.is_weft ? "weftd " : "OpenSM "));
        fmt::print(R"(Measured by `scripts/bench` on {}: {}.

Each manager ran alone on a private ibsim. Weft had no settings, and OpenSM was tuned: `-R ftree -a ROOTS -A -n 64`, with
the spines as roots. Sweeps were off (`-s 0`), but for the restart, the idle time and the joins. Packets were counted at
`umad_send`, and a time runs from the event to the manager's last Set before {} s of quiet. It counts only if the tables,
read back from the switches, then join all hosts. The wire's rate is that of a client which keeps 32 SMPs in flight, as
the path queries do. Where the master changes, the last host asks for a path every 5 ms; Weft's two managers are peers on
loopback. Each figure is from one run.
)",
                   hardware(), fmt::join(versions, " and "), settings_.text("--quiet"));
    }

    // Returns the number of hosts.
    std::size_t measure(const std::string& recipe, const Words& steps) {
        const Topology topology = test::value_of(generate_fabric(recipe));
        fmt::print(stderr, "{}\n", recipe);
        std::vector<Figures> all;
        for (const Contender& contender : contenders_) {
            all.push_back(run_trial(contender, topology, steps, timing_));
            for (const auto& [title, figure] : all.back()) all_worked_ &= !figure.text.starts_with(failed_mark);
        }
        results_.insert_or_assign(hosts_in(topology), std::move(all));
        return hosts_in(topology);
    }

    void print_steps(const std::string& recipe) {
        const std::size_t hosts = measure(recipe, steps_);
        const std::vector<Figures>& all = results_[hosts];
        Words head = heading(fmt::format("{} (`{}`)", counted(hosts, "host"), recipe));
        if (all.size() > 1) head.emplace_back("Ratio");
        print_head(head);
        for (const std::string& title : rows_of(steps_)) {
            Words cells{title};
            for (const Figures& figures : all) cells.push_back(figures.at(title).text);
            if (all.size() > 1) cells.push_back(ratio(title, all[0].at(title), all[1].at(title)));
            print_row(cells);
        }
    }

    // How many times better Weft is.
    static std::string ratio(std::string_view title, const Figure& ours, const Figure& theirs) {
        if (ours.value.value_or(0) <= 0 || theirs.value.value_or(0) <= 0 || title.starts_with("The wire")) return "";
        const double times = title == row::paths ? *ours.value / *theirs.value : *theirs.value / *ours.value;
        return times < 20 ? fmt::format("{:.1f}", times) : count_text(times);
    }

    [[nodiscard]] Curve curve(std::size_t contender, const std::string& title) const {
        Curve line{contenders_[contender].name, contenders_[contender].is_weft ? "#0b6bcb" : "#d9600f"};
        for (const auto& [hosts, all] : results_)
            if (const auto found = all[contender].find(title); found != all[contender].end() && found->second.value > 0)
                line.points.emplace_back(hosts, *found->second.value);
        return line;
    }

    void print_growth() {
        for (const std::string& recipe : settings_.list("--growth")) measure(recipe, {"cable"});
        Words head{"Hosts"};
        std::vector<Panel> panels;
        const Words titles{row::bring_up, row::cable, row::memory};
        for (const std::string& title : titles) {
            panels.push_back({title + (title == row::memory ? ", MB" : ", seconds")});
            for (std::size_t at = 0; at < contenders_.size(); ++at) {
                head.push_back(at == 0 ? title + ": " + contenders_[at].name : contenders_[at].name);
                panels.back().curves.push_back(curve(at, title));
            }
        }
        panels[0].curves.push_back({"The wire", "#777", curve(0, row::floor).points});

        print_head(head);
        for (auto& [hosts, all] : results_) {
            Words cells{count_text(static_cast<double>(hosts))};
            for (const std::string& title : titles)
                for (Figures& figures : all) cells.push_back(figures[title].text);
            print_row(cells);
        }
        const std::filesystem::path file = settings_.text("--plot");
        test::value_of(replace_file(file, plot(panels)));
        fmt::print("\n![Growth with the number of hosts]({})\n", file.filename().string());
    }

    void print_engines(const std::string& recipe) {
        if (!std::exchange(engines_explained_, true))
            fmt::print(R"(
Each engine's cell holds its computing time, then its shift and random bandwidth as `weft route` defines them. Weft's
engines are timed in one process; OpenSM's time is the longest pause between its SMPs during a bring-up. `ftree` and
`updn` are given the spines as roots. `dfsssp`, `lash` and `torus-2QoS` get `-Q`, and OpenSM's lanes are taken on trust.
A credit loop is one between hosts; `weftd` would pass over such a result.
)");
        const Topology topology = test::generated(recipe);
        Timing timing = timing_;
        timing.limit = engine_limit_;
        print_head(heading(fmt::format("`{}`, {}", recipe, counted(hosts_in(topology), "host"))));
        for (const std::string& engine : settings_.list("--engines")) {
            if (engine == "torus-2QoS" && !recipe.starts_with("torus")) continue;
            Words cells{"`" + engine + "`"};
            for (const Contender& contender : contenders_)
                cells.push_back(try_engine(contender, topology, engine, timing));
            print_row(cells);
        }
    }

    const Settings& settings_;
    Words steps_;
    Timing timing_;
    Duration engine_limit_;
    std::vector<Contender> contenders_;                    // Weft first
    std::map<std::size_t, std::vector<Figures>> results_;  // by hosts, then by contender
    bool all_worked_ = true;
    bool engines_explained_ = false;
};

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) {
    using namespace weft::bench;
    const Words arguments(argv + 1, argv + argc);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    try {
        if (arguments.size() == 5 && arguments[0] == "client") {
            const auto figures = run_client(arguments[1], arguments[2], arguments[3], std::stod(arguments[4]));
            fmt::print("{}\n", fmt::join(figures, " "));
            return 0;
        }
        const Settings settings(arguments);
        return Comparison(settings).run() ? 0 : 1;
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
        return 2;
    }
}
