// The site that the runbooks speak of: its fabric, its managers, and an operator's shell with the page beside it.
#pragma once

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "outside/runbooks/page.hpp"
#include "support/free_port.hpp"
#include "support/outside.hpp"

namespace weft::test {

using Told = testing::Matcher<std::string>;

// A command's exit status, and parts of what it printed or of the calls that it made to stand-ins.
inline Told exits(int status, const Words& parts = {}) {
    std::vector<Told> all{testing::EndsWith(fmt::format("[exit {}]\n", status))};
    for (const std::string& part : parts) all.emplace_back(testing::HasSubstr(part));
    return testing::AllOfArray(all);
}

// Each pod has two leaves, and four hosts with a rail on port 1 to 4 of each. Ports 7 and 8 lead to the spines.
// The managers sm1 and sm2 are on port 5 of leaf01 and leaf02.
inline Topology pods(unsigned count) {
    Topology topology;
    const LinkTraits link{.rate = parse_link_rate("4xHDR").value()};
    std::uint64_t guid = 0x0002c90300000000;
    const auto add = [&](NodeType type, std::string name, unsigned ports) {
        guid += 0x100;
        return topology.add_node(
            {.type = type, .guid = Guid{guid}, .system_guid = Guid{guid}, .description = std::move(name)}, ports);
    };
    const auto add_rail = [&](std::string name, PortRef to) {
        const PortRef rail{add(NodeType::adapter, std::move(name), 1), PortNum{1}};
        topology.add_end_port(rail, Guid{guid + 1});
        topology.connect(rail, to, link);
    };
    const std::array spines{add(NodeType::switch_node, "spine01", 8), add(NodeType::switch_node, "spine02", 8)};
    for (unsigned number = 1; number <= 2 * count; ++number) {
        const NodeId leaf = add(NodeType::switch_node, fmt::format("leaf{:02}", number), 8);
        const unsigned pod = (number - 1) / 2, rail = (number - 1) % 2;
        for (unsigned port = 1; port <= 4; ++port)
            add_rail(fmt::format("gpu{:02} mlx5_{}", 4 * pod + port, rail), {leaf, PortNum{port}});
        if (pod == 0) add_rail(fmt::format("sm{} mlx5_0", number), {leaf, PortNum{5}});
        for (unsigned spine = 0; spine < spines.size(); ++spine)
            topology.connect({leaf, PortNum{7 + spine}}, {spines[spine], PortNum{number}}, link);
    }
    return topology;
}

class Site : public testing::Test {
protected:
    struct Manager {
        std::string host, priority;
        std::string address = fmt::format("127.0.0.1:{}", free_port());
        std::unique_ptr<Process> process;
    };

    // Takes up a runbook, at a site whose plan has that many of the fabric's two pods.
    void open(const std::string& title, unsigned planned_pods = 2) {
        for (const char* name : {"bin", "etc/opensm", "etc/slurm", "etc/weft"})
            std::filesystem::create_directories(root / name);
        std::filesystem::create_symlink(program("weft"), root / "bin/weft");
        for (const char* name : {"scontrol", "squeue", "flint", "pdsh"}) stand_in(name);
        stand_in("sinfo",
                 fmt::format("case $* in *%N) echo 'gpu[01-08]' ;; *%E) cat {}/reason ;; esac", root.string()));
        shell_ = std::make_unique<Process>(
            Words{"bash", "-u", "-o", "pipefail"}, root,
            Variables{{"PATH", path()}, {"WEFT_SOCKET", root / "sm1/weft.sock"}, {"no_proxy", "*"}});
        fabric.folder().write("planned.net", write_fabric(pods(planned_pods)));
        ASSERT_THAT(run("weft cabling export planned.net > etc/opensm/cabling.csv"), exits(0));

        const auto page = read_runbooks();
        steps_ = page.at("").steps;
        steps_.insert(steps_.end(), page.at(title).steps.begin(), page.at(title).steps.end());
        add_to("/etc/opensm/opensm.conf");
    }

    void TearDown() override {
        for (const PageStep& left : steps_) ADD_FAILURE() << "Not run: " << left.text;
        EXPECT_THAT(fabric.refusals(), testing::IsEmpty());
    }

    void start(Manager& manager, Words options = {}) {
        options.insert(options.end(), {"-F", root / "etc/opensm/opensm.conf", "-p", manager.priority});
        manager.process = fabric.start_weftd(manager.host + " mlx5_0", options,
                                             {{"OSM_CACHE_DIR", root / manager.host}, {"no_proxy", "*"}});
    }

    // Errors are new only to a manager that has read the counters before.
    void bring_up(const Words& options = {}) {
        start(sm1, options);
        ASSERT_TRUE(sm1.process->wait_for("SUBNET UP")) << sm1.process->output();
        await("weft status", exits(0));
        await("weft counters sweep", exits(0));
    }

    // Work with the hands, as the simulator's console has it.
    void physically(const Words& commands) {
        for (const std::string& command : commands)
            EXPECT_THAT(fabric.console(command), testing::Not(testing::HasSubstr("E60"))) << command;
    }

    // What it printed, then the calls to stand-ins, each as "name <argument> ...", and then its exit status.
    std::string run(const std::string& command) {
        const std::string before = shell_->output();
        shell_->type(
            fmt::format(": >calls; {{ {}\n}} </dev/null; status=$?; cat calls; echo \"[exit $status]\"\n", command));
        EXPECT_TRUE(shell_->wait_for("[exit ", ++typed_, 60s)) << command;
        return shell_->output().substr(before.size());
    }
    void await(const std::string& command, const Told& told) {
        std::string answer;
        eventually([&] { return told.Matches(answer = run(command)); }, HasFailure() ? 1s : 30s);
        EXPECT_THAT(answer, told) << command;
    }

    // These take the page's next step. `about` is a part of it, which keeps the test and the page in step.
    void step(std::string_view about, const Told& told) {
        const std::string command = take_command(about);
        EXPECT_THAT(run(command), told) << command;
    }
    void repeat_step(std::string_view about, const Told& told) { await(take_command(about), told); }
    void add_to(const std::string& file) {
        const PageStep next = take();
        EXPECT_EQ(next.file, file) << next.text;
        std::ofstream(root.string() + file, std::ios::app) << next.text;
    }
    // The next step, left on the page, for when it is to fail first.
    [[nodiscard]] std::string upcoming() const { return steps_.empty() ? "false" : localised(steps_.front().text); }

    [[nodiscard]] std::string path() const { return fmt::format("{}/bin:{}", root.string(), std::getenv("PATH")); }

    OutsideFabric fabric{pods(2)};
    const std::filesystem::path root = fabric.folder().path();
    Manager sm1{"sm1", "5"}, sm2{"sm2", "1"};

private:
    void stand_in(const std::string& name, const std::string& answer = "") {
        const std::string script =
            fmt::format("#!/bin/sh\necho \"{}$(printf ' <%s>' \"$@\")\" >>{}/calls\n{}\n", name, root.string(), answer);
        std::filesystem::permissions(fabric.folder().write("bin/" + name, script), std::filesystem::perms::owner_all);
    }

    // No step may reach this machine's own files, or another host.
    [[nodiscard]] std::string localised(const std::string& text) const {
        return absl::StrReplaceAll(
            text, {{"/etc/", root.string() + "/etc/"}, {"sm1:9315", sm1.address}, {"sm2:9315", sm2.address}});
    }

    PageStep take() {
        if (steps_.empty()) throw std::runtime_error("the runbook has no further step");
        const PageStep next = steps_.front();
        steps_.pop_front();
        return {localised(next.text), next.file};
    }
    std::string take_command(std::string_view about) {
        const PageStep next = take();
        if (!next.file.empty() || next.text.find(about) == std::string::npos)
            throw std::runtime_error(fmt::format("the next step is not about \"{}\": {}", about, next.text));
        return next.text;
    }

    std::unique_ptr<Process> shell_;
    std::size_t typed_ = 0;
    std::deque<PageStep> steps_;
};

}  // namespace weft::test
