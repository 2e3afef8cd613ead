// The HTTP server alone, with limits small enough to reach, and a stand-in for the endpoints.
#include "api/http/listener.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <future>

#include "api/http/sockets.hpp"
#include "support/process.hpp"
#include "threads/api/caller.hpp"

namespace weft {
namespace {

using test::Caller;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class ApiListener : public testing::Test {
protected:
    static inline const std::string token = "Authorization: Bearer 0123456789abcdef\r\n";
    static inline const std::string from_afar = "X-Forwarded-For: 198.51.100.7\r\n";

    void start(const api::ClientLimits& limits, const std::string& address = "127.0.0.1:0") {
        auto bound = api::listen_on_tcp(address);
        ASSERT_TRUE(bound);
        port = api::local_address(bound->socket.get()).port;
        listener.emplace(
            std::move(bound->socket), [] { return FileDescriptor{}; },
            api::Site{{.token = "0123456789abcdef", .host_names = {"localhost"}, .open_reads = true},
                      [this](const auto& request) { return respond(request); },
                      [](const auto& request) { return request.path == "/large" ? 32 << 20 : 100'000; },
                      log,
                      limits});
    }

    api::Response respond(const api::Request& request) {
        ++requests;
        if (request.path == "/priority") return {.body = std::to_string(::getpriority(PRIO_PROCESS, ::gettid()))};
        if (request.path == "/held") released.wait();
        if (request.path == "/large") return {.body = fmt::format("<{} bytes>", request.body.size())};
        if (request.path == "/who")
            return {.body = fmt::format("<{}: {}, {}>", request.method, request.caller, request.is_confidential)};
        if (request.path == "/fault") throw std::runtime_error("a fault");
        if (request.path == "/broken")
            return {.stream = []() -> std::string_view { throw std::runtime_error("a fault"); }};
        if (request.path == "/flood") return {.stream = [held = flood] { return std::string_view(*held); }};
        return {.body = "<" + request.body + ">"};
    }

    // Each answer that floods a client holds this until the connection ends.
    const std::shared_ptr<const std::string> flood = std::make_shared<const std::string>(1 << 16, 'x');
    std::atomic<unsigned> requests = 0, faults = 0;
    const Log log{[this](Severity /*severity*/, std::string_view line) { faults += line.starts_with("E8011"); }};
    std::promise<void> release;
    const std::shared_future<void> released = release.get_future();
    std::uint16_t port = 0;
    std::optional<api::Listener> listener;
};

TEST_F(ApiListener, ABodyArrivesWholeUpToItsLimit) {
    start({});
    const std::string most(100'000, 'a');
    EXPECT_THAT(Caller(port).ask("PUT /", token + "Content-Length: 100000\r\n").send(most).read(),
                EndsWith("<" + most + ">"));
    const auto in_chunks = [&](const std::string& first) {
        return Caller(port)
            .ask("PUT /", token + "Transfer-Encoding: chunked\r\n")
            .send(fmt::format("{:x}\r\n{}\r\n1\r\nc\r\n0\r\n\r\n", first.size(), first))
            .read();
    };
    EXPECT_THAT(in_chunks("ab"), EndsWith("<abc>"));
    EXPECT_THAT(in_chunks(most), StartsWith("HTTP/1.1 413"));
    EXPECT_THAT(Caller(port).ask("PUT /", token + "Content-Length: 100001\r\n").send(most).read(), HasSubstr("E8009"));
    EXPECT_EQ(requests, 2U);
}

TEST_F(ApiListener, ALargeBodyIsAskedForOnlyOnceItsSenderIsAdmitted) {
    start({});
    const std::string body(32 << 20, 'a');
    const std::string announced = fmt::format("Content-Length: {}\r\n", body.size());
    const std::string patient = announced + "Expect: 100-continue\r\n";
    EXPECT_THAT(Caller(port).ask("PUT /large", patient + "Authorization: Bearer no\r\n").read(),
                StartsWith("HTTP/1.1 401"));
    EXPECT_THAT(Caller(port).ask("GET /large", "Transfer-Encoding: chunked\r\n").read(), HasSubstr("E8221"));
    EXPECT_FALSE(Caller(port).ask("PUT /large", announced + from_afar).takes_all_of(body));
    EXPECT_EQ(requests, 0U);

    Caller admitted(port);
    EXPECT_THAT(admitted.ask("PUT /large", patient + token).read("\r\n\r\n"), StartsWith("HTTP/1.1 100"));
    EXPECT_THAT(admitted.send(body).read(), EndsWith("<33554432 bytes>"));
    // One that sends too much may finish, so that it gets to read why it is refused.
    Caller excessive(port);
    EXPECT_TRUE(excessive.ask("PUT /", announced + token).takes_all_of(body));
    EXPECT_THAT(excessive.read(), HasSubstr("E8009"));
}

TEST_F(ApiListener, OnlyTheTokenKeepsAConnectionAndEachRequestMustShowIt) {
    start({});
    Caller kept(port);
    kept.ask_and_stay("PUT /", token + "Content-Length: 1\r\n").send("a").read("<a>");
    EXPECT_THAT(kept.ask_and_stay("DELETE /who", token).read("true>"), EndsWith("<DELETE: 127.0.0.1, true>"));
    // A guesser at its address does not end it.
    for (int guess = 0; guess < 10; ++guess)
        Caller(port).ask("GET /", fmt::format("Authorization: Bearer {}\r\n", guess)).read();
    EXPECT_THAT(Caller(port).ask("GET /", token).read(), testing::ContainsRegex("429 .*\r\nRetry-After: [1-6]\r\n"));
    EXPECT_THAT(kept.ask_and_stay("PUT /", token + "Content-Length: 1\r\n").send("b").read("<b>"), EndsWith("<b>"));

    EXPECT_THAT(kept.ask_and_stay("GET /who").read(), EndsWith("<GET: , true>"));
    EXPECT_TRUE(kept.is_cut_off());
}

TEST_F(ApiListener, AKeptConnectionEndsWhenItIsIdleTooLong) {
    start({.time_between_requests = 100ms});
    Caller kept(port);
    EXPECT_THAT(kept.ask_and_stay("GET /", token).read(),
                testing::AllOf(EndsWith("<>"), testing::Not(HasSubstr("close"))));
    EXPECT_TRUE(kept.is_cut_off());
}

TEST_F(ApiListener, AProxyIsKnownByItsHeaders) {
    start({});
    for (const char* header : {"Via: 1.1 a", "forwarded: for=b", "X-Real-IP: c", "X-Forwarded-Host: d"})
        EXPECT_THAT(Caller(port).ask("GET /who", header + std::string("\r\n")).read(),
                    testing::AllOf(HasSubstr("Weft-Takes-Token: no"), EndsWith("<GET: , false>")));
    EXPECT_THAT(
        Caller(port)
            .ask("POST /who", "x-forwarded-for: 10.0.0.1\r\n" + from_afar + "X-Forwarded-Proto: https\r\n" + token)
            .read(),
        testing::AllOf(HasSubstr("Weft-Takes-Token: yes"), EndsWith("<POST: 198.51.100.7 through a proxy, true>")));
}

TEST_F(ApiListener, AnIpv4ClientOfAnIpv6SocketIsStillOnLoopback) {
    if (!api::listen_on_tcp("[::ffff:127.0.0.1]:0")) GTEST_SKIP() << "this host has no IPv6";
    start({}, "[::ffff:127.0.0.1]:0");
    EXPECT_THAT(Caller(port).ask("POST /who", token).read(), EndsWith("<POST: 127.0.0.1, true>"));
}

TEST_F(ApiListener, ACrowdQueuesAndIsAnswered) {
    start({.connections = 8, .turns = 2, .longest_queue = 0s, .stall_when_full = 1min});
    std::list<Caller> crowd;
    for (int each = 0; each < 300; ++each) crowd.emplace_back(port).ask("GET /held");
    EXPECT_TRUE(test::eventually([&] { return requests == 2; }));
    release.set_value();
    for (Caller& each : crowd) EXPECT_THAT(each.read(), EndsWith("<>"));
}

TEST_F(ApiListener, StrangersThatWaitLeaveRoomForTheToken) {
    start({.connections = 16, .turns = 1, .longest_queue = 0s});
    std::list<Caller> crowd;
    // They come one by one, until the queue has half the connections.
    EXPECT_TRUE(test::eventually([&] {
        if (crowd.size() > 9 && crowd.back().has_answer()) return true;
        crowd.emplace_back(port).ask("GET /held", from_afar);
        return false;
    }));
    EXPECT_THAT(Caller(port).ask("GET /who", token).read(), StartsWith("HTTP/1.1 200"));
    EXPECT_EQ(requests, 2U);
    release.set_value();
    EXPECT_THAT(crowd.front().read(), EndsWith("<>"));
    EXPECT_THAT(crowd.back().read(), testing::AllOf(HasSubstr("E8027"), HasSubstr("Retry-After")));
}

TEST_F(ApiListener, SilentStrangersGiveWayAndAKeptConnectionStays) {
    start({.connections = 16, .time_to_ask = 1min, .stall_when_full = 300ms});
    Caller kept(port);
    kept.ask_and_stay("GET /", token).read("<>");
    std::list<Caller> crowd;
    // If each had its time to stall, the one behind them would give up first.
    for (int each = 0; each < 700; ++each) crowd.emplace_back(port).send("GET /");
    EXPECT_THAT(Caller(port).ask("GET /", token).read(), EndsWith("<>"));
    EXPECT_THAT(kept.ask("GET /who", token).read(), EndsWith("true>"));
}

TEST_F(ApiListener, AClientThatTricklesItsRequestIsCutOff) {
    start({.time_to_ask = 200ms});
    for (const char* beginning : {"GET /",
                                  "PUT / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n"
                                  "Authorization: Bearer 0123456789abcdef\r\n\r\n"}) {
        Caller slow(port);
        slow.send(beginning);
        EXPECT_TRUE(test::eventually([&] { return slow.send("a").is_cut_off(); })) << beginning;
    }
    EXPECT_EQ(requests, 0U);
}

TEST_F(ApiListener, AClientThatTakesItsAnswerSlowlyIsCutOff) {
    start({.time_to_take_answer = 200ms});
    Caller slow(port);
    slow.ask("GET /flood").read("xxx");
    EXPECT_TRUE(test::eventually([&] {
        slow.read_a_little();
        return flood.use_count() == 1;
    }));
}

TEST_F(ApiListener, AClientThatDoesNotReadGivesWayToOneThatWaits) {
    for (const api::ClientLimits& limits : {api::ClientLimits{.connections = 1, .stall_when_full = 100ms},
                                            api::ClientLimits{.turns = 1, .stall_when_full = 100ms}}) {
        start(limits);
        Caller stalled(port);
        stalled.ask("GET /flood").read("xxx");
        EXPECT_THAT(Caller(port).ask("GET /who").read(), EndsWith("true>"));
        EXPECT_TRUE(test::eventually([&] { return flood.use_count() == 1; }));
    }
}

TEST_F(ApiListener, StopsThoughClientsAreStalled) {
    start({});
    Caller silent(port), stalled(port);
    stalled.ask("GET /flood").read("xxx");
    listener.reset();
    EXPECT_TRUE(test::eventually([&] { return silent.is_cut_off(); }));
    EXPECT_EQ(flood.use_count(), 1);
}

TEST_F(ApiListener, RequestsRunAtLowPriority) {
    start({});
    const int expected = std::max(10, ::getpriority(PRIO_PROCESS, 0));
    const std::string answer = Caller(port).ask("GET /priority").read();
    EXPECT_THAT(std::stoi(answer.substr(answer.rfind('\n'))), testing::AllOf(testing::Ge(10), testing::Le(expected)));
}

TEST_F(ApiListener, AFaultEndsOnlyItsOwnRequest) {
    start({});
    EXPECT_EQ(Caller(port).ask("GET /fault").read(), "");
    EXPECT_THAT(Caller(port).ask("GET /broken").read(), testing::Not(EndsWith("\r\n0\r\n\r\n")));
    EXPECT_EQ(faults, 2U);
    EXPECT_THAT(Caller(port).ask("GET /").read(), EndsWith("<>"));
}

}  // namespace
}  // namespace weft
