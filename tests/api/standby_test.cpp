// What a client learns of the master from a standby.
#include "api/served.hpp"
#include "support/administered.hpp"

namespace weft {
namespace {

TEST(ApiStandby, ARefusalGivesTheMastersUrl) {
    test::Served served("fattree2 2 2 2");
    served.bring_up();
    test::FakeManager standby;
    standby.status = {.state = wire::SmState::standby, .config = std::make_shared<const Config>()};
    standby.sweep_outcome = {Diagnostic{"E8106", "this manager is standby, not the master.", "Ask it."}};
    Daemon& daemon = *served.station().daemon;
    const Log& log = served.station().log.log();
    store::Journal journal;
    health::Monitor monitor({served.loop, *served.station().transport, standby, log}, journal,
                            [&daemon] { return daemon.counters().report(); });
    api::Sources sources{standby, daemon.administrator(), daemon.counters(), monitor, daemon.history(), served.events,
                         log};
    sources.run_until = [&](const auto& done, Duration limit) { return served.loop.run_until(done, limit); };
    api::Responder responder(sources);
    const auto answer = [&](const char* method, const char* path) {
        return test::Json::parse(responder.answer({method, path, {}, "a test"}).body);
    };
    EXPECT_FALSE(answer("GET", "/v1/nodes").contains("master_url"));

    standby.status.master_url = "https://sm1:9315";
    for (const test::Json& refusal : {answer("GET", "/v1/nodes"), answer("POST", "/v1/sweep")}) {
        test::expect_fit(refusal, test::openapi()["components"]["schemas"]["Refusal"], "the refusal");
        EXPECT_EQ(refusal.at("master_url"), "https://sm1:9315");
        EXPECT_THAT(refusal["error"]["remedy"], testing::EndsWith("The master is at https://sm1:9315"));
    }
    EXPECT_EQ(answer("GET", "/v1/status").at("master_url"), "https://sm1:9315");
    EXPECT_FALSE(answer("GET", "/v1/nothing").contains("master_url"));
}

}  // namespace
}  // namespace weft
