// The HTTP server alone, with limits small enough to reach, and a stand-in for the endpoints.
#include "api/http/listener.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>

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
    void start(const api::ClientLimits& limits) {
        auto bound = api::listen_on_tcp("127.0.0.1:0");
        ASSERT_TRUE(bound);
        port = api::local_address(bound->socket.get()).port;
        listener.emplace(
            std::move(bound->socket), [] { return FileDescriptor{}; },
            api::Site{
                {.host_names = {"localhost"}}, [this](const auto& request) { return respond(request); }, log, limits});
    }

    api::Response respond(const api::Request& request) {
        ++requests;
        if (request.path == "/priority") return {.body = std::to_string(::getpriority(PRIO_PROCESS, ::gettid()))};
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
    std::uint16_t port = 0;
    std::optional<api::Listener> listener;
};

TEST_F(ApiListener, ABodyArrivesWholeUpToItsLimit) {
    start({.body_bytes = 100'000});
    const std::string most(100'000, 'a');
    EXPECT_THAT(Caller(port).ask("PUT /", "Content-Length: 100000\r\n").send(most).read(), EndsWith("<" + most + ">"));
    const auto in_chunks = [&](const std::string& first) {
        return Caller(port)
            .ask("PUT /", "Transfer-Encoding: chunked\r\n")
            .send(fmt::format("{:x}\r\n{}\r\n1\r\nc\r\n0\r\n\r\n", first.size(), first))
            .read();
    };
    EXPECT_THAT(in_chunks("ab"), EndsWith("<abc>"));
    EXPECT_THAT(in_chunks(most), StartsWith("HTTP/1.1 413"));
    EXPECT_THAT(Caller(port).ask("PUT /", "Content-Length: 100001\r\n").send(most).read(), HasSubstr("E8009"));
    EXPECT_EQ(requests, 2U);
}

TEST_F(ApiListener, AClientThatTricklesItsRequestIsCutOff) {
    start({.time_to_ask = 200ms});
    for (const char* beginning : {"GET /", "PUT / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n"}) {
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
    start({.clients = 1});
    Caller stalled(port);
    stalled.ask("GET /flood").read("xxx");
    EXPECT_THAT(Caller(port).ask("GET /").read(), EndsWith("<>"));
    EXPECT_EQ(flood.use_count(), 1);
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
