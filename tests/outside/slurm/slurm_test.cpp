// The prolog and the epilog, run by Debian's slurmctld for a manager on the simulator. Slurm's daemons are the test's
// own, with a scratch folder and ports on loopback.
#include <gmock/gmock.h>
#include <pwd.h>

#include "support/free_port.hpp"
#include "support/outside.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Hooks : public testing::Test {
protected:
    // The hooks are laid out as they are installed. Slurm runs each through a wrapper that names the test's settings,
    // and `logger` is a stand-in, so that nothing reaches this machine's own manager or log.
    Hooks() {
        for (const char* folder : {"bin", "lib/weft/slurm", "state"})
            std::filesystem::create_directories(root / folder);
        std::filesystem::create_symlink(program("weft"), root / "bin/weft");
        write_script("bin/logger", fmt::format("echo \"$*\" >>{}/syslog", root.string()));
        settings("WEFT_WAIT=20");
        for (const std::string name : {"prolog", "epilog", "sync"}) {
            std::filesystem::copy_file(source_folder() / "packaging/slurm/hook", root / "lib/weft/slurm" / name);
            write_script(
                name, fmt::format("WEFT_SLURM_SETTINGS={0}/settings exec {0}/lib/weft/slurm/{1}", root.string(), name));
        }
        weftd = fabric.start_weftd("", {}, {{"OSM_CACHE_DIR", root / "cache"}});
    }
    void SetUp() override {
        ASSERT_TRUE(weftd->wait_for("SUBNET UP")) << weftd->output();
        ASSERT_TRUE(eventually([this] { return std::filesystem::exists(root / "cache/weft.sock"); }));
    }

    void write_script(const std::string& name, const std::string& line) const {
        std::filesystem::permissions(fabric.folder().write(name, "#!/bin/bash\n" + line + "\n"),
                                     std::filesystem::perms::owner_all);
    }
    void settings(std::string_view more) const {
        fabric.folder().write("settings", fmt::format("WEFT_SOCKET={}/cache/weft.sock\n{}\n", root.string(), more));
    }
    std::unique_ptr<Process> launch(const Words& command) {
        return std::make_unique<Process>(
            command, root / fmt::format("tool{}", ++launched),
            Variables{{"SLURM_CONF", root / "slurm.conf"}, {"WEFT_SOCKET", root / "cache/weft.sock"}});
    }
    std::string run(const Words& command, int status = 0) {
        const auto process = launch(command);
        EXPECT_EQ(process->wait(), status) << command.at(0) << ": " << process->output();
        return process->output();
    }
    std::string weft(Words command, int status = 0) {
        command.insert(command.begin(), program("weft"));
        return run(command, status);
    }
    void hook(const char* name, const std::string& id, const std::string& hosts) {
        run({"env", "-i", "SLURM_JOB_ID=" + id, "SLURM_JOB_NODELIST=" + hosts, root / name});
    }
    void await_jobs(const testing::Matcher<std::string>& wanted) {
        std::string listed;
        eventually([&] { return wanted.Matches(listed = weft({"jobs"})); }, HasFailure() ? 1s : 30s);
        EXPECT_THAT(listed, wanted) << contents_of(root / "syslog");
    }

    void start_slurm() {
        const std::string settings =
            fmt::format(R"(ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={2}
SlurmUser={1}
SlurmdUser={1}
AuthType=auth/none
CredType=cred/none
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool-%n
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/%n.pid
ProctrackType=proctrack/pgid
MailProg=/bin/true
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
AuthInfo=cred_expire=5
PrologSlurmctld={0}/prolog
EpilogSlurmctld={0}/epilog
NodeName=node[00002,00005] NodeHostname=localhost NodeAddr=127.0.0.1 Port={3},{4}
PartitionName=all Nodes=ALL Default=YES OverSubscribe=FORCE
)",
                        root.string(), ::getpwuid(::geteuid())->pw_name, free_port(), free_port(), free_port());
        fabric.folder().write("slurm.conf", settings);
        slurm.push_back(launch({"slurmctld", "-D"}));
        ASSERT_TRUE(slurm[0]->wait_for("Running as primary controller")) << slurm[0]->output();
        for (const char* node : {"node00002", "node00005"}) slurm.push_back(launch({"slurmd", "-D", "-N", node}));
        ASSERT_TRUE(eventually([this] { return run({"sinfo", "--noheader", "--format", "%D %t"}) == "2 idle\n"; }));
    }
    // A job's processes would outlive slurmd, and slurmctld's helper would outlive a kill.
    void TearDown() override {
        if (slurm.empty()) return;
        run({"scancel", "--partition", "all"});
        EXPECT_TRUE(eventually([this] { return run({"squeue", "--noheader"}).empty(); }));
        for (const auto& daemon : slurm) daemon->signal(SIGTERM);
        for (const auto& daemon : slurm) daemon->wait();
    }

    OutsideFabric fabric{generated("fattree2 4 2 2")};
    const std::filesystem::path root = fabric.folder().path();
    std::unique_ptr<Process> weftd;
    std::vector<std::unique_ptr<Process>> slurm;
    unsigned launched = 0;
};

TEST_F(Hooks, FollowSlurmsJobsThroughArraysRequeuesAndAnOutage) {
    ASSERT_NO_FATAL_FAILURE(start_slurm());
    run({"sbatch", "--nodes", "1", "--wrap", "sleep 60"});
    run({"sbatch", "--nodes", "2", "--array", "1-2", "--wrap", "sleep 60"});
    // The two tasks share their hosts, and so those hosts' cables.
    await_jobs(AllOf(ContainsRegex("\n2 .* 50% +2 +node\\[00002,00005\\]"), HasSubstr("\n3 "), Not(HasSubstr("\n1 "))));
    run({"scontrol", "requeue", "3"});
    await_jobs(AllOf(HasSubstr("\n2 "), Not(HasSubstr("\n3 "))));

    // While Weft is away, one job ends, and another runs all the same.
    settings(fmt::format("WEFT_SOCKET={}/none", root.string()));
    run({"scancel", "2_2"});
    run({"sbatch", "--nodes", "2", "--wrap", fmt::format("touch {}/ran; sleep 60", root.string())});
    EXPECT_TRUE(eventually([this] {
        return std::filesystem::exists(root / "ran") && occurrences(contents_of(root / "syslog"), "E8304") >= 2;
    }));
    settings("WEFT_WAIT=20");
    weft({"job", "start", "by-hand", "node[00000-00001]"});
    weft({"job", "start", "4", "node[00000-00001]"});  // as if it had run elsewhere before
    run({"scontrol", "update", "JobId=3", "StartTime=now"});
    await_jobs(HasSubstr("\n3 "));
    // It leaves a job alone whose prolog or epilog ran in the last few seconds.
    EXPECT_TRUE(eventually(
        [this] {
            run({root / "sync"});
            const std::string listed = weft({"jobs"});
            return listed.find("\n2 ") == std::string::npos;
        },
        30s));
    await_jobs(
        AllOf(Not(HasSubstr("\n2 ")), HasSubstr("\n3 "), ContainsRegex("\n4 [^\n]*00005"), HasSubstr("\nby-hand ")));
}

TEST_F(Hooks, GiveUpOnAManagerThatHangsAndLeaveNoJobBehind) {
    settings("WEFT_WAIT=1\nWEFT_JOB_PREFIX=east.");
    weftd->signal(SIGSTOP);
    hook("prolog", "7", "node[00001-00002]");
    hook("epilog", "7", "node[00001-00002]");
    weftd->signal(SIGCONT);
    EXPECT_THAT(contents_of(root / "syslog"), HasSubstr("start of job 7: no answer within 1 s."));

    settings("WEFT_WAIT=20\nWEFT_JOB_PREFIX=east.");
    hook("prolog", "8", "node00003,gone");
    await_jobs(AllOf(HasSubstr("\neast.8 "), Not(HasSubstr("east.7"))));
    EXPECT_THAT(contents_of(root / "syslog"), HasSubstr("gone"));

    std::filesystem::create_symlink(root / "lib/weft/slurm/prolog", root / "50-weft");
    run({"env", "-i", "WEFT_SLURM_SETTINGS=" + (root / "settings").string(), "SLURM_SCRIPT_CONTEXT=epilog_slurmctld",
         "SLURM_JOB_ID=8", root / "50-weft"});
    await_jobs(HasSubstr("No job is running"));

    weft({"job", "end", "9", "--issued", "60000"});
    EXPECT_THAT(weft({"job", "start", "9", "node[00001-00002]", "--issued", "50000"}), HasSubstr("nothing was done"));
    fabric.folder().write("settings", "exit 3");
    hook("prolog", "10", "node[00001-00002]");
    EXPECT_THAT(weft({"job", "show", "9"}, 2), HasSubstr("E8506"));
}

TEST_F(Hooks, TheCommandsShowAJobAndItsCables) {
    EXPECT_THAT(weft({"job", "start", "a/b", "node00004", "node[00001-00002]", "--time-limit", "3d"}),
                HasSubstr("its ring gets 100% of the link rate"));
    EXPECT_THAT(weft({"jobs"}), ContainsRegex("a/b .* 3 days +100% +3 +node00004,node\\[00001-00002\\]"));
    EXPECT_THAT(
        weft({"job", "show", "a/b"}),
        AllOf(HasSubstr("The counters are off"), ContainsRegex("leaf0002:1 +node00004[^ ]*( HCA-1:1)? +up +1 of 1")));
    EXPECT_THAT(weft({"routes", "leaf0002:1"}),
                HasSubstr("a/b: 2 pairs of its hosts; its ring from node00002 to node00004"));
    EXPECT_THAT(weft({"plan", "--job", "node[00003,00006]"}), HasSubstr("1 running job"));
    EXPECT_THAT(weft({"job", "end", "a/b"}), HasSubstr("has ended"));
}

}  // namespace
}  // namespace weft::test
