// The server on real sockets and threads, with clients that behave and clients that do not.
#include "api/server.hpp"

#include <gmock/gmock.h>
#include <pwd.h>

#include <latch>
#include <list>

#include "daemon/daemon.hpp"
#include "sim/fabric.hpp"
#include "store/event_log.hpp"
#include "support/fabrics.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"
#include "threads/api/caller.hpp"

namespace weft {
namespace {

namespace fs = std::filesystem;
using test::Caller;
using testing::HasSubstr;
using testing::StartsWith;

class ApiServer : public testing::Test {
protected:
    ApiServer() {
        // A simulated port belongs to the thread that opens it.
        running = std::jthread([this] {
            transport = fabric.open_port(test::port_named(topology, "node00000", 1));
            const Config config{.switch_lifetime = 8, .performance = {.enabled = true}};
            daemon.emplace(threads.loops(), *transport, storage, std::make_shared<const Config>(config), log,
                           [](bool) {});
            EXPECT_TRUE(daemon->start());
            started.count_down();
            threads.run();
        });
        started.wait();
        server.emplace(sources());
        EXPECT_TRUE(server->listen_on_socket(socket));
        const std::string token = folder.write("token", "0123456789abcdef\n");
        fs::permissions(token, fs::perms::owner_read);
        port = test::value_of(server->listen_on_network({.listen = "127.0.0.1:0", .token_file = token}));
        Caller(socket).ask("GET /v1/events/stream").read("SUBNET UP");
    }
    ~ApiServer() override { threads.stop(); }

    api::Sources sources() {
        return {daemon->manager(),
                daemon->administrator(),
                daemon->counters(),
                daemon->health(),
                daemon->history(),
                events,
                log};
    }

    [[nodiscard]] bool logged(std::string_view part) const {
        return std::ranges::any_of(events.since(0, Severity::info, 1000), [&](const store::EventLog::Entry& entry) {
            return test::occurrences(entry.event.text, part) > 0;
        });
    }

    const test::ScratchFolder folder;
    const fs::path socket = folder.path() / "weft.sock";
    std::uint16_t port = 0;
    store::EventLog events;
    const Log log{[this](Severity severity, std::string_view line) { events.add(severity, line); }};
    const Topology topology = test::generated("fattree2 4 2 2");
    Threads threads;
    sim::Fabric fabric{threads.loops().manager, topology};
    std::unique_ptr<Transport> transport;
    Storage storage;
    std::optional<Daemon> daemon;
    std::latch started{1};
    std::optional<api::Server> server;
    std::jthread running;
};

TEST_F(ApiServer, MakesItsSocketAgainWhenThatIsRemoved) {
    Caller follower(socket);
    follower.ask("GET /v1/events/stream").read("retry");
    fs::remove(socket);
    ASSERT_TRUE(test::eventually([&] { return logged("has been made"); }));
    EXPECT_THAT(follower.read("has been made"), HasSubstr("has been made"));
    EXPECT_THAT(Caller(socket).ask("GET /v1/status").read(), StartsWith("HTTP/1.1 200"));
}

TEST_F(ApiServer, BindsAnAddressThatTheHostDoesNotHaveYet) {
    api::Server early(sources());
    // RFC 5737 keeps this address for documentation.
    EXPECT_TRUE(early.listen_on_network({.listen = "192.0.2.77:0"}));
    EXPECT_TRUE(logged("W8013"));
}

TEST_F(ApiServer, TakesItsPortAsSoonAsThatIsFree) {
    api::Server late(sources());
    EXPECT_FALSE(late.listen_on_network({.listen = fmt::format("127.0.0.1:{}", port)}));
    server.reset();
    ASSERT_TRUE(test::eventually([&] { return logged("now listens"); }));
    EXPECT_THAT(Caller(port).ask("GET /v1/status").read(), StartsWith("HTTP/1.1 200"));
}

TEST_F(ApiServer, ReadersFollowersAndActionsRunSideBySide) {
    Caller follower(port);
    follower.ask("GET /v1/events/stream?limit=0").read("retry");
    {
        const std::jthread reader([this] {
            for (const char* path : {"/metrics", "/v1/map", "/v1/groups", "/v1/counters", "/v1/history?port=node00001"})
                EXPECT_THAT(Caller(port).ask(fmt::format("GET {}", path), "Accept-Encoding: br, gzip\r\n").read(),
                            testing::AllOf(StartsWith("HTTP/1.1 200"), testing::EndsWith("\n\r\n0\r\n\r\n")));
        });
        EXPECT_THAT(Caller(socket).ask("POST /v1/drain?target=leaf0001%3A3").read(), HasSubstr("Drained the cable"));
    }
    EXPECT_THAT(follower.read("is held out"),
                HasSubstr(fmt::format("Asked by {} to drain", ::getpwuid(::getuid())->pw_name)));
    EXPECT_THAT(Caller(port).ask("POST /v1/undrain?target=leaf0001:3").read(),
                testing::AllOf(StartsWith("HTTP/1.1 401"), HasSubstr("WWW-Authenticate: Bearer")));
    EXPECT_THAT(
        Caller(port).ask("POST /v1/undrain?target=leaf0001:3", "Authorization: Bearer 0123456789abcdef\r\n").read(),
        StartsWith("HTTP/1.1 200"));
    // The password is the token, and no answer invites a browser to ask for one.
    EXPECT_THAT(Caller(port).ask("POST /v1/sweep/", "Authorization: Basic YWRtaW46MDEyMzQ1Njc4OWFiY2RlZg==\r\n").read(),
                StartsWith("HTTP/1.1 200"));
    EXPECT_THAT(Caller(port).ask("GET /v1/status", "Authorization: Basic YWRtaW46bm8=\r\n").read(),
                testing::AllOf(StartsWith("HTTP/1.1 401"), testing::Not(HasSubstr("Basic"))));
    EXPECT_THAT(Caller(port).ask("HEAD /metrics").read(),
                testing::AllOf(StartsWith("HTTP/1.1 200"), testing::Not(HasSubstr("weft_"))));
    EXPECT_THAT(Caller(port).ask("GET /").read(), HasSubstr("Content-Security-Policy: default-src 'self'"));
    EXPECT_THAT(Caller(port).ask("GET /v1/status", "Origin: http://other.example\r\n").read(), HasSubstr("E8006"));
    EXPECT_THAT(Caller(port).send("GET /v1/status HTTP/1.1\r\nHost: other.example\r\n\r\n").read(), HasSubstr("E8005"));

    server.reset();
    EXPECT_THAT(follower.read(), testing::EndsWith("\r\n0\r\n\r\n"));
    EXPECT_FALSE(fs::exists(socket));
}

TEST_F(ApiServer, FollowersAndSilentClientsStarveNobody) {
    std::list<Caller> crowd;
    for (int follower = 0; follower < 16; ++follower)
        EXPECT_THAT(crowd.emplace_back(port).ask("GET /v1/events/stream").read("SUBNET UP"), HasSubstr("200 OK"));
    EXPECT_THAT(Caller(port).ask("GET /v1/events/stream").read(), StartsWith("HTTP/1.1 429"));
    EXPECT_THAT(Caller(port).ask("GET /v1/events/stream", "Authorization: Bearer 0123456789abcdef\r\n").read("retry"),
                StartsWith("HTTP/1.1 200"));
    for (int silent = 0; silent < 248; ++silent) crowd.emplace_back(port).send("GET /v1/sta");
    EXPECT_THAT(Caller(port).ask("GET /v1/status").read(), HasSubstr("\"subnet_up\":true"));
    // It was served at the cost of silent clients, and did not wait for their time to run out.
    EXPECT_THAT(std::ranges::count_if(crowd, &Caller::is_cut_off), testing::AllOf(testing::Ge(9), testing::Lt(248)));
    log.info("Still here.");
    EXPECT_THAT(crowd.front().read("Still here."), HasSubstr("Still here."));
    crowd.clear();
    EXPECT_TRUE(test::eventually(
        [&] { return Caller(port).ask("GET /v1/events/stream").read("\r\n").starts_with("HTTP/1.1 200"); }));
}

TEST_F(ApiServer, OversizedAndMalformedRequestsAreRefused) {
    std::string headers;
    while (headers.size() < 40'000) headers += "A: b\r\n";
    EXPECT_THAT(Caller(socket).ask("GET /v1/status", headers).read(), StartsWith("HTTP/1.1 431"));
    const auto with_lines = [&](std::size_t count, std::size_t size) {
        const std::vector lines(count, "A: " + std::string(size, 'b') + "\r\n");
        return Caller(socket).ask("GET /v1/status", fmt::to_string(fmt::join(lines, ""))).read();
    };
    EXPECT_THAT(with_lines(2, 8000), StartsWith("HTTP/1.1 200"));
    EXPECT_THAT(with_lines(3, 5500), StartsWith("HTTP/1.1 431"));
    EXPECT_THAT(with_lines(1, 9000), StartsWith("HTTP/1.1 431"));
    EXPECT_THAT(Caller(socket).ask("GET /" + std::string(9000, 'a')).read(), StartsWith("HTTP/1.1 414"));
    EXPECT_THAT(Caller(socket).send(std::string(40'000, 'a')).read(), StartsWith("HTTP/1.1 414"));
    EXPECT_THAT(Caller(socket).send("GET / \x16\x03\x01\r\n\r\n").read(), StartsWith("HTTP/1.1 400"));
    Caller garbled(socket);
    EXPECT_EQ(garbled.send("\x16\x03\x01\r\n\r\n").read(), "");
    EXPECT_TRUE(garbled.is_cut_off());
    EXPECT_THAT(Caller(socket).ask("POST /v1/sweep", "Content-Length: 2\r\n").send("{}").read(), HasSubstr("E8221"));
    EXPECT_THAT(Caller(socket).ask("DELETE /v1/status").read(), HasSubstr("\r\nAllow: GET, HEAD\r\n"));
    EXPECT_THAT(Caller(socket).ask("POST /v1/sweep", "Content-Length: 99999999999\r\n").send("{}").read(),
                HasSubstr("E8221"));
    std::string ranges = "Range: bytes=0-1";
    while (ranges.size() < 8100) ranges += ",-";
    EXPECT_THAT(Caller(socket).ask("GET /v1/status", ranges + "\r\n").read(), StartsWith("HTTP/1.1 200"));
    EXPECT_THAT(Caller(socket).ask("GET /v1/status", "range: nonsense\r\n").read(), StartsWith("HTTP/1.1 200"));
    EXPECT_THAT(Caller(socket).ask("GET /v1/nodes?search=%ff%00%").read(), HasSubstr("\"total\":0"));
}

TEST_F(ApiServer, ASocketReplacesOnlyADeadOneAndIsTheOwnersAlone) {
    EXPECT_EQ(fs::status(socket).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    api::Server second(sources());
    EXPECT_THAT(second.listen_on_socket(socket).error().cause, HasSubstr("another program listens"));
    EXPECT_THAT(second.listen_on_socket(folder.path() / "token").error().cause, HasSubstr("another kind of file"));
    EXPECT_FALSE(second.listen_on_socket(folder.path() / "no/folder"));
    EXPECT_FALSE(second.listen_on_network({.listen = fmt::format("127.0.0.1:{}", port)}));
    EXPECT_FALSE(second.listen_on_network({.listen = "127.0.0.1:0", .certificate_file = folder.path() / "token"}));
    fs::permissions(folder.path() / "token", fs::perms::all);
    EXPECT_FALSE(second.listen_on_network({.listen = "127.0.0.1:0", .token_file = folder.path() / "token"}));
    EXPECT_THAT(Caller(socket).ask("GET /v1/status").read(), StartsWith("HTTP/1.1 200"));

    // What a killed daemon leaves, at a path too long for an address.
    const fs::path deep = folder.path() / std::string(120, 'd') / "weft.sock";
    fs::create_directory(deep.parent_path());
    fs::create_hard_link(socket, deep);
    server.reset();
    ASSERT_TRUE(second.listen_on_socket(deep, std::to_string(::getgid())));
    EXPECT_EQ(fs::status(deep).permissions(), static_cast<fs::perms>(0660));
    EXPECT_THAT(Caller(deep).ask("GET /v1/status").read(), StartsWith("HTTP/1.1 200"));
}

}  // namespace
}  // namespace weft
