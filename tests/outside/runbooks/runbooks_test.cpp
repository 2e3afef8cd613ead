// Follows each runbook of docs/runbooks.md to its end, against real programs on a served fabric.
#include "outside/runbooks/site.hpp"

namespace weft {
namespace {

using test::exits;
using test::Words;
using testing::AllOf;
using testing::HasSubstr;
using testing::Key;
using testing::Not;

std::string drain_of(std::string_view hosts, std::string_view reason = "maintenance>") {
    return fmt::format("scontrol <update> <nodename={}> <state=drain> <reason={}", hosts, reason);
}
std::string resume_of(std::string_view hosts) {
    return fmt::format("scontrol <update> <nodename={}> <state=resume>", hosts);
}
std::string errors_on(std::string_view port, unsigned count = 5000) {
    return fmt::format("PerformanceSet {} PortCounters.SymbolErrorCounter={}", port, count);
}
test::Told leaves_slurm_alone(int status, const Words& parts = {}) {
    return AllOf(exits(status, parts), Not(HasSubstr("scontrol <")));
}
test::Told all_well() { return AllOf(exits(0, {"all well"}), Not(HasSubstr("W7"))); }

TEST(RunbookPage, HasNoRunbookOrCommandThatTheTestsWouldMiss) {
    const auto page = test::read_runbooks();
    EXPECT_THAT(page, testing::UnorderedElementsAre(Key(""), Key("Accept a new pod"), Key("Replace a cable"),
                                                    Key("Replace a switch"), Key("Upgrade firmware"),
                                                    Key("Hook up Slurm's health check"),
                                                    Key("Find out what happened last night")));
    for (const auto& [title, runbook] : page) EXPECT_THAT(runbook.prose, Not(HasSubstr("`weft "))) << title;
}

using Runbooks = test::Site;

TEST_F(Runbooks, AcceptANewPod) {
    open("Accept a new pod", 1);
    fabric.folder().write("site.net", write_fabric(fabric.topology()));
    ASSERT_THAT(run("weft cabling export site.net > site.csv"), exits(0));
    physically({"Unlink leaf03", "Unlink leaf04"});
    bring_up();
    EXPECT_THAT(run(upcoming()), exits(1, {"leaf03 is missing", "gpu[05-08]"}));

    physically({R"(Link leaf03[1] "gpu06 mlx5_0"[1])", R"(Link leaf03[2] "gpu05 mlx5_0"[1])", errors_on("leaf04[7]"),
                "ReLink leaf03", "ReLink leaf04"});
    await(upcoming(), exits(1, {"Swap the cables in ports 1 and 2 of leaf03", "1 difference"}));
    physically({R"(Link leaf03[1] "gpu05 mlx5_0"[1])", R"(Link leaf03[2] "gpu06 mlx5_0"[1])"});
    repeat_step("cabling check", exits(0, {"26 cables"}));
    EXPECT_THAT(run("weft status"), exits(1, {"W7530"}));
    step("cp", exits(0));
    step("reload", exits(0));
    step("--dry-run", exits(0, {"Nothing was written"}));
    step("reroute", exits(0));
    step("counters clear", exits(0, {"Cleared", "gpu05"}));
    step("counters clear", exits(0, {"leaf03 port 7", "leaf04 port 8"}));
    step("counters sweep", exits(0));
    step("status", all_well());
    step("export slurm", exits(0));
    EXPECT_THAT(test::contents_of(root / "etc/slurm/topology.conf"),
                HasSubstr("SwitchName=leaf03 Nodes=gpu05,gpu06,gpu07,gpu08"));
    step("scontrol", exits(0, {"scontrol <reconfigure>"}));
    repeat_step("host", exits(0, {"gpu08: OK, 2 of 2 rails", resume_of("gpu[05-08]")}));
}

TEST_F(Runbooks, ReplaceACable) {
    open("Replace a cable");
    bring_up();
    physically({errors_on("leaf03[7]")});
    await("weft counters sweep && weft errors", exits(1));
    step("status", exits(1, {"W7509", "leaf03 port 7"}));
    step("plan", exits(0));
    step("drain", exits(0, {"leaf03"}));
    physically({"Unlink leaf03[7]"});
    await(upcoming(), exits(1, {"missing", "leaf03 port 7"}));
    physically({"ReLink leaf03[7]"});
    repeat_step("cabling check", exits(0, {"26 cables"}));
    step("counters clear", exits(0, {"leaf03 port 7", "spine01 port 3"}));
    step("undrain", exits(0));
    step("status", all_well());

    physically({errors_on("leaf03[1]")});
    await("weft counters sweep && weft host gpu05", exits(1, {"W7509"}));
    step("maintenance start", exits(0, {"gpu05"}));
    step("scontrol", exits(0, {drain_of("gpu05")}));
    step("squeue", exits(0, {"squeue <--nodelist> <gpu05>"}));
    physically({"Unlink leaf03[1]"});
    await("weft host gpu05", exits(1, {"1 of 2 rails"}));
    physically({"ReLink leaf03[1]"});
    await("weft host gpu05", HasSubstr("2 of 2 rails"));
    step("counters clear", exits(0, {"gpu05 mlx5_0"}));
    step("maintenance end", exits(0));
    repeat_step("host", exits(0, {"gpu05: OK", resume_of("gpu05")}));
    EXPECT_THAT(run("weft status"), all_well());
}

TEST_F(Runbooks, ReplaceASwitch) {
    open("Replace a switch");
    bring_up();
    step("maintenance start", exits(0));
    step("scontrol", exits(0, {drain_of("gpu[05-08]")}));
    step("squeue", exits(0, {"squeue <--nodelist> <gpu[05-08]>"}));
    physically({"Unlink leaf03"});
    await("weft host gpu05", exits(1, {"1 of 2 rails"}));
    step("status", exits(0, {"leaf03", "RMA 4712"}));
    EXPECT_THAT(run(upcoming()), exits(1, {"leaf03 is missing"}));

    physically({"Guid leaf03 0x0002c90300ff0000", "Reboot leaf03", "ReLink leaf03"});
    repeat_step("cabling check", exits(0, {"26 cables"}));
    await("weft host 'gpu[05-08]'", exits(0));
    step("maintenance end", exits(0, {"has ended on leaf03"}));
    repeat_step("host", exits(0, {"gpu08: OK", resume_of("gpu[05-08]")}));
    step("status", all_well());
    EXPECT_THAT(run("weft node leaf03"), exits(0, {"0x0002c90300ff0000"}));
}

TEST_F(Runbooks, UpgradeFirmware) {
    open("Upgrade firmware");
    bring_up();
    step("export", exits(0));
    step("maintenance start", exits(0, {"spine01"}));
    step("lid=", exits(0));
    const std::string spine = fabric.console("Dump spine01");
    const std::string flint =
        fmt::format("flint <-d> <lid-{}> ", words(std::string_view(spine).substr(spine.find(" lid "))).at(1));
    step("burn", exits(0, {flint + "<-i> <switch.bin> <burn>"}));
    step("swreset", exits(0, {flint + "<swreset>"}));
    step("query", exits(0, {flint + "<query>"}));
    physically({"Unlink spine01", "Reboot spine01"});
    await(upcoming(), exits(1, {"spine01 is missing"}));
    EXPECT_THAT(run("weft status && weft host 'gpu[01-08]'"), exits(0));
    physically({"ReLink spine01"});
    repeat_step("diff", exits(0));
    step("maintenance end", exits(0, {"has ended on spine01"}));
    step("status", all_well());

    step("maintenance start", exits(0));
    step("scontrol", exits(0, {drain_of("gpu[05-08]")}));
    step("squeue", exits(0, {"squeue <--nodelist> <gpu[05-08]>"}));
    step("pdsh", exits(0, {"pdsh <-w> <gpu[05-08]> <mlxfwmanager"}));
    const auto on_each_rail = [this](std::string_view command) {
        for (unsigned rail = 0; rail < 8; ++rail)
            physically({fmt::format("{} \"gpu{:02} mlx5_{}\"", command, 5 + rail / 2, rail % 2)});
    };
    on_each_rail("Unlink");
    on_each_rail("Reboot");
    await("weft host gpu08", exits(1, {"0 of 2 rails"}));
    EXPECT_THAT(run("weft status"), exits(0));
    EXPECT_THAT(run(upcoming()), exits(1, {"gpu08"}));
    on_each_rail("ReLink");
    repeat_step("diff", exits(0));
    step("maintenance end", exits(0));
    repeat_step("host", exits(0, {"gpu08: OK", resume_of("gpu[05-08]")}));
    EXPECT_THAT(run("weft status"), all_well());
}

TEST_F(Runbooks, HookUpSlurmsHealthCheck) {
    open("Hook up Slurm's health check");
    add_to("/etc/opensm/opensm.conf");
    ASSERT_THAT(run("umask 077 && openssl rand -hex 32 > token && openssl req -x509 -newkey ed25519 -nodes "
                    "-subj /CN=weft -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out etc/weft/cert.pem"),
                exits(0));
    const auto as_peer = [this](const Manager& manager) -> Words {
        return {"--listen",
                manager.address,
                "--token_file",
                root / "token",
                "--tls_key",
                root / "key.pem",
                "--tls_certificate",
                root / "etc/weft/cert.pem",
                "--peer",
                "https://" + sm1.address,
                "--peer",
                "https://" + sm2.address};
    };
    start(sm2, as_peer(sm2));
    bring_up(as_peer(sm1));
    EXPECT_THAT(run("weft config"), testing::ContainsRegex("api_open_reads +TRUE"));
    add_to("/etc/slurm/weft-health");
    step("host", exits(0, {"gpu01: OK", "gpu08: OK"}));
    add_to("/etc/slurm/slurm.conf");
    step("chmod", exits(0, {"pdsh <-a> <chmod> <+x>"}));
    step("scontrol", exits(0, {"scontrol <reconfigure>"}));
    EXPECT_THAT(run("chmod +x etc/slurm/weft-health && shellcheck etc/slurm/weft-health"), exits(0));

    // As slurmd runs it, on a node that is drained for that reason.
    const auto check = [this](std::string_view node, std::string_view reason = "none") {
        fabric.folder().write("reason", fmt::format("{}\n", reason));
        return fmt::format(
            "env -i PATH='{}' SLURMD_NODENAME={} $(sed -n s/^HealthCheckProgram=//p etc/slurm/slurm.conf)", path(),
            node);
    };
    await(check("gpu05"), leaves_slurm_alone(0, {"sinfo <"}));
    physically({"Unlink leaf03[1]"});
    await(check("gpu05"), exits(0, {drain_of("gpu05", "weft: gpu05: FAIL, 1 of 2 rails up")}));
    EXPECT_THAT(run(check("gpu05", "bad DIMM")), leaves_slurm_alone(0));
    EXPECT_THAT(run(check("gpu06")), leaves_slurm_alone(0));
    EXPECT_THAT(run(check("gpu99")), exits(0, {drain_of("gpu99", "weft: never seen")}));
    physically({"ReLink leaf03[1]"});
    await(check("gpu05", "weft: gpu05: FAIL"), exits(0, {resume_of("gpu05")}));
    EXPECT_THAT(run(check("gpu05", "maintenance")), leaves_slurm_alone(0));

    // The standby answers once it has taken over.
    physically({"Unlink leaf03[1]"});
    await(check("gpu05"), exits(0, {drain_of("gpu05", "weft: ")}));
    sm1.process.reset();
    EXPECT_THAT(run(check("gpu06")), leaves_slurm_alone(0));
    await(check("gpu05"), exits(0, {drain_of("gpu05", "weft: gpu05: FAIL, 1 of 2 rails up")}));

    // A master that has lost its own leaf sees no host, and that is not the hosts' fault.
    physically({"Unlink leaf02"});
    await(check("gpu05"), leaves_slurm_alone(0));
    EXPECT_THAT(run(check("gpu06")), leaves_slurm_alone(0));

    sm2.process->signal(SIGSTOP);
    EXPECT_THAT(run(check("gpu05")), leaves_slurm_alone(0));
    sm2.process.reset();
    EXPECT_THAT(run(check("gpu05")), leaves_slurm_alone(0, {"E8321"}));
    EXPECT_THAT(run(check("gpu05", "weft: gpu05: FAIL")), leaves_slurm_alone(0, {"E8321"}));

    // A wrong argument has the exit status of an unknown host.
    EXPECT_THAT(run("sed -i s/https:/htps:/ etc/slurm/weft-health && " + check("gpu05")),
                leaves_slurm_alone(0, {"E8305"}));
}

TEST_F(Runbooks, FindOutWhatHappenedLastNight) {
    open("Find out what happened last night");
    bring_up();
    physically({"Unlink leaf03"});
    await("weft status", exits(1, {"W7502"}));
    physically({"ReLink leaf03"});
    await("weft status", all_well());
    physically({"Unlink leaf02[8]"});
    await("weft status", exits(1, {"W7504"}));
    EXPECT_THAT(run("weft maintenance start gpu02 --reason 'new DIMM' --by alice"), exits(0));
    EXPECT_EQ(sm1.process->stop(), 0);
    start(sm1);
    ASSERT_TRUE(sm1.process->wait_for("SUBNET UP")) << sm1.process->output();
    await("weft counters sweep", exits(0));
    physically({errors_on("leaf04[7]", 50)});
    await("weft counters sweep && weft errors", HasSubstr("leaf04"));

    step("findings", exits(1, {"W7504", "leaf02 port 8", "Since"}));
    step("--node", AllOf(exits(0, {"W1300", "I1301", "leaf03"}), Not(HasSubstr("I1302"))));
    step("--severity", AllOf(exits(0, {"W1300"}), Not(HasSubstr("I1301"))));
    step("maintenance list", exits(0, {"gpu02", "alice", "new DIMM"}));
    step("errors", exits(0, {"leaf04", "50"}));
    step("bundle", exits(0, {"last-night.tar.gz"}));
    EXPECT_THAT(run("tar -xzOf last-night.tar.gz | grep -c W1300"), exits(0));
}

}  // namespace
}  // namespace weft
