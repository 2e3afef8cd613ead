// The shipped programs on ibsim: `weft` against `weftd`, and Prometheus against both.
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "support/outside.hpp"

namespace weft {
namespace {

using test::Finished;
using test::Words;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

MATCHER_P2(Ends, status, matcher, "") {
    *result_listener << "status " << arg.status << ", output:\n" << arg.output;
    return arg.status == status && testing::Matches(matcher)(arg.output);
}

Topology with_a_hostile_host() {
    Topology topology = test::generated("fattree2 4 2 2");
    topology.describe(test::node_named(topology, "node00006"), R"(<script>'\} $(x))");
    // ibsim's ports claim this rate, so any other would count as degraded.
    for (const NodeId node : topology.nodes())
        for (const PortNum port : topology[node].external_ports())
            if (const PortRef peer = topology[node].ports[port].peer)
                topology.connect({node, port}, peer, {.rate = {Width::x12, Speed::hdr}});
    return topology;
}

class Live : public testing::Test {
protected:
    void start(const Words& options = {}) {
        weftd = fabric.start_weftd("node00000", options, {{"OSM_CACHE_DIR", cache}});
        ASSERT_TRUE(weftd->wait_for("SUBNET UP")) << weftd->output();
        ASSERT_TRUE(test::eventually([this] { return std::filesystem::exists(cache / "weft.sock"); }));
    }
    std::unique_ptr<test::Process> launch(const Words& command) {
        return std::make_unique<test::Process>(
            command, fabric.folder().path() / fmt::format("tool{}", ++launched),
            test::Variables{{"OSM_CACHE_DIR", cache}, {"WEFT_SOCKET", ""}, {"WEFT_URL", ""}, {"no_proxy", "*"}});
    }
    Finished run(const Words& command) {
        const auto process = launch(command);
        return {process->wait().value_or(-1), process->output()};
    }
    Finished weft(const std::string& line) {
        Words command{test::program("weft")};
        for (const std::string_view word : words(line)) command.emplace_back(word);
        return run(command);
    }
    // What follows `mark` in the process's output, up to one of `ends`.
    static std::string after(test::Process& process, std::string_view mark, const char* ends) {
        EXPECT_TRUE(process.wait_for(mark)) << process.output();
        const std::string rest = process.output().substr(process.output().find(mark) + mark.size());
        return rest.substr(0, rest.find_first_of(ends));
    }

    test::OutsideFabric fabric{with_a_hostile_host(), test::Simulator::ibsim};
    const std::filesystem::path cache = fabric.folder().path() / "cache";
    std::unique_ptr<test::Process> weftd;
    unsigned launched = 0;
};

TEST_F(Live, TenantsAreMadeByCommandsAndOutlastARestart) {
    start();
    EXPECT_THAT(weft("partitions create blue node00001 node00002=limited --pkey 1 --mtu 4096"),
                Ends(0, HasSubstr("Partition blue (0x0001): it is made; 1 port gains full")));
    EXPECT_THAT(weft("partitions set blue --dry-run node00002 node00003"),
                Ends(0, ContainsRegex("node00001 +0x[0-9a-f]+ +full +none")));
    EXPECT_THAT(weft("partitions add blue 0x0002c90300009999 --limited"), Ends(0, HasSubstr("W8420")));
    EXPECT_THAT(weft("partitions remove 1 node00002"), Ends(0, HasSubstr("loses limited")));
    EXPECT_THAT(weft("partitions add blue status"), Ends(2, HasSubstr("E8446")));
    EXPECT_THAT(weft("partitions add blue node00004 --limted"), Ends(2, HasSubstr("Did you mean --limited?")));
    const std::string clash = fabric.folder().write("clash.conf", "storage=0x1 : ALL=full;\n");
    EXPECT_THAT(weft("check -P " + clash), Ends(1, HasSubstr("E8433")));

    EXPECT_EQ(weftd->stop(), 0);
    start({"-P", fabric.folder().write("keyless.conf", "storage : ALL=full;\n")});
    EXPECT_THAT(weft("partitions"),
                Ends(0, ContainsRegex("storage +0x0002.*\nblue +0x0001 +0 +1 +0 +2 members, IPoIB")));
    EXPECT_THAT(weft("partitions blue"), Ends(0, HasSubstr("limited; absent")));
    EXPECT_THAT(weft("partitions delete blue"), Ends(0, HasSubstr("it is deleted")));
    EXPECT_THAT(weft("partitions delete blue"), Ends(2, HasSubstr("E8402")));
}

TEST_F(Live, AnOperatorLooksSteersAndRestarts) {
    EXPECT_THAT(weft("status"), Ends(3, HasSubstr("E8304")));
    const std::string names = fabric.folder().write(
        "names",
        fmt::format("{} \"\x1b[2J\xff\"\n", fabric.topology()[test::node_named(fabric.topology(), "node00007")].guid));
    const std::string options = fabric.folder().write("options", "packet_life_time 8\nnode_name_map_name " + names);
    start({"-F", options});
    const auto follower = launch({test::program("weft"), "events", "--follow"});
    EXPECT_THAT(weft("status"),
                Ends(0, AllOf(HasSubstr("all well"), HasSubstr("6 switches, 8 host ports, 16 cables"))));
    EXPECT_THAT(weft("nodes"), Ends(0, AllOf(HasSubstr("\\x1b[2J\\xff "), Not(HasSubstr("\x1b")))));
    EXPECT_THAT(weft("path node00001 node00005"), Ends(0, ContainsRegex("4  leaf0002:2 +node00005:1 +0  12x")));
    EXPECT_THAT(weft("path node00001 nobody"), Ends(2, HasSubstr("E4012")));
    EXPECT_THAT(weft("top"), Ends(3, HasSubstr("--perfmgr")));
    EXPECT_THAT(weft("groups 0xc000"), Ends(0, HasSubstr("ff12:401b:ffff::ffff:ffff")));
    EXPECT_THAT(weft("partitions --json"), Ends(0, HasSubstr("\"full_members\": 14")));
    EXPECT_THAT(weft("balance leaf0000"), Ends(0, HasSubstr("3:3 4:3")));
    EXPECT_THAT(weft("export slurm"),
                Ends(0, testing::EndsWith("SwitchName=spine0001 Switches=leaf0000,leaf0001,leaf0002\n")));
    const std::string exported = fabric.folder().write("export.net", weft("export ibnetdiscover").output);
    EXPECT_THAT(weft("route " + exported), Ends(0, HasSubstr("8 host ports")));
    const std::string plan = fabric.folder().write("plan.csv", weft("cabling export").output);
    EXPECT_THAT(weft("cabling check " + plan), Ends(0, HasSubstr("agrees")));
    EXPECT_THAT(weft("cabling check"), Ends(2, HasSubstr("E3126")));

    EXPECT_THAT(weft("drain leaf0001:3"),
                Ends(0, HasSubstr("Drained the cable from leaf0001 port 3 to spine0000 port 2")));
    EXPECT_THAT(weft("drain leaf0001:4"), Ends(1, HasSubstr("E8105")));
    EXPECT_THAT(weft("plan --without leaf0001:4"), Ends(1, HasSubstr("Cut off     2 host ports")));
    EXPECT_THAT(weft("plan --without leaf0001:3"), Ends(0, HasSubstr("Changes     0 entries")));
    fabric.console("Unlink " + fabric.quoted("leaf0002") + "[3]");
    EXPECT_TRUE(follower->wait_for("leaf0002 port 3")) << follower->output();
    EXPECT_THAT(weft("diff " + exported), Ends(1, HasSubstr("leaf0002 port 3 to spine0000 port 3 is missing")));
    EXPECT_THAT(weft("links --trouble"),
                Ends(1, ContainsRegex("leaf0001:3 +spine0000:2 +drained.*\nleaf0002:3 +spine0000:3 +down")));
    EXPECT_THAT(weft("status"), Ends(1, HasSubstr("1 cable down")));

    fabric.folder().write("options", "sm_priority many");
    EXPECT_THAT(weft("reload"), Ends(1, AllOf(HasSubstr("options:1: "), HasSubstr("E5040"))));
    fabric.folder().write("options", "packet_life_time 8\nsm_priority 4");
    EXPECT_THAT(weft("reload"), Ends(0, HasSubstr("in force")));
    EXPECT_THAT(weft("config"), Ends(0, HasSubstr("\nsm_priority 4\n")));

    EXPECT_EQ(weftd->stop(), 0);
    EXPECT_EQ(follower->wait(), 3);
    start({"-F", options});
    EXPECT_THAT(weft("events"), Ends(0, HasSubstr("to drain the cable from leaf0001 port 3")));
    EXPECT_THAT(weft("undrain spine0000:2"), Ends(0, HasSubstr("Undrained")));
    // The tool works under ibsim's library too.
    EXPECT_THAT(fabric.run("node00003", {test::program("weft"), "node", "leaf0001", "--socket", cache / "weft.sock"}),
                Ends(0, ContainsRegex("3  up +spine0000:2")));
}

TEST_F(Live, APriorityTakesTheFabricFromOpenSm) {
    const auto opensm = fabric.start_opensm("node00005", {"-p", "5", "-s", "0"});
    ASSERT_TRUE(opensm->wait_for("SUBNET UP"));
    weftd = fabric.start_weftd("node00000", {}, {{"OSM_CACHE_DIR", cache}});
    ASSERT_TRUE(weftd->wait_for("Standing by"));
    ASSERT_TRUE(opensm->wait_for("SUBNET UP", 2));
    EXPECT_THAT(weft("status"), Ends(0, HasSubstr("master on node00005, priority 5")));
    EXPECT_THAT(weft("priority 9 --timeout 20"), Ends(0, HasSubstr("is master"))) << opensm->output();
}

TEST_F(Live, TlsCarriesTheTokenAndABadSocketStopsNothing) {
    const std::string pem = fabric.folder().path() / "weft.pem";
    ASSERT_THAT(run({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=weft", "-addext",
                     "subjectAltName=IP:127.0.0.1", "-keyout", pem + ".key", "-out", pem}),
                Ends(0, testing::_));
    const std::string token = fabric.folder().write("token", "0123456789abcdef\r\n");
    std::filesystem::permissions(token, std::filesystem::perms::owner_read);
    weftd = fabric.start_weftd("node00000", {"--socket", token, "--listen", "127.0.0.1:0", "--token_file", token,
                                             "--tls_certificate", pem, "--tls_key", pem + ".key"});
    const std::string address = after(*weftd, "are at https://", "/");
    EXPECT_TRUE(weftd->wait_for("SUBNET UP") && weftd->wait_for("E8001"));
    const std::string flags = fmt::format(" --url https://{} --ca_file {}", address, pem);
    EXPECT_THAT(weft("status" + flags), Ends(0, HasSubstr("all well")));
    EXPECT_THAT(weft("sweep" + flags), Ends(3, HasSubstr("E8212")));
    EXPECT_THAT(weft("sweep --token_file " + token + flags), Ends(0, HasSubstr("has been read")));
    EXPECT_THAT(weft("status --url https://" + address), Ends(3, HasSubstr("E8303")));
    EXPECT_THAT(weft("status --url http://" + address), Ends(3, HasSubstr("E8303")));
    EXPECT_THAT(weft("config" + flags).output + weftd->output(), Not(HasSubstr("0123456789abcdef")));
}

TEST_F(Live, PlantedErrorsReachTheToolAndPrometheus) {
    start({"--perfmgr", "--listen", "127.0.0.1:0"});
    const std::string address = after(*weftd, "are at http://", "/");
    const std::string rules = test::source_folder() / "packaging/prometheus/weft.rules.yml";
    const std::string settings = fabric.folder().write(
        "prometheus.yml",
        fmt::format("rule_files: ['{}']\nscrape_configs:\n- job_name: fabric\n  scrape_interval: 200ms\n"
                    "  static_configs: [{{targets: ['{}']}}]\n",
                    rules, address));
    const auto prometheus = launch({"prometheus", "--config.file", settings, "--storage.tsdb.path", "data",
                                    "--web.listen-address", "127.0.0.1:0"});
    EXPECT_THAT(weft("counters sweep"), Ends(0, HasSubstr("Read 38 of 38 ports")));
    fabric.console("PerformanceSet " + fabric.quoted("leaf0003") + "[1] PortCounters.SymbolErrorCounter=777");
    weft("counters sweep");
    EXPECT_THAT(weft("errors"), Ends(1, ContainsRegex("leaf0003:1 +<script>.*failing +777  symbol_errors 777")));
    const std::string lid = std::string(words(weft("nodes leaf0003").output, " \n").at(10));
    EXPECT_THAT(fabric.run("node00003", {"perfquery", "-r", lid, "1"}),
                Ends(0, ContainsRegex("SymbolErrorCounter:\\.+777")));
    weft("counters sweep");
    EXPECT_THAT(weft("errors").output, HasSubstr("symbol_errors 777"));

    EXPECT_THAT(run({"promtool", "check", "rules", rules}), Ends(0, HasSubstr("SUCCESS")));
    EXPECT_THAT(
        run({"bash", "-c",
             "set -o pipefail; curl -sf http://$0/metrics | tee metrics | promtool check metrics && cat metrics",
             address}),
        Ends(0, HasSubstr("kind=\"symbol_errors\"} 777")));
    const std::string metrics = test::contents_of(fabric.folder().path() / fmt::format("tool{}/metrics", launched));
    const std::string dashboard = test::contents_of(test::source_folder() / "packaging/grafana/weft.json");
    const std::string uses = test::contents_of(rules) + dashboard;
    for (const std::string_view word : words(uses, " \n(){}[]\","))
        // Only a manager with peers has the one that is left out, and the tests of a pair look for it.
        if (word.starts_with("weft_") && word != "weft_peer_in_step") {
            EXPECT_THAT(metrics, ContainsRegex(fmt::format("\n{}[{{ ]", word)));
        }

    const std::string server = "http://" + after(*prometheus, "\"Listening on\" address=", " \n");
    const auto query = [&](const std::string& text) { return run({"promtool", "query", "instant", server, text}); };
    Finished found;
    EXPECT_TRUE(test::eventually([&] {
        found = query("weft_port_errors_by_kind_total{node='leaf0003'}");
        return found.output.find("=> 777 ") != std::string::npos;
    })) << found.output
        << prometheus->output();
    EXPECT_THAT(found.output, HasSubstr(R"x(peer="<script>'\\} $(x)")x"));

    // The dashboard's queries, as one.
    Words panels;
    constexpr std::string_view mark = "\"expr\": \"";
    for (std::size_t at = 0; (at = dashboard.find(mark, at)) != std::string::npos;) {
        at += mark.size();
        panels.push_back(dashboard.substr(at, std::min(dashboard.find("\", \"", at), dashboard.find("\"}]", at)) - at));
    }
    const std::string all =
        absl::StrReplaceAll(fmt::format("({})", fmt::join(panels, ") or (")),
                            {{"\\\"", "\""}, {"$job", "fabric"}, {"$node", ".*"}, {"$__rate_interval", "1m"}});
    EXPECT_THAT(query(all), Ends(0, HasSubstr("failing")));
}

TEST_F(Live, BashCompletesCommandsFlagsAndChoices) {
    const auto complete = [&](const std::string& line) {
        const char* script = R"sh(source <($0 completion bash); COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                                _weft; echo -n "${COMPREPLY[*]}")sh";
        return run({"bash", "-c", script, test::program("weft"), line}).output;
    };
    EXPECT_EQ(complete("weft und"), "undrain");
    EXPECT_EQ(complete("weft counters o"), "on off");
    EXPECT_EQ(complete("weft counters on --i"), "--interval");
    EXPECT_EQ(complete("weft links leaf0000 --state d"), "down disabled drained degraded");
    EXPECT_EQ(complete("weft export s"), "slurm");
}

}  // namespace
}  // namespace weft
