#include <absl/strings/str_replace.h>

#include "api/served.hpp"
#include "fabric/fabric_file.hpp"
#include "sim/traffic.hpp"
#include "support/process.hpp"

namespace weft {
namespace {

using test::Json;
using test::Reply;
using testing::HasSubstr;
using testing::Not;

// Four leaves of two hosts each. Their ports 3 and 4 lead to the two spines.
class Api : public testing::Test, protected test::Served {
protected:
    Api() : Served("fattree2 4 2 2") {}

    void start_with(const std::string& options = "#") {
        write(test::options_path, options);
        bring_up();
    }
    std::string state_of(const std::string& cable) {
        return get("/v1/links", {{"node", cable}})["links"].at(0).at("state");
    }
    Reply path(std::size_t from, std::size_t to, test::Parameters more = {}) {
        more.insert({{"from", topology().name(host(from).node)}, {"to", topology().name(host(to).node)}});
        return get("/v1/path", more);
    }
    std::size_t routes_by(PortRef exit) {
        const Lft& table = snapshot().routes->tables[known(exit.node).switch_id];
        std::size_t count = 0;
        for (std::size_t index = 0; index < 8; ++index) count += table[fabric.lid(host(index))] == exit.port;
        return count;
    }
    const Node& known(NodeId node) {
        return (*snapshot().topology)[snapshot().topology->find_node(topology()[node].guid)];
    }
};

TEST_F(Api, EveryOperationIsDescribedAndAnswersAsDescribed) {
    start_with("perfmgr TRUE");
    events.add(Severity::warning, "W1101 A cause.\n      A remedy.");
    fabric.cut(host(7));
    fabric.connect(host(6), fabric[host(6)].cable, {Width::x1, Speed::sdr});  // something to accept
    expect_calm();
    const std::map<std::string, std::string> examples{{"finding", "W7510"},
                                                      {"name", "leaf0000"},
                                                      {"from", "node00000"},
                                                      {"to", "node00003"},
                                                      {"port", "leaf0000:3"},
                                                      {"format", "slurm"},
                                                      {"target", "leaf0000:3"},
                                                      {"value", "3"},
                                                      {"enabled", "true"},
                                                      {"level", "debug"},
                                                      {"what", "totals"},
                                                      {"partition", "blue"},
                                                      {"pkey", "0x12"},
                                                      {"guids", "0002c90300001234"},
                                                      {"id", "7"}};
    for (const api::Endpoint& endpoint : api::endpoints()) {
        api::Request request{std::string(endpoint.method), std::string(endpoint.path), {}, "a test"};
        std::vector<std::string> described;
        const Json& operation = test::openapi()["paths"].at(request.path).at(lower_case(request.method));
        for (const Json& parameter : operation.value("parameters", Json::array())) {
            const std::string name = parameter["name"];
            if (parameter["in"] == "path") {
                const std::string example = examples.at(request.path.starts_with("/v1/hosts") ? "from" : name);
                request.path = absl::StrReplaceAll(request.path, {{"{" + name + "}", example}});
                continue;
            }
            described.push_back(name + (parameter.contains("required") ? "!" : ""));
            if (parameter.contains("required")) request.parameters.emplace(name, examples.at(name));
        }
        if (const Json::json_pointer body("/requestBody/content/application~1json/example"); operation.contains(body))
            request.body = operation.at(body).dump();
        if (request.path == "/v1/job") request.parameters = {{"name", "7"}};
        if (request.path.starts_with("/v1/maintenance/")) request.parameters = {{"target", "node00003"}};
        EXPECT_EQ(fmt::to_string(fmt::join(described, " ")), endpoint.parameters);
        const Reply reply = ask(request);
        // These two need a second manager, and have tests of their own.
        const bool is_refused = request.path == "/v1/handover" || request.path == "/v1/peer";
        EXPECT_EQ(reply.status, is_refused ? 409 : 200) << request.path << reply.text;
    }
    EXPECT_EQ(answered.size() + 2, test::openapi()["paths"].size());
    EXPECT_EQ(log_flags, 7);
    EXPECT_THAT(get("/").text, HasSubstr("<html"));
}

TEST_F(Api, WrongRequestsAreRefusedWithTheirCause) {
    start_with();
    EXPECT_EQ(get("/v1/nothing").verdict(), "404 E8210");
    EXPECT_EQ(get("/v1/drain", {{"target", "leaf0000:3"}}).verdict(), "405 E8211");
    EXPECT_EQ(post("/").verdict(), "405 E8211");
    EXPECT_EQ(ask({"POST", "/v1/sweep"}).verdict(), "401 E8212");
    EXPECT_EQ(get("/v1/nodes", {{"serach", "x"}}).verdict(), "400 E8208");
    EXPECT_EQ(get("/v1/nodes", {{"limit", "1"}, {"limit", "2"}}).verdict(), "400 E8208");
    EXPECT_EQ(get("/v1/path", {{"from", "node00000"}}).verdict(), "400 E8209");
    EXPECT_EQ(get("/v1/nodes", {{"limit", "-1"}}).verdict(), "400 E8202");
    EXPECT_EQ(post("/v1/priority", {{"value", "16"}}).verdict(), "400 E8202");
    EXPECT_EQ(get("/v1/node", {{"name", "leaf"}}).verdict(), "404 E4013");
    EXPECT_EQ(get("/v1/node", {{"name", "4000"}}).verdict(), "404 E8201");
    EXPECT_THAT(get("/v1/counters").text, HasSubstr("--perfmgr"));
    EXPECT_EQ(logged("Asked by"), 0U);
}

TEST_F(Api, NodesGoByNameGuidOrLid) {
    start_with();
    fabric.set_description(host(3).node, "gpu1 mlx5_0");
    fabric.set_description(host(4).node, "gpu10 mlx5_0");
    expect_calm();
    for (const std::string& name :
         {std::string("GPU1"), to_string(fabric[host(3)].guid), fmt::to_string(fabric.lid(host(3)))})
        EXPECT_EQ(get("/v1/node", {{"name", name}})["node"]["name"], "gpu1 mlx5_0") << name;
    EXPECT_EQ(get("/v1/nodes/gpu1%20mlx5_0")["node"]["name"], "gpu1 mlx5_0");
    EXPECT_EQ(state_of(fmt::format("{}:3", fabric.lid(port("leaf0001")))), "up");
    EXPECT_EQ(get("/v1/nodes", {{"search", "gpu"}})["total"], 2);
    const Reply page = get("/v1/nodes", {{"type", "switch"}, {"offset", "3"}, {"limit", "2"}});
    EXPECT_EQ(page["total"], 6);
    EXPECT_EQ(page["nodes"].size(), 2U);
    EXPECT_EQ(page["nodes"][1]["name"], "spine0000");
}

TEST_F(Api, ACutCableStaysListedUntilItReturnsOrIsForgotten) {
    start_with();
    fabric.cut(port("leaf0001", 3));
    fabric.cut(host(7));
    expect_calm();
    EXPECT_EQ(state_of("spine0000:2"), "down");
    EXPECT_EQ(get("/v1/links", {{"state", "trouble"}})["total"], 2);
    const Reply map = get("/v1/map");
    EXPECT_EQ(map["cables"].size(), 8U);
    EXPECT_EQ(map["host_cables"].at(0)[2], "node00007");
    EXPECT_THAT(get("/metrics").text, HasSubstr("peer=\"node00007\",peer_port=\"1\",state=\"down\"} 1\n"));
    EXPECT_EQ(path(0, 7).verdict(), "409 E8213");

    fabric.restore(port("leaf0001", 3));
    expect_calm();
    EXPECT_EQ(get("/v1/status")["fabric"]["down"], 1);
    EXPECT_GE(get("/v1/status")["changes"], 2);
    post("/v1/sweep", {{"forget", "true"}});
    EXPECT_EQ(get("/v1/status")["fabric"]["down"], 0);
}

TEST_F(Api, ACableThatHasBecomeTheLastWayIsNotCalledDrained) {
    start_with();
    ASSERT_EQ(post("/v1/drain", {{"target", "leaf0001:3"}}).verdict(), "200");
    fabric.cut(port("leaf0001", 4));
    fabric.cut(port("leaf0002", 1));
    ASSERT_TRUE(settle());
    EXPECT_EQ(post("/v1/drain", {{"target", "leaf0001:3"}}).verdict(), "409 E8105");
    EXPECT_EQ(post("/v1/drain", {{"target", "leaf0002:1"}}).verdict(), "409 E8103");
}

TEST_F(Api, ADescriptionCannotPassForAnotherNodesPort) {
    start_with();
    const std::string target = fmt::format("{}:3", topology()[node("leaf0001")].guid);
    fabric.set_description(node("node00003"), target);
    ASSERT_TRUE(settle());
    EXPECT_EQ(post("/v1/drain", {{"target", target}}).verdict(), "200");
    EXPECT_EQ(get("/v1/status")["fabric"]["drained"], 1);
}

TEST_F(Api, ADrainAnswersWhenRoutesHaveLeftOrSaysWhatItWouldCutOff) {
    start_with();
    const auto drain = [&](const char* target) { return post("/v1/drain", {{"target", target}}).verdict(); };
    ASSERT_GT(routes_by(port("leaf0001", 3)), 0U);
    EXPECT_EQ(drain("leaf0001:3"), "200");
    EXPECT_EQ(routes_by(port("leaf0001", 3)), 0U);
    EXPECT_EQ(state_of("leaf0001:3"), "drained");

    EXPECT_EQ(drain("leaf0001:4"), "409 E8105");
    EXPECT_EQ(drain("spine0001"), "409 E8105");
    EXPECT_EQ(drain("leaf0002"), "409 E8104");
    EXPECT_EQ(drain("leaf0002:1"), "409 E8103");
    EXPECT_EQ(drain("node00003"), "409 E8103");
    EXPECT_EQ(get("/v1/status")["drains"].size(), 1U);

    EXPECT_EQ(post("/v1/undrain", {{"target", "spine0000:2"}}).verdict(), "200");
    EXPECT_GT(routes_by(port("leaf0001", 3)), 0U);
    EXPECT_EQ(post("/v1/undrain", {{"target", "spine0000:2"}}).verdict(), "409 E8107");
    EXPECT_EQ(drain("spine0001"), "200");
    for (const char* leaf : {"leaf0000", "leaf0001", "leaf0002", "leaf0003"}) EXPECT_EQ(routes_by(port(leaf, 4)), 0U);
    EXPECT_EQ(faults(), "");
}

TEST_F(Api, AnActionThatCannotFinishEndsAtItsTimeLimit) {
    start_with("transaction_timeout 5000");
    fabric.silence(node("leaf0002"));
    EXPECT_EQ(post("/v1/sweep", {{"timeout", "1"}}).verdict(), "504 E8204");
    loop.run_for(10min);
    EXPECT_THAT(post("/v1/sweep", {{"timeout", "600"}}).text, HasSubstr("leaf0002 does not answer"));
}

TEST_F(Api, APriorityLeadsToAHandoverEitherWay) {
    start_with("sm_priority 5");
    test::Station& other = start({.priority = 3}, host(5));
    expect_calm();
    asked = &other;
    EXPECT_EQ(get("/v1/status")["managers"].at(1)["node"], "node00000");
    EXPECT_THAT(get("/v1/nodes").text, HasSubstr("Ask the master, on node00000"));
    EXPECT_EQ(post("/v1/sweep").verdict(), "409 E8106");
    EXPECT_THAT(get("/metrics").text, HasSubstr("weft_manager_state{state=\"standby\"} 1"));

    EXPECT_THAT(post("/v1/priority", {{"value", "4"}}).text, HasSubstr("is standby"));
    EXPECT_THAT(post("/v1/priority", {{"value", "9"}}).text, HasSubstr("is master"));
    EXPECT_TRUE(other.status().subnet_is_up && !station().is_master());
    EXPECT_THAT(post("/v1/priority", {{"value", "0"}}).text, HasSubstr("is standby"));
    EXPECT_TRUE(station().is_master());
    expect_calm();
    EXPECT_EQ(faults(), "");
}

TEST_F(Api, WithSweepsOffAFaultWaits) {
    start_with();
    post("/v1/sweeping", {{"enabled", "off"}});
    fabric.cut(port("leaf0001", 3));
    loop.run_for(30s);
    EXPECT_EQ(state_of("leaf0001:3"), "up");
    EXPECT_EQ(get("/v1/status")["sweeping"], false);
    post("/v1/sweeping", {{"enabled", "on"}});
    EXPECT_EQ(routes_by(port("leaf0001", 3)), 0U);
}

TEST_F(Api, AReloadIsOnTheFabricWhenItAnswersOrListsEveryMistake) {
    start_with();
    post("/v1/priority", {{"value", "7"}});
    EXPECT_EQ(post("/v1/reload")["message"], "No file has changed.");
    write(test::partitions_path, "Default=0x7fff, ipoib : ALL=limited;\nbad=0x20 : host1=full;\n");
    const Reply refused = post("/v1/reload");
    EXPECT_EQ(refused.verdict(), "409 E5040");
    EXPECT_EQ(refused["details"].at(0)["line"], 2);

    write(test::partitions_path, "Default=0x7fff, ipoib : ALL=limited;\nblue=0x20 : <1>=full, <4>;\n");
    EXPECT_EQ(post("/v1/reload").verdict(), "200");
    EXPECT_TRUE(talk(1, 4, 0x20) && !talk(1, 3, 0x7fff));
    EXPECT_EQ(get("/v1/status")["priority"], 7);
    EXPECT_EQ(path(1, 4)["partition"], "blue");
    EXPECT_THAT(path(1, 3).text, HasSubstr("share no partition"));
    const Json blue = get("/v1/partitions", {{"partition", "Blue"}})["partitions"].at(0);
    EXPECT_EQ(blue["limited_members"], 1);
    EXPECT_EQ(blue["members"].size(), 2U);
    EXPECT_EQ(get("/v1/groups", {{"group", "0xc000"}})["groups"].at(0)["mgid"], "ff12:401b:ffff::ffff:ffff");
}

TEST_F(Api, AReloadIsNotDoneWhileASettingWaitsForARestart) {
    start_with();
    write(test::options_path, "lmc 1\nsubnet_timeout 17\n");
    const Reply partly = post("/v1/reload");
    EXPECT_EQ(partly.verdict(), "409 E8219");
    EXPECT_THAT(partly.text, HasSubstr("only a restart can change lmc"));
    EXPECT_EQ(fabric[host(3)].info.subnet_timeout, 17);
}

TEST_F(Api, APathShowsItsRuleAndTheCablesThatPacketsCross) {
    write(test::qos_path,
          "qos-levels\nqos-level\nname: default\nsl: 0\nend-qos-level\nqos-level\nname: storage\nsl: 2\n"
          "mtu-limit: 3\nend-qos-level\nend-qos-levels\nqos-match-rules\nqos-match-rule\nservice-id: 7\n"
          "qos-level-name: storage\nend-qos-match-rule\nend-qos-match-rules\n");
    start_with("qos TRUE\nqos_sl2vl 0,1,3,2,0,0,0,0,0,0,0,0,0,0,0,0");
    EXPECT_EQ(path(0, 5)["qos"]["line"], nullptr);
    EXPECT_THAT(path(0, 5, {{"service_id", "7"}, {"sl", "1"}}).text, HasSubstr("another SL"));
    const Reply ruled = path(0, 5, {{"service_id", "7"}});
    EXPECT_EQ(ruled["qos"], (Json{{"level", "storage"}, {"file", test::qos_path}, {"line", 13}}));
    EXPECT_EQ(std::pair(ruled["sl"], ruled["mtu"]), std::pair(Json(2), Json(1024)));
    ASSERT_EQ(ruled["hops"].size(), 4U);
    for (const Json& hop : ruled["hops"]) {
        EXPECT_EQ(hop["lane"], 3);
        const PortRef exit = port(hop["from"]["node"].get<std::string>(), hop["from"]["port"]);
        const auto sent = [&] { return fabric[exit][wire::Counter::transmit_packets]; };
        const auto before = sent();
        EXPECT_TRUE(delivers(host(0), host(5)));
        EXPECT_EQ(sent(), before + 1) << hop;
    }
    EXPECT_EQ(path(2, 2)["hops"].size(), 0U);
    EXPECT_EQ(get("/v1/path", {{"from", "spine0000"}, {"to", "leaf0003"}})["hops"].size(), 1U);
}

TEST_F(Api, StatusSaysWhyTheEngineAskedForIsNotInUse) {
    write(test::options_path, "routing_engine torus-2QoS");
    bring_up();
    const Json routing = get("/v1/status")["routing"];
    EXPECT_EQ(routing["asked"].at(0), "torus-2QoS");
    EXPECT_EQ(routing["engine"], "auto");
    EXPECT_THAT(routing["reasons"].at(0)["cause"], HasSubstr("torus-2QoS declines"));
    EXPECT_THAT(get("/metrics").text, HasSubstr("\nweft_routing_fallback 1\n"));
    EXPECT_EQ(get("/v1/routing")["flags"], Json::array({"--routing_engine=torus-2QoS"}));
}

TEST_F(Api, CountersShowLoadAndAFailingCable) {
    start_with();
    post("/v1/counters/settings", {{"enabled", "true"}, {"interval", "1"}});
    sim::Traffic traffic(loop, fabric);
    const double gigabits = path(2, 5)["gigabits"];
    traffic.set_flows({{host(2), host(5), gigabits * 1e9 / 8 / 2}});
    traffic.set_error_rate(port("leaf0003", 4), wire::Counter::symbol_errors, 100);
    loop.run_for(5s);

    const Reply busiest = get("/v1/counters", {{"sort", "load"}, {"limit", "4"}});
    for (const Json& each : busiest["ports"]) EXPECT_NEAR(each["counters"]["load"], 0.5, 0.06);
    const Reply errors = get("/v1/counters", {{"sort", "errors"}});
    EXPECT_EQ(errors["total"], 1);
    EXPECT_EQ(errors["ports"].at(0)["state"], "failing");
    EXPECT_GT(get("/v1/history", {{"port", "leaf0003:4"}})["samples"].back()["errors"], 50);
    EXPECT_THAT(get("/metrics").text,
                HasSubstr(fmt::format("port=\"4\",peer=\"spine0001\",peer_port=\"4\",kind=\"symbol_errors\"}} {}\n",
                                      errors["ports"][0]["counters"]["errors"].get<int>())));
    EXPECT_THAT(get("/metrics", {{"ports", "false"}}).text, Not(HasSubstr("weft_port_")));
}

TEST_F(Api, TheMetricsWhichAnyoneMayReadShowNoTenant) {
    write(test::partitions_path, "Default=0x7fff, ipoib : ALL=limited;\nacme=0x5eed, ipoib : <1>=full, <4>;\n");
    start_with("perfmgr TRUE");
    post("/v1/counters/sweep");
    const std::string metrics = lower_case(get("/metrics").text);
    EXPECT_THAT(metrics, HasSubstr("weft_port_"));
    for (const char* secret : {"acme", "5eed", "deed", "pkey=", "partition=", "member=", "mgid="})
        EXPECT_THAT(metrics, Not(HasSubstr(secret)));
}

TEST_F(Api, NoAnswerHoldsAKey) {
    start_with("m_key 0x1badc0ffee\nsm_key 0x2badc0ffee\nsa_key 0x3badc0ffee\ncc_key 0x4badc0ffee\nperfmgr TRUE");
    EXPECT_THAT(get("/v1/config").text, HasSubstr("\nperfmgr TRUE\n"));
    for (const api::Endpoint& endpoint : api::endpoints())
        if (endpoint.method == "GET") {
            const std::string text = get(std::string(endpoint.path)).text;
            EXPECT_THAT(text, Not(HasSubstr("badc0ffee"))) << endpoint.path;
            EXPECT_THAT(text, Not(HasSubstr(std::to_string(0x1badc0ffee)))) << endpoint.path;
        }
}

TEST_F(Api, HostileDescriptionsStayText) {
    start_with("perfmgr TRUE");
    fabric.set_description(host(1).node, "<script>\"x\"\\\n\x1b[2J\xff} 1");
    fabric.set_description(node("leaf0000"), "a\nSwitchName=evil Nodes=b,\"];c[\\");
    fabric.set_description(node("leaf0001"), "a_SwitchName_evil_Nodes_b____c__");
    post("/v1/sweep");
    EXPECT_EQ(get("/v1/nodes", {{"search", "script"}})["nodes"].at(0)["name"], R"(<script>"x"\\x0a\x1b[2J\xff} 1)");
    EXPECT_THAT(get("/metrics").text, HasSubstr(R"({node="<script>\"x\"\\\\x0a\\x1b[2J\\xff} 1",guid=)"));
    EXPECT_THAT(get("/v1/export", {{"format", "graphviz"}}).text,
                HasSubstr(R"([label="a\\x0aSwitchName=evil Nodes=b,\"];c[\\", shape=box];)"));

    const std::string slurm = get("/v1/export", {{"format", "slurm"}}).text;
    EXPECT_EQ(test::occurrences(slurm, "SwitchName="), 6U) << slurm;
    EXPECT_THAT(slurm,
                HasSubstr(fmt::format("c___{:016x} Nodes=node00000\n", topology()[node("leaf0000")].guid.value())));
    EXPECT_THAT(slurm, HasSubstr("SwitchName=leaf0003 Nodes=node00006,node00007\n"));
    const auto again = read_fabric(get("/v1/export", {{"format", "ibnetdiscover"}}).text, "export");
    ASSERT_TRUE(again) << test::text_of(again.error());
    EXPECT_EQ(again->topology.nodes().size(), 14U);
    for (const char* each : {"/v1/map", "/v1/links", "/v1/counters", "/v1/routing", "/metrics"})
        EXPECT_EQ(get(each).text.find_first_of("\x1b\xff"), std::string::npos) << each;
}

TEST(ApiExport, SlurmGetsOneSwitchAboveAllWhereTheFabricHasNone) {
    test::Served ring("torus 4 1");
    ring.bring_up();
    const std::string text = ring.get("/v1/export", {{"format", "slurm"}}).text;
    EXPECT_EQ(test::occurrences(text.substr(text.find("SwitchName=fabric Switches=")), ","), 3U) << text;
}

TEST_F(Api, EventsKeepTheirIdsOverARestart) {
    start_with();
    events.add(Severity::info, "one");
    events.add(Severity::error, "E1113 two\n      A remedy.");
    events.add(Severity::info, "three");
    events.add(Severity::debug, "unseen");
    const Json all = get("/v1/events")["events"];
    ASSERT_EQ(all.size(), 3U);
    EXPECT_EQ(std::pair(all[1]["code"], all[1]["text"]), std::pair(Json("E1113"), Json("two\nA remedy.")));
    EXPECT_EQ(get("/v1/events", {{"severity", "warning"}})["events"], Json::array({all[1]}));
    EXPECT_EQ(get("/v1/events", {{"after", all[1]["id"].dump()}})["events"], Json::array({all[2]}));
    EXPECT_THAT(get("/v1/events/stream", {{"limit", "1"}}).text, testing::EndsWith("\"text\":\"three\"}\n\n"));
    EXPECT_EQ(
        ask({.path = "/v1/events/stream", .parameters = {{"after", "0"}}, .last_event_id = all[1]["id"].dump()}).text,
        get("/v1/events/stream", {{"limit", "1"}}).text);
    EXPECT_EQ(store::EventLog(events.since(0, Severity::info, 3)).last_id(), all[2]["id"]);
}

TEST(ApiOptions, AWrongAddressIsRefusedAndAnIdleTokenIsNamed) {
    for (const char* address : {"9315", ":9315", "::1:9315", "host:65536", "http://host:1"})
        EXPECT_THAT(test::messages(std::string("--listen ") + address), HasSubstr("refused E5016")) << address;
    EXPECT_EQ(test::messages("--listen [::1]:9315 --token_file t"), "loaded ");
    EXPECT_THAT(test::messages("--token_file t"), HasSubstr("api_token_file (needs --listen)"));
}

}  // namespace
}  // namespace weft
