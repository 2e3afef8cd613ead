// For tests labelled `outside`: a private simulator, and unmodified programs on its nodes.
#pragma once

#include <memory>

#include "base/text.hpp"
#include "support/fabrics.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {

enum class Simulator { weft, ibsim };

struct Finished {
    int status = -1;  // also if it was killed at the time limit
    std::string output;
};

// Nodes are named by their descriptions; an empty name is the first host. What it starts must not outlive it.
class OutsideFabric {
public:
    // `options` are for the simulator's command line.
    explicit OutsideFabric(Topology topology, Simulator simulator = Simulator::weft, const Words& options = {})
        : topology_(std::move(topology)), kind_(simulator) {
        const std::string file = folder_.write("fabric.net", write_fabric(topology_));
        Words command = kind_ == Simulator::weft ? Words{program("weft"), "sim", "serve", "--socket", socket()}
                                                 : Words{"ibsim", "-s"};
        command.insert(command.end(), options.begin(), options.end());
        command.push_back(file);
        simulator_ = std::make_unique<Process>(command, folder_.path() / "simulator", Variables{ibsim_socket()});
        if (!simulator_->wait_for(prompt))
            throw std::runtime_error("the simulator did not start: " + simulator_->output());
    }

    [[nodiscard]] const Topology& topology() const { return topology_; }
    [[nodiscard]] const ScratchFolder& folder() const { return folder_; }
    [[nodiscard]] std::string socket() const { return folder_.path() / "socket"; }

    // As both consoles name a node: fabric.console("Unlink " + fabric.quoted("leaf0") + "[3]").
    [[nodiscard]] std::string quoted(std::string_view node) const { return '"' + id_of(node) + '"'; }

    // Returns what the simulator printed, once it has carried the command out.
    std::string console(const std::string& command) {
        const std::string before = simulator_->output();
        simulator_->type(command + "\n");
        if (!simulator_->wait_for(prompt, occurrences(before, prompt) + 1))
            throw std::runtime_error("the simulator has stopped: " + simulator_->output());
        return simulator_->output().substr(before.size());
    }

    // What hardware would have refused so far. ibsim does not say.
    [[nodiscard]] Words refusals() const {
        Words found;
        const std::string output = simulator_->output();
        for (const Line& line : lines(output))
            if (const std::size_t at = line.text.find("refused: "); at != std::string_view::npos)
                found.emplace_back(line.text.substr(at));
        return found;
    }

    // Each program gets a new folder to run in, which is also its OSM_CACHE_DIR and OSM_TMP_DIR unless `variables`
    // differ.
    std::unique_ptr<Process> start(std::string_view node, const Words& command, Variables variables = {}) {
        const std::filesystem::path own = folder_.path() / fmt::format("program{}", ++started_);
        variables.insert({{"OSM_CACHE_DIR", own}, {"OSM_TMP_DIR", own}, {"SIM_HOST", id_of(node)}, ibsim_socket()});
        Words whole = kind_ == Simulator::weft
                          ? Words{program("weft"), "sim", "run", "--socket", socket(), "--at", id_of(node), "--"}
                          : Words{"ibsim-run"};
        whole.insert(whole.end(), command.begin(), command.end());
        return std::make_unique<Process>(whole, own, variables);
    }

    Finished run(std::string_view node, const Words& command, Duration limit = 30s) {
        const auto process = start(node, command);
        return {process->wait(limit).value_or(-1), process->output()};
    }

    // Each reads no file of this machine's, unless `options` name one; then wait_for("SUBNET UP").
    std::unique_ptr<Process> start_weftd(std::string_view node, const Words& options = {},
                                         const Variables& variables = {}) {
        return start_manager(program("weftd"), node, options, variables);
    }
    std::unique_ptr<Process> start_opensm(std::string_view node, Words options = {}, const Variables& variables = {}) {
        options.insert(options.end(), {"-d", "2"});  // flushes the log after each line
        return start_manager("opensm", node, options, variables);
    }

private:
    static constexpr std::string_view prompt = "sim> ";

    [[nodiscard]] Variables::value_type ibsim_socket() const { return {"IBSIM_SOCKNAME", folder_.path().filename()}; }

    [[nodiscard]] std::string id_of(std::string_view name) const {
        NodeId id = name.empty() ? NodeId{0} : node_named(topology_, name);
        while (name.empty() && topology_[id].is_switch()) id = NodeId{id.value() + 1};
        return fmt::format("{}-{:016x}", " HSR"[static_cast<std::size_t>(topology_[id].type)],
                           topology_[id].guid.value());
    }

    std::unique_ptr<Process> start_manager(const std::string& name, std::string_view node, const Words& options,
                                           const Variables& variables) {
        Words command{name, "-f", "log"};
        if (std::ranges::count(options, "-F") == 0)
            command.insert(command.end(), {"-F", folder_.write("empty.conf", "#")});
        command.insert(command.end(), options.begin(), options.end());
        return start(node, command, variables);
    }

    Topology topology_;
    Simulator kind_;
    ScratchFolder folder_;
    std::unique_ptr<Process> simulator_;
    unsigned started_ = 0;
};

}  // namespace weft::test
