// The programs as an operator or an init script meets them.
#include <gmock/gmock.h>
#include <sys/un.h>

#include "outside/drop_in/site.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Finished run_alone(const Site& site, const Words& command) {
    Process process(command, site.folder().path() / "alone", {{"OSM_CACHE_DIR", site.folder().path()}});
    return {process.wait().value_or(-1), process.output()};
}

std::set<std::string> first_words(const std::string& text, std::string_view starting_with) {
    std::set<std::string> found;
    for (const Line& line : lines(text))
        if (!line.text.empty() && starting_with.find(line.text[0]) != std::string_view::npos)
            found.emplace(words(line.text, " ,")[0]);
    return found;
}

TEST(Options, EachManagerKnowsAllOfOpenSmsAndLoadsTheOthersFile) {
    const Site site;
    const std::string theirs = site.folder().path() / "theirs", ours = site.folder().path() / "ours",
                      empty = site.write("options", "#");
    run_alone(site, {"opensm", "-F", empty, "-c", theirs});
    EXPECT_EQ(run_alone(site, {program("weftd"), "-F", theirs, "-c", ours}).output, "");
    const auto keys = first_words(contents_of(theirs), "abcdefghijklmnopqrstuvwxyz");
    EXPECT_GT(keys.size(), 150);
    EXPECT_EQ(first_words(contents_of(ours), "abcdefghijklmnopqrstuvwxyz"), keys);

    const std::string usage = run_alone(site, {program("weftd"), "--help"}).output;
    const auto flags = first_words(run_alone(site, {"opensm", "--help"}).output, "-");
    EXPECT_GT(flags.size(), 60);
    for (const std::string& flag : flags)
        if (!flag.starts_with("---")) {
            EXPECT_THAT(usage, HasSubstr(flag));
        }

    run_alone(site, {program("weftd"), "-F", empty, "-l", "2", "-c", ours});
    EXPECT_THAT(lower_case(run_alone(site, {"opensm", "-F", ours, "-c", theirs}).output),
                Not(testing::ContainsRegex("invalid|unrecog|error|warn")));
    EXPECT_THAT(contents_of(theirs), HasSubstr("\nlmc 2\n"));
}

TEST(Daemon, DetachesReloadsAndFollowsLogrotate) {
    Site site;
    const std::filesystem::path here = site.folder().path();
    site.write("options", "partition_config_file <here>/partitions\nlog_file <here>/log");
    site.write("partitions", "red=0x10 : <a>=full;");
    const Words command{program("weftd"), "-B", "-J", here / "pid", "-F", here / "options"};
    const auto starter = site.start("sm", command, {{"OSM_CACHE_DIR", here}});
    ASSERT_EQ(starter->wait(), 0) << starter->output();
    struct Stopper {
        pid_t pid;
        ~Stopper() {
            if (pid > 0) ::kill(pid, SIGKILL);
        }
    } daemon{std::stoi(contents_of(here / "pid"))};
    const auto logs = [&](std::string_view text) {
        return eventually([&] { return occurrences(contents_of(here / "log"), text) > 0; });
    };
    ASSERT_TRUE(logs("SUBNET UP"));
    const Finished second = site.run("a", command);
    EXPECT_EQ(second.status, 1);
    EXPECT_THAT(second.output, HasSubstr("belongs to a weftd that is running"));

    std::filesystem::rename(here / "log", here / "log.1");
    ::kill(daemon.pid, SIGUSR1);
    ASSERT_TRUE(eventually([&] { return std::filesystem::exists(here / "log"); }));
    site.write("partitions", "red=0x10 : <a>=full, b=full;");
    ::kill(daemon.pid, SIGHUP);
    ASSERT_TRUE(logs("The reload is refused"));
    const Words check{program("weft"), "check", here / "fabric.net", "-F", here / "options"};
    EXPECT_EQ(run_alone(site, check).status, 1);
    EXPECT_EQ(site.run("a", {program("weftd"), "-F", here / "options"}).status, 2);

    site.write("partitions", "red=0x10 : <b>=full;");
    EXPECT_THAT(run_alone(site, check).output,
                AllOf(HasSubstr("loses full membership: a (west"), HasSubstr("gains full membership: b (east")));
    ::kill(daemon.pid, SIGHUP);
    ASSERT_TRUE(logs("the configuration is new"));
    EXPECT_THAT(site.shell("smpquery pkeys [b] 1"), HasSubstr("0x7fff 0x8010"));

    ::kill(daemon.pid, SIGTERM);
    ASSERT_TRUE(eventually([&] { return !std::filesystem::exists(here / "pid"); }));
    daemon.pid = 0;
}

TEST(Daemon, TellsSystemdWhenItIsReadyAndFeedsTheWatchdog) {
    Site site;
    const std::string path = site.folder().path() / "notify";
    const FileDescriptor systemd(::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    ASSERT_EQ(::bind(systemd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    std::string heard;
    const auto hears = [&](std::string_view text, std::size_t times = 1) {
        return eventually([&] {
            std::array<char, 256> message{};
            for (ssize_t size = 0; (size = ::recv(systemd.get(), message.data(), message.size(), 0)) > 0;)
                heard.append(message.data(), size) += '\n';
            return occurrences(heard, text) >= times;
        });
    };
    const Variables service{{"NOTIFY_SOCKET", path}, {"WATCHDOG_USEC", "200000"}};

    const auto master = site.start_weftd("sm", {"-p", "9", "-J", "pid"}, service);
    ASSERT_TRUE(hears("WATCHDOG=1\nSTATUS=Master; the subnet is up", 20)) << heard;
    EXPECT_THAT(heard, testing::StartsWith("READY=1\nMAINPID=" + contents_of(master->folder() / "pid")));

    EXPECT_EQ(site.start_weftd("sm", {}, service)->wait(), 1) << "the port is taken";
    const auto standby = site.start_weftd("b", {}, service);
    ASSERT_TRUE(hears("STATUS=Standing by")) << heard;
    EXPECT_EQ(occurrences(heard, "READY=1"), 2);

    standby->signal(SIGTERM);
    EXPECT_TRUE(hears("STOPPING=1"));
}

TEST(Daemon, StaysTheProcessThatSystemdStarted) {
    Site site;
    const std::string options = site.write("options", "daemon TRUE");
    for (const char* variable : {"SYSTEMD_EXEC_PID", "WATCHDOG_PID"}) {
        const std::string script =
            fmt::format("{}=$$ exec {} -o -f stdout -F {}", variable, program("weftd").string(), options);
        const auto daemon =
            site.start("sm", {"sh", "-c", script}, {{"NOTIFY_SOCKET", site.folder().path() / "notify"}});
        EXPECT_EQ(daemon->wait(), 0);
        EXPECT_THAT(daemon->output(), HasSubstr("SUBNET UP")) << "one that detaches closes its standard output";
    }
}

TEST(Dumps, AreWrittenWhenOpenSmWouldOrOnRequestAndIbdmchkReadsThem) {
    Site site;
    site.write("options", "sa_db_dump TRUE\nm_key 0x5ec7e7\nqos TRUE");
    auto daemon = site.manage("weftd", {"-o"});
    EXPECT_EQ(daemon->wait(), 0);
    EXPECT_TRUE(std::filesystem::exists(daemon->folder() / "opensm-subnet.lst"));
    EXPECT_FALSE(std::filesystem::exists(daemon->folder() / "opensm.fdbs"));
    daemon = site.manage("weftd", {"-o", "-D", "0x43"});
    EXPECT_EQ(daemon->wait(), 0);
    EXPECT_THAT(contents_of(daemon->folder() / "opensm-sl2vl.dump"), HasSubstr("west"));

    daemon = site.manage("weftd", {"-vv"});
    daemon->signal(SIGUSR2);
    ASSERT_TRUE(daemon->wait_for("Wrote the dumps"));
    EXPECT_EQ(daemon->stop(), 0);
    EXPECT_THAT(contents_of(daemon->folder() / "opensm-sa.dump"), HasSubstr("0xff12401bffff0000"));
    for (const auto& file : std::filesystem::directory_iterator(daemon->folder()))
        EXPECT_THAT(contents_of(file), Not(HasSubstr("5ec7e7"))) << file;

    // It knows no routers, which leaves six ports. It may crash as it exits, so its output must not wait in a buffer.
    Process judge(
        {"stdbuf", "-oL", "ibdmchk", "-a", "-s", "opensm-subnet.lst", "-f", "opensm.fdbs", "-m", "opensm.mcfdbs"},
        daemon->folder());
    judge.wait();
    EXPECT_THAT(judge.output(),
                AllOf(HasSubstr("Scanned:30 paths"), HasSubstr("no credit loops found"), Not(HasSubstr("-E-"))));
}

TEST(Keys, PassFromOpenSmToWeftAndBack) {
    Site site;
    for (const auto& [manager, key] : {std::pair{"opensm", "0x11"}, {"weftd", "0x22"}, {"opensm", "0x33"}}) {
        site.write("options", fmt::format("m_key {}\nm_key_protection_level 2", key));
        site.manage(manager)->stop();
        EXPECT_THAT(site.shell(fmt::format("smpquery -K -y {} portinfo [c] 1", key)),
                    HasSubstr(fmt::format("00000{}\n", key + 2)))
            << manager;
    }
}

}  // namespace
}  // namespace weft::test
