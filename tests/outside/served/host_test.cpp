// weftd as a process on a host that misbehaves, or that runs one manager for each of its ports.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "sim/served/protocol.hpp"
#include "support/outside.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view two_rails = R"(
Hca 2 "head"
[1] "red"[1]
[2] "blue"[1]

Hca 1 "red host"
[1] "red"[2]

Hca 1 "blue host"
[1] "blue"[2]

Switch 4 "red"
[1] "head"[1]
[2] "red host"[1]

Switch 4 "blue"
[1] "head"[2]
[2] "blue host"[1]
)";

constexpr const char* host_that_is_away = "0x0000000000000abc 0x0099 0x0099\n";

class OnAHost : public testing::Test {
protected:
    [[nodiscard]] std::string guid(std::string_view node, unsigned port) const {
        const Topology& topology = fabric.topology();
        return to_string(topology[topology[port_named(topology, node, port)].end_port].guid);
    }
    std::unique_ptr<Process> start(const Words& flags = {}) { return fabric.start_weftd("head", flags, shared); }
    std::unique_ptr<Process> bring_up(const Words& flags = {}) {
        auto weftd = start(flags);
        EXPECT_TRUE(weftd->wait_for("SUBNET UP")) << weftd->output();
        return weftd;
    }
    // Once the last of what it wrote is on disk.
    void run_once(const std::string& port) { EXPECT_EQ(start({"-g", port, "-o"})->wait(), 0); }
    std::string weft(Words words) {
        words.insert(words.begin(), program("weft"));
        Process process(words, fabric.folder().path() / "weft", shared);
        process.wait();
        return process.output();
    }
    // Nobody reads it.
    [[nodiscard]] FileDescriptor full_pipe(const fs::path& path) const {
        ::mkfifo(path.c_str(), 0600);
        FileDescriptor pipe(::open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
        while (::write(pipe.get(), "\n", 1) == 1) {
        }
        return pipe;
    }
    void expect_repair_and_stop(Process& weftd) {
        ASSERT_TRUE(weftd.wait_for("SUBNET UP")) << weftd.output();
        fabric.console("Unlink \"red host\"");
        EXPECT_TRUE(weftd.wait_for("Changed")) << weftd.output();
        EXPECT_EQ(weftd.stop(), 0);
        EXPECT_THAT(weftd.output(), HasSubstr("Stopped."));
    }

    OutsideFabric fabric{parsed(two_rails)};
    const std::string red = guid("head", 1), blue = guid("head", 2);
    const fs::path cache = fabric.folder().path() / "cache", dumps = fabric.folder().path();
    const Variables shared{{"OSM_CACHE_DIR", cache}, {"OSM_TMP_DIR", dumps}};
};

TEST_F(OnAHost, AStuckStandardOutputStopsNeitherRepairsNorTheFileNorTheExit) {
    const FileDescriptor pipe = full_pipe(dumps / "pipe");
    expect_repair_and_stop(*fabric.start(
        "head", {"sh", "-c", R"(exec "$0" -F /dev/null -f log >"$1" 2>&1)", program("weftd"), dumps / "pipe"}));
}

TEST_F(OnAHost, AStuckLogFileStopsNeitherRepairsNorStandardOutputNorTheExit) {
    const FileDescriptor pipe = full_pipe(dumps / "pipe");
    expect_repair_and_stop(*start({"-f", dumps / "pipe"}));
}

TEST_F(OnAHost, ALogOnAFullDiskIsReportedElsewhere) {
    const auto weftd = start({"-f", "/dev/full"});
    expect_repair_and_stop(*weftd);
    EXPECT_EQ(occurrences(weftd->output(), "are being dropped: No space left"), 1U) << weftd->output();
}

TEST_F(OnAHost, LogsToStandardErrorIfAskedTo) {
    const Finished finished =
        fabric.run("head", {"sh", "-c", R"(exec "$0" -F /dev/null -o -f stderr >&-)", program("weftd")});
    EXPECT_EQ(finished.status, 0);
    EXPECT_THAT(finished.output, HasSubstr("SUBNET UP"));
}

TEST_F(OnAHost, TheLogFollowsItsNameWithoutASignalAndNeedNotOpenAtFirst) {
    const fs::path obstacle = fabric.folder().write("logs", ""), log = obstacle / "weft.log";
    const auto weftd = bring_up({"-f", log, "-J", obstacle / "pid"});
    EXPECT_THAT(weftd->output(), AllOf(HasSubstr("E1190"), HasSubstr("E5505")));
    fs::remove(obstacle);
    fabric.console("Unlink \"red host\"");
    ASSERT_TRUE(eventually([&] { return occurrences(contents_of(log), "Changed") > 0; }));
    fs::rename(log, obstacle / "old");
    EXPECT_EQ(weftd->stop(), 0);
    EXPECT_THAT(contents_of(obstacle / "old"), HasSubstr("This log dropped"));
    EXPECT_THAT(contents_of(log), HasSubstr("Stopped."));
}

TEST_F(OnAHost, TakesTheFirstPortThatGetsALinkAndCanBeStoppedBefore) {
    fabric.console("Unlink head");
    const auto impatient = start();
    ASSERT_TRUE(impatient->wait_for("W1008"));
    EXPECT_EQ(impatient->stop(), 0);

    const auto weftd = start();
    ASSERT_TRUE(weftd->wait_for("W1008"));
    fabric.console("ReLink head[2]");
    ASSERT_TRUE(weftd->wait_for("SUBNET UP")) << weftd->output();
    EXPECT_THAT(weftd->output(), HasSubstr("port 2, GUID " + blue));
}

TEST_F(OnAHost, ManagesOnAfterItsAdapterIsReset) {
    const auto weftd = bring_up();
    const std::string attached = fabric.console("Attached");
    std::string commands = "Reboot head";
    for (const Line& line : lines(attached))
        // The connection on which a port's datagrams are delivered has the next number.
        if (const auto parts = words(line.text, " :"); parts.size() > 1 && parts[0] == "client")
            commands += line.text.ends_with("IsSM") ? "" : fmt::format("\rX {}", *parse_number(parts[1]) + 1);
    fabric.console(commands);
    ASSERT_TRUE(weftd->wait_for("E1005") && weftd->wait_for("is open again")) << weftd->output();
    EXPECT_TRUE(eventually([&] {
        return occurrences(fabric.run("red host", {"sminfo"}).output, "SMINFO_MASTER") == 1;
    })) << weftd->output();
    EXPECT_THAT(fabric.run("head", {"smpquery", "-D", "portinfo", "0"}).output, HasSubstr("IsSM\n"));
}

TEST_F(OnAHost, IsBadNewsToSystemdAndTheOperatorWhileItsPortIsLost) {
    const std::string path = dumps / "notify";
    const FileDescriptor systemd(::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const sockaddr_un address = sim::protocol::socket_address(path);
    ASSERT_EQ(::bind(systemd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    Variables service = shared;
    service.insert({{"NOTIFY_SOCKET", path}, {"WATCHDOG_USEC", "200000"}});
    const auto weftd = fabric.start_weftd("head", {}, service);
    ASSERT_TRUE(weftd->wait_for("SUBNET UP"));

    EXPECT_THROW(fabric.console("Quit"), std::runtime_error) << "no prompt follows";
    EXPECT_TRUE(eventually([&] {
        std::array<char, 1024> message{};
        while (::recv(systemd.get(), message.data(), message.size() - 1, 0) > 0)
            if (occurrences(message.data(), "STATUS=In trouble: E1005") > 0) return true;
        return false;
    }));
    EXPECT_THAT(weft({"status"}), AllOf(HasSubstr("E1005"), Not(HasSubstr("all well"))));
    EXPECT_EQ(weftd->stop(), 0);
}

TEST_F(OnAHost, EachRailKeepsItsOwnStateWhateverTheOrderOfStarts) {
    run_once(red);
    const fs::path log = dumps / "shared.log", pid = dumps / "pid";
    const auto second = bring_up({"-g", blue, "-f", log, "-J", pid, "-e"});
    const auto first = bring_up({"-g", red, "-f", log, "-J", pid, "-e"});
    EXPECT_EQ(std::stoi(contents_of(pid)), second->pid());
    EXPECT_EQ(std::stoi(contents_of(pid.string() + "." + red)), first->pid());

    EXPECT_THAT(weft({"nodes", "--manager", blue}), AllOf(HasSubstr("blue host"), Not(HasSubstr("red host"))));
    EXPECT_THAT(weft({"nodes", "--manager", red}), AllOf(HasSubstr("red host"), Not(HasSubstr("W8016"))));
    EXPECT_THAT(weft({"nodes"}), AllOf(HasSubstr("red host"), HasSubstr("another's: --manager " + blue)));
    EXPECT_THAT(weft({"nodes", "--manager", "0x1"}), HasSubstr("E8017"));

    // Only a reload that finds a change makes a new configuration.
    fabric.folder().write("empty.conf", "sweep_interval 7\n");
    second->signal(SIGHUP);
    ASSERT_TRUE(second->wait_for("Reload: accepted"));
    EXPECT_EQ(first->stop(), 0);
    EXPECT_EQ(second->stop(), 0);
    const auto knows_only = [](const std::string& own, const std::string& other) {
        return AllOf(HasSubstr(own), Not(HasSubstr(other)));
    };
    EXPECT_THAT(contents_of(cache / "guid2lid"), knows_only(red, blue));
    EXPECT_THAT(contents_of(cache / blue / "guid2lid"), knows_only(blue, red));
    EXPECT_THAT(contents_of(dumps / "opensm-subnet.lst"), knows_only("red host", "blue host"));
    EXPECT_THAT(contents_of(dumps / blue / "opensm-subnet.lst"), knows_only("blue host", "red host"));
    EXPECT_EQ(occurrences(contents_of(log), "SUBNET UP"), 2U);
    EXPECT_EQ(occurrences(contents_of(log), "[" + red + "] SUBNET UP"), 1U);
}

TEST_F(OnAHost, RailsThatStartTogetherTakeDifferentFolders) {
    const auto first = start({"-g", red, "-o"}), second = start({"-g", blue, "-o"});
    EXPECT_EQ(first->wait(), 0);
    EXPECT_EQ(second->wait(), 0);
    EXPECT_NE(fs::exists(cache / red / "guid2lid"), fs::exists(cache / blue / "guid2lid"));
}

TEST_F(OnAHost, AnUnmarkedCacheFolderStaysWithTheSubnetWhoseLidsItHolds) {
    fs::create_directory(cache);
    fabric.folder().write("cache/guid2lid", blue + " 0x0077 0x0077\n" + host_that_is_away);
    run_once(red);
    run_once(blue);
    EXPECT_THAT(contents_of(cache / "guid2lid"), AllOf(HasSubstr(host_that_is_away), HasSubstr(guid("blue host", 1))));
    EXPECT_THAT(contents_of(cache / red / "guid2lid"), AllOf(HasSubstr(red), Not(HasSubstr(blue))));
}

TEST_F(OnAHost, EachRailInheritsTheLidsThatOpenSmsManagersKeptInOneFolder) {
    fs::create_directory(cache);
    fabric.folder().write("cache/guid2lid", red + " 0x0066 0x0066\n" + blue + " 0x0077 0x0077\n" + host_that_is_away);
    run_once(red);
    run_once(blue);
    EXPECT_THAT(contents_of(cache / "guid2lid"), HasSubstr(host_that_is_away));
    EXPECT_THAT(contents_of(cache / blue / "guid2lid"), HasSubstr(host_that_is_away));
}

TEST_F(OnAHost, ALoneManagerKeepsItsFolderWhenItsAdapterIsReplaced) {
    fs::create_directory(cache);
    fabric.folder().write("cache/weft.port", "0x0000000000000bad\n");
    run_once(red);
    EXPECT_THAT(contents_of(cache / "guid2lid"), HasSubstr(red));
    EXPECT_FALSE(fs::exists(cache / red));
}

TEST_F(OnAHost, APassThatChangesNoGroupDoesNotRewriteTheirDump) {
    const auto weftd = bring_up({"-D", "0x43"});
    ASSERT_TRUE(eventually([&] { return fs::exists(dumps / "opensm.mcfdbs"); }));
    fs::create_hard_link(dumps / "opensm.mcfdbs", dumps / "first");
    EXPECT_THAT(weft({"sweep"}), HasSubstr("has been read"));
    EXPECT_EQ(weftd->stop(), 0);
    EXPECT_TRUE(fs::equivalent(dumps / "opensm.mcfdbs", dumps / "first"));
}

}  // namespace
}  // namespace weft::test
