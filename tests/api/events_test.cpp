// Events of a simulated fabric, and the bundle, through the API and through `weft` itself.
#include <gmock/gmock.h>

#include "api/http/listener.hpp"
#include "api/http/sockets.hpp"
#include "api/redaction.hpp"
#include "api/served.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Four leaves of two hosts each. Hosts 2 and 4 are the two rails of gpu01.
class Happenings : public testing::Test, protected Served {
protected:
    Happenings() : Served("fattree2 4 2 2") {
        fabric.set_description(host(2).node, "gpu01 mlx5_0");
        fabric.set_description(host(4).node, "gpu01 mlx5_1");
        fabric.set_description(host(6).node, "gpu010 mlx5_0");
    }

    void start_up() {
        bring_up();
        station().log.events = [this](Severity severity, std::string_view line, const Mentions& about) {
            events.add(severity, line, about);
        };
    }
    void let_pass() {
        loop.run_for(3s);
        EXPECT_TRUE(settle());
    }
    std::vector<std::string> found(const Parameters& parameters) {
        std::vector<std::string> texts;
        const Reply reply = get("/v1/events", parameters);
        for (const Json& event : reply["events"]) {
            const std::string text = event["text"];
            texts.push_back(text.substr(0, text.find('\n')));
        }
        return texts;
    }
    std::vector<std::string> cabling_of(const std::string& node) {
        return found({{"node", node}, {"code", "W1300,i1301,1302,I1303,I1304,I1305"}});
    }

    // Runs `weft` against this API, and returns what it printed.
    std::string weft(Words arguments, int expected_status) {
        FileDescriptor socket = std::move(api::listen_on_tcp("127.0.0.1:0")->socket);
        const std::string url = fmt::format("http://127.0.0.1:{}", api::local_address(socket.get()).port);
        const auto respond = [this](api::Request request) {
            request.caller = caller;
            const Reply reply = ask(request);
            return api::Response{.status = reply.status, .body = reply.text};
        };
        const api::Listener listener(
            std::move(socket), [] { return FileDescriptor{}; },
            api::Site{{}, respond, [](const auto& /*request*/) { return 0; }, station().log.log()});
        arguments.insert(arguments.begin(), program("weft"));
        Process process(arguments, folder.path(),
                        {{"WEFT_SOCKET", ""}, {"WEFT_URL", url}, {"WEFT_TOKEN_FILE", ""}, {"TZ", "UTC"}});
        EXPECT_EQ(process.wait().value_or(-1), expected_status) << process.output();
        return process.output();
    }
    // The texts of those files of the archive, one after the other.
    std::string unpacked(const std::string& archive, const std::string& pattern = "*") {
        Process tar({"tar", "-xzOf", archive, "--wildcards", pattern}, folder.path());
        EXPECT_EQ(tar.wait().value_or(-1), 0) << pattern;
        return tar.output();
    }

    ScratchFolder folder;
    std::string caller = "a test";
};

TEST_F(Happenings, ALostLeafIsOneEventThatItsHostsFindAlsoAfterARestart) {
    start_up();
    const NodeId leaf = port("leaf0001").node;
    fabric.set_power(leaf, false);
    let_pass();
    const std::string lost = "Switch lost: leaf0001, with the links of 2 hosts: gpu01,node00003.";
    EXPECT_THAT(found({{"code", "W1300,I1302,I1304"}}), ElementsAre(lost));
    fabric.set_power(leaf, true);
    let_pass();
    EXPECT_THAT(found({{"node", "node00003"}, {"code", "I1301"}}), ElementsAre(HasSubstr("Switch up: leaf0001")));

    fabric.set_power(leaf, false);
    let_pass();
    bring_up();
    for (const std::string& name :
         {std::string("leaf0001"), std::string("GPU01"), std::string("node[00003,00007]"), std::string("gpu01 mlx5_0"),
          to_string(topology()[leaf].guid), to_string(fabric[host(3)].guid)})
        EXPECT_THAT(found({{"node", name}, {"code", "W1300"}}), ElementsAre(lost, lost)) << name;
    EXPECT_THAT(cabling_of("gpu010"), IsEmpty());
    EXPECT_THAT(cabling_of("leaf0002"), IsEmpty());
}

TEST_F(Happenings, CablesAndHostsGoAndComeWithTheirOwnCodes) {
    start_up();
    for (const PortRef end : {port("leaf0003", 3), host(4), host(6)}) fabric.cut(end);
    let_pass();
    for (const PortRef end : {port("leaf0003", 3), host(4)}) fabric.restore(end);
    let_pass();
    EXPECT_THAT(cabling_of("gpu01"), ElementsAre("Host link down: gpu01 mlx5_1 (leaf0002 port 1).",
                                                 "Host link up: gpu01 mlx5_1 (leaf0002 port 1)."));
    EXPECT_THAT(cabling_of("spine0000"), ElementsAre(HasSubstr("Cable down: "), HasSubstr("Cable up: ")));
    EXPECT_THAT(found({{"node", "gpu01"}}), Not(testing::Contains(HasSubstr("Host link down: gpu010"))));
}

TEST_F(Happenings, WarningsAndOrdersCarryTheirNodesAndAFlappingCableIsFolded) {
    start_up();
    EXPECT_EQ(post("/v1/drain", {{"target", "leaf0002:3"}}).status, 200);
    EXPECT_EQ(get("/v1/events", {{"node", "spine0000"}})["events"].at(0)["nodes"].size(), 2U);
    fabric.flap(host(6), 2s, 20);
    loop.run_for(90s);
    EXPECT_EQ(get("/v1/events", {{"code", "W1112"}})["events"].at(0)["nodes"].size(), 2U);
    const Json downs = get("/v1/events", {{"code", "I1304"}})["events"];
    ASSERT_EQ(downs.size(), 3U);
    EXPECT_EQ(downs[2]["count"], 18);
}

TEST_F(Happenings, EventsWithoutNodesAreFoundByWholeNamesAndByTime) {
    start_up();
    const store::Event::Time night = std::chrono::sys_days(std::chrono::year(2020) / 3 / 1) + 3h;
    events.add({night, Severity::warning, "W1101 old01 HCA-1 (gone7 port 2) is silent."});
    events.add({night + 1h, Severity::info, "Changed: old010 left; switch gpu010 is gone."});
    for (const char* name : {"old01", "old[01-02]", "gone7", "old01 hca-1"})
        EXPECT_THAT(found({{"node", name}}), ElementsAre(HasSubstr("silent"))) << name;
    EXPECT_THAT(found({{"node", "gpu01"}}), IsEmpty());
    EXPECT_THAT(found({{"since", "2020-03-01T03:30Z"}, {"until", "1d"}}), ElementsAre(HasSubstr("old010")));
    EXPECT_EQ(weft({"events", "--until", "2020-03-01 03:00"}, 0),
              "2020-03-01 03:00:00 W1101 old01 HCA-1 (gone7 port 2) is silent.\n");
    EXPECT_THAT(weft({"events", "--follow", "--node", "old010", "--until", "1h"}, 0),
                AllOf(HasSubstr("old010"), Not(HasSubstr("W1101"))));

    EXPECT_THAT(weft({"events", "--since", "lately"}, 2), HasSubstr("E8340 --since"));
    EXPECT_EQ(get("/v1/events", {{"since", "5"}}).verdict(), "400 E8340");
    EXPECT_EQ(get("/v1/events", {{"code", "W11"}}).verdict(), "400 E8341");
    EXPECT_EQ(get("/v1/events", {{"node", "gpu0"}}).verdict(), "404 E8342");
    EXPECT_EQ(get("/v1/events", {{"since", "1h"}, {"until", "2h"}}).verdict(), "400 E8343");
}

TEST_F(Happenings, ABundleHoldsNoSecretInAnySpelling) {
    const std::string token = "TheTokenOfThisManager0123", tls = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC";
    const std::string log = folder.write(
        "weftd.txt", fmt::format("SUBNET UP\nsaw {} and {} and 5a:fe:c0:de:12:34:56:78\nm_key....0x0DDBA11\n"
                                 "W5024 odd\n      | a # was 0xFEEDFACE77\n",
                                 token, tls));
    write(options_path,
          fmt::format("m_key 0x1badc0dedeadbeef\nsm_key 0x5afec0de12345678\nsa_key 0xc0ffee42\nlog_file {}\n"
                      "api_token_file {}\napi_tls_key {}\n",
                      log, folder.write("token", token + "\n"), folder.write("key", tls)));
    write(partitions_path,
          "# service key 0xFEEDFACE77\nDefault=0x7fff : ALL=full; # 1BADC0DEDEADBEEF\nk0x00C0FFEE42=0x12 : ALL;\n");
    fabric.set_description(host(5).node, fmt::format("{} \xff", 0x1badc0dedeadbeef));
    start_up();
    events.add(Severity::warning, "W5024 0x78563412DEC0FE5A is odd\n      | a # was 0xFEEDFACE77");

    EXPECT_THAT(weft({"bundle", "b.tar.gz"}, 0), HasSubstr("counters.json"));
    const std::string all = lower_case(unpacked("b.tar.gz"));
    for (const std::string& secret : Words{"1badc0de", fmt::to_string(0x1badc0dedeadbeef), "5afec0de", "5a:fe:c0",
                                           "dec0fe5a", "c0ffee42", "feedface", "0ddba11", token, tls})
        EXPECT_EQ(all.find(lower_case(secret)), std::string::npos) << secret;
    EXPECT_THAT(unpacked("b.tar.gz", "*/policy/partitions.conf"), HasSubstr("Default=0x7fff : ALL=full;"));
    EXPECT_THAT(unpacked("b.tar.gz", "*/weft.log"), HasSubstr("SUBNET UP"));
    EXPECT_THAT(unpacked("b.tar.gz", "*/missing.txt"), HasSubstr("counters.json: E8207"));
    for (const char* name : {"*/status.json", "*/events.json", "*/routes.json", "*/links.json", "*/partitions.json"})
        EXPECT_TRUE(Json::accept(unpacked("b.tar.gz", name))) << name;
    EXPECT_EQ(std::filesystem::status(folder.path() / "b.tar.gz").permissions(), std::filesystem::perms{0600});
    EXPECT_THAT(weft({"bundle", "b.tar.gz"}, 2), HasSubstr("E8346"));
}

TEST_F(Happenings, ABundleOfAStandbyOrWithoutTheTokenSaysWhatItLacks) {
    start_up();
    start({.priority = 9}, host(7));
    let_pass();
    caller.clear();
    weft({"bundle", "b.tar.gz"}, 0);
    EXPECT_THAT(unpacked("b.tar.gz", "*/missing.txt"),
                AllOf(HasSubstr("routes.json: E8206"), HasSubstr("policy: E8345"), HasSubstr("weft.log: E8345")));
    EXPECT_THAT(unpacked("b.tar.gz", "*/status.json"), HasSubstr("standby"));
}

TEST(Redactor, LeavesNumbersThatOnlyLookLikeAShortKeyAndHidesAllLongOnesIfItKnowsNoKeys) {
    const Config config{.m_key = 100'000};
    EXPECT_EQ(api::Redactor(&config).answer(R"({"a":100000,"b":0.100000,"c":"2100000 0x186A0 100000"})"),
              R"({"a":100000,"b":0.100000,"c":"2100000 0x[hidden] [hidden]"})");
    EXPECT_EQ(api::Redactor(nullptr).messages("port 12 has 0x1badc0de"), "port 12 has 0x[hidden]\n");
}

}  // namespace
}  // namespace weft::test
