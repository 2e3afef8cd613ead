// Jobs as their users see them: the orders, the time limit, and the views of cables and ports.
#include "api/served.hpp"
#include "fabric/host_list.hpp"
#include "jobs/job_file.hpp"
#include "jobs/link_use.hpp"
#include "sim/traffic.hpp"
#include "support/orders.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Each leaf has hosts on ports 1 and 2, and spines on ports 3 and 4.
class JobsApi : public testing::Test, public Served {
protected:
    explicit JobsApi(const char* recipe = "fattree2 4 2 2") : Served(recipe) {}
    void SetUp() override { bring_up(); }

    Reply start_job(const std::string& id, const std::string& hosts, const std::string& limit = "") {
        Json body{{"hosts", hosts}};
        if (!limit.empty()) body["time_limit"] = limit;
        api::Request request{"POST", "/v1/jobs/" + id, {}, "a test"};
        request.body = body.dump();
        return ask(request);
    }
    Reply end_job(const std::string& id) { return ask({"DELETE", "/v1/jobs/" + id, {}, "a test"}); }
    Reply shown(const std::string& name) { return get("/v1/job", {{"name", name}}); }
    std::vector<std::string> running() {
        std::vector<std::string> ids;
        for (const Json& job : Json(get("/v1/jobs")["jobs"])) ids.push_back(job["id"]);
        return ids;
    }
    // As a manager would whose wall clock is that far behind.
    void start_in_the_past(const std::string& id, std::chrono::seconds ago, std::chrono::seconds limit) {
        const auto then = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()) - ago;
        const JobOrder what{id, Job{{"node00001", "node00002"}, {.time = then}, limit}};
        EXPECT_THAT(order(*this, station(), &Manager::order_job, what), testing::StartsWith("done"));
    }

    // The ports by which a packet leaves each node, by the simulated switches' own tables.
    std::set<PortRef> exits_between(std::size_t from, std::size_t to) {
        std::set<PortRef> exits{host(from)};
        for (PortRef at = fabric[host(from)].cable; at != host(to); at = fabric[at].cable)
            exits.insert(at = {at.node, fabric[at.node].route(fabric.lid(host(to)))});
        return exits;
    }
    PortRef port_in(const Json& end) { return port(end["node"].get<std::string>(), end["port"]); }
};

TEST_F(JobsApi, StartsAndEndsMayBeRepeatedAndHostsShared) {
    const Reply started = start_job("12", "node00006,node[00001-00003]");
    EXPECT_THAT(started["message"], AllOf(HasSubstr("Job 12 runs on 4 hosts"), HasSubstr("model of flows")));
    EXPECT_EQ(started["ring"], Json({{"flows", 4}, {"share", 1.0}}));
    EXPECT_EQ(start_job("12", "node00006,node[00001-00003]").verdict(), "200");
    const Reply partial = start_job("a%2Fb%20%3Ci%3E", "node00001 nowhere node00004");
    EXPECT_THAT(partial["warnings"].dump(), HasSubstr("nowhere"));
    EXPECT_EQ(partial["ring"]["flows"], 2);
    EXPECT_THAT(start_job("alone", "node00005")["message"], HasSubstr("sends nothing"));

    bring_up();
    EXPECT_THAT(running(), ElementsAre("12", "a/b <i>", "alone"));
    EXPECT_EQ(get("/v1/jobs")["jobs"][0]["hosts"], "node00006,node[00001-00003]");
    EXPECT_THAT(get("/metrics").text, AllOf(HasSubstr("\nweft_jobs 3\n"), HasSubstr("weft_job_ring_ratio{")));
    EXPECT_EQ(end_job("12")["message"], "Job 12 has ended.");
    EXPECT_EQ(end_job("12")["message"], "Job 12 is not running.");
    EXPECT_EQ(get("/v1/jobs/12").verdict(), "404 E8506");
}

TEST_F(JobsApi, RefusesWhatIsPastALimit) {
    EXPECT_EQ(start_job(std::string(129, 'x'), "node00001").verdict(), "400 E8502");
    EXPECT_EQ(start_job("a%1B%5B2J", "node00001").verdict(), "400 E8502");
    EXPECT_EQ(start_job("1", "node00001,a\x1b").verdict(), "400 E8504");
    EXPECT_EQ(start_job("1", " , ").verdict(), "400 E8505");
    EXPECT_EQ(start_job("1", "n[0-50000]").verdict(), "400 E8505");
    EXPECT_EQ(start_job("1", "n[1-").verdict(), "400 E3100");
    for (const char* limit : {"90", "0s", "-5m", "12:00", "today", "600w"})
        EXPECT_EQ(start_job("1", "node00001", limit).verdict(), "400 E8503") << limit;
    EXPECT_EQ(ask({"DELETE", "/v1/jobs/1"}).verdict(), "401 E8212");
    EXPECT_THAT(running(), IsEmpty());
    EXPECT_EQ(get("/v1/routes", {{"port", "leaf0000"}}).verdict(), "400 E8507");
}

TEST_F(JobsApi, EndsAJobAtItsTimeLimitAndNotBefore) {
    write(options_path, "job_time_limit_hours 1");
    reload();
    start_job("short", "node[00001-00002]", "1m30s");
    start_job("usual", "node[00003-00004]");
    loop.run_for(88s);
    EXPECT_THAT(running(), ElementsAre("short", "usual"));
    loop.run_for(5s);
    EXPECT_THAT(running(), ElementsAre("usual"));
    EXPECT_EQ(logged("W8501 Job short is past its time limit of 1m30s"), 1U);
    loop.run_for(1h);
    EXPECT_THAT(running(), IsEmpty());
}

TEST_F(JobsApi, TrustsTheWallClockOnlyForTheJobsThatItFindsAtItsStart) {
    start_in_the_past("overdue", 1h, 10min);
    start_in_the_past("nearly", 1h, 62min);
    start_in_the_past("ahead", -1h, 10min);
    loop.run_for(1min);
    EXPECT_EQ(running().size(), 3U);
    bring_up();
    EXPECT_THAT(running(), ElementsAre("nearly", "ahead"));
    loop.run_for(2min);
    EXPECT_THAT(running(), ElementsAre("ahead"));
    loop.run_for(8min);
    EXPECT_THAT(running(), IsEmpty());
}

TEST_F(JobsApi, AStandbyCountsAlongAndEndsTheJobOnceItIsMaster) {
    station().config.priority = 5;
    Station& standby = add_station({}, host(7));
    make_peers();
    for (Station& each : stations) {
        restart(each);
        loop.run_for(5s);
    }
    start_in_the_past("12", 1h, 2min);
    asked = &standby;
    EXPECT_EQ(start_job("13", "node00001").status, 409);
    loop.run_for(1min);
    kill(station());
    loop.run_for(55s);
    ASSERT_TRUE(standby.is_master());
    EXPECT_THAT(running(), ElementsAre("12"));
    loop.run_for(10s);
    EXPECT_THAT(running(), IsEmpty());
    EXPECT_EQ(standby.log.count("W8501"), 1U);
}

TEST_F(JobsApi, AViewHasJustTheCablesThatPacketsTakeAndWhoSharesThem) {
    start_job("a", "node00001,node00002,node00006");
    start_job("b", "node00003,node00007");
    const auto cables_of = [&](const std::vector<std::size_t>& hosts) {
        std::set<PortRef> cables;
        for (const std::size_t from : hosts)
            for (const std::size_t to : hosts)
                for (const PortRef exit : exits_between(from, to)) cables.insert(std::min(exit, fabric[exit].cable));
        return cables;
    };
    const std::set<PortRef> of_b = cables_of({3, 7});
    const Reply view = shown("a");
    std::set<PortRef> listed;
    for (const Json& cable : view["cables"]) {
        const PortRef end = std::min(port_in(cable["from"]), port_in(cable["to"]));
        listed.insert(end);
        EXPECT_EQ(cable["shared_with"], of_b.contains(end) ? Json::array({"b"}) : Json::array());
    }
    EXPECT_EQ(listed, cables_of({1, 2, 6}));
    EXPECT_EQ(view["sharers"].at(0)["id"], "b");
    EXPECT_THAT(view["counters"]["reason"], HasSubstr("counters are off"));

    const Reply same_hosts = shown("node[00001-00002,00006]");
    EXPECT_EQ(same_hosts["total"], view["total"]);
    EXPECT_EQ(same_hosts["ring"], view["ring"]);
}

TEST_F(JobsApi, AViewPutsFaultsFirstAndSumsUpTheCounters) {
    write(options_path, "perfmgr TRUE");
    reload();
    start_job("a", "node[00001-00002],node00004,nowhere");
    post("/v1/counters/sweep");
    sim::Traffic traffic(loop, fabric);
    traffic.set_flows({{host(1), host(2), 1e12}});
    fabric.edit(host(2).node).ports[host(2).port][wire::Counter::symbol_errors] += 7;
    loop.run_for(2s);
    post("/v1/counters/sweep");
    fabric.cut(host(4));
    fabric.cut(host(7));
    loop.run_for(15s);
    post("/v1/sweep");

    const Reply view = shown("a");
    EXPECT_EQ(view["missing"], "nowhere,node00004");
    EXPECT_EQ(view["cables"][0]["state"], "down");
    EXPECT_EQ(view["cables"][1]["errors"], 7);
    EXPECT_GT(view["cables"][1]["peak_load"], 0.9);
    EXPECT_THAT(view["findings"].dump(), AllOf(HasSubstr("node00004"), testing::Not(HasSubstr("node00007"))));
    EXPECT_EQ(get("/v1/jobs/a", {{"since", "2h"}, {"until", "1h"}})["counters"]["sweeps"], 0);
}

TEST_F(JobsApi, APortNamesJustTheHostsAndJobsWhosePacketsCrossIt) {
    const std::vector<std::size_t> ranks{6, 1, 0, 3, 4};
    start_job("a", "node00006,node00001,node00000,node00003,node00004");
    const auto name = [](std::size_t index) { return fmt::format("node{:05}", index); };
    const auto expected_at = [&](PortRef exit) {
        std::set<std::string> senders, receivers;
        Json job{{"id", "a"}, {"pairs", 0}, {"ring_flows", Json::array()}};
        for (std::size_t from = 0; from < 8; ++from)
            for (std::size_t to = 0; to < 8; ++to) {
                if (from == to || !exits_between(from, to).contains(exit)) continue;
                senders.insert(name(from));
                receivers.insert(name(to));
                const auto rank = std::ranges::find(ranks, from);
                if (rank == ranks.end() || std::ranges::count(ranks, to) == 0) continue;
                job["pairs"] = job["pairs"].get<int>() + 1;
                if (ranks[(rank - ranks.begin() + 1) % ranks.size()] == to)
                    job["ring_flows"].push_back({{"from", name(from)}, {"to", name(to)}});
            }
        return Json{{"sender_count", senders.size()},
                    {"senders", compress_host_list({senders.begin(), senders.end()})},
                    {"receiver_count", receivers.size()},
                    {"receivers", compress_host_list({receivers.begin(), receivers.end()})},
                    {"jobs", job["pairs"] == 0 ? Json::array() : Json::array({job})}};
    };
    for (const char* leaf : {"leaf0000", "leaf0001", "leaf0003"})
        for (unsigned number = 1; number <= 4; ++number) {
            const Json both = get("/v1/routes", {{"port", fmt::format("{}:{}", leaf, number)}})["ports"].at(0);
            EXPECT_EQ(both["out"], expected_at(port(leaf, number))) << both["at"];
            EXPECT_EQ(both["in"], expected_at(fabric[port(leaf, number)].cable)) << both["at"];
        }
}

TEST_F(JobsApi, ASampleOfPairsStillHasEveryLinkOfTheRing) {
    const Topology& found = *snapshot().topology;
    const JobPorts job = find_job_ports(found, Hosts(found), *expand_host_list("node[00000-00007]"));
    jobs::LinkUse use(found, snapshot().routes->tables);
    const jobs::LinkUse::Links all = use.of_all_pairs(job, 4), some = use.of_all_pairs(job, 1);
    EXPECT_TRUE(!all.is_sampled && some.is_sampled);
    EXPECT_THAT(some.exits, testing::IsSubsetOf(all.exits));
    for (const SwitchPort exit : use.of_ring(job)) EXPECT_EQ(std::ranges::count(some.exits, exit), 1);
}

struct JobsOnARing : JobsApi {
    JobsOnARing() : JobsApi("ring 6 1") {}
};

TEST_F(JobsOnARing, AreToldWhyNoRouteIsMoved) {
    start_job("12", "node[00001-00002]");
    EXPECT_TRUE(get("/v1/jobs")["refusal"].is_null());
    fabric.excuse_while([] { return true; });  // the watchdog would judge lash's routes on SL 0
    write(options_path, "routing_engine lash\nqos TRUE");
    reload();
    loop.run_for(10s);
    EXPECT_THAT(get("/v1/jobs")["refusal"].dump(), HasSubstr("several VLs"));
    EXPECT_THAT(shown("12")["refusal"].dump(), HasSubstr("several VLs"));
}

TEST(JobOrderTimes, DropAnOrderThatALaterOneHasOvertaken) {
    using enum jobs::OrderTimes::Kind;
    jobs::OrderTimes times;
    const Instant now = Instant{} + 1h - 1s;
    EXPECT_TRUE(times.admit("cancelled", end, 5000ms, now));
    EXPECT_FALSE(times.admit("cancelled", start, 4000ms, now + 2s));
    EXPECT_FALSE(times.admit("cancelled", start, 5010ms, now + 2s));
    EXPECT_TRUE(times.admit("requeued", start, 9000ms, now + 2s));
    EXPECT_FALSE(times.admit("requeued", end, 5000ms, now + 2s));
    EXPECT_TRUE(times.admit("requeued", end, 8990ms, now + 2s));
    // The scheduler's clock may have been set back since.
    EXPECT_TRUE(times.admit("requeued", start, 1000ms, now + 3min));
}

TEST(JobFile, ReadsAsPeopleSaveIt) {
    const Hosts hosts(generated("fattree2 4 2 2"));
    const auto file = jobs::read_job_file(
        "\xEF\xBB\xBFJOBID;NODELIST\r\n\r\n12_3;\"node[00001,00004]\"\r\n13;\r\n"
        "train:\tNODE00002 x # two\r\nnode00007,node00006",
        "jobs.csv", hosts);
    std::vector<JobRequest> read;
    for (const auto& job : file->jobs) read.push_back(*job);
    EXPECT_THAT(read,
                ElementsAre(JobRequest{"12_3", {"node00001", "node00004"}}, JobRequest{"train", {"NODE00002", "x"}},
                            JobRequest{"#3", {"node00007", "node00006"}}));
    EXPECT_THAT(to_string(file->warnings.at(0)), HasSubstr("W8521 jobs.csv:1"));
    const auto error_in = [&](const std::string& text) {
        return to_string(jobs::read_job_file(text, "f", hosts).error());
    };
    EXPECT_THAT(error_in("node00001\nnode[2-1]"), HasSubstr("E3100 f:2"));
    EXPECT_THAT(error_in("other[1-4]"), HasSubstr("E8522"));
    EXPECT_THAT(error_in(fmt::to_string(fmt::join(std::vector<std::string>(8, "n[1-65000]"), "\n"))),
                HasSubstr("E8520 f:8"));
}

}  // namespace
}  // namespace weft::test
