// OpenSM and Weft get the same files. What they leave on the fabric, and what they answer, is read with
// infiniband-diags and compared.
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include "outside/drop_in/site.hpp"

namespace weft::test {
namespace {

struct Scenario {
    std::string options, partitions, qos_policy;
    std::vector<std::string> commands;
};

// By command.
using Answers = std::map<std::string, std::string>;

Answers answers_under(std::string_view manager, const Scenario& scenario) {
    Site site;
    std::string options = scenario.options;
    if (!scenario.partitions.empty())
        options += "\npartition_config_file " + site.write("partitions", scenario.partitions);
    if (!scenario.qos_policy.empty()) options += "\nqos_policy_file " + site.write("qos", scenario.qos_policy);
    site.write("options", options + '\n');
    site.write("prefixes", "0xfec0000000000001 <gate>\nfec0000000000002 *\n");
    const auto process = site.manage(manager);
    // OpenSM may say that it is done while links that it has reset are still coming back.
    EXPECT_TRUE(eventually([&] { return occurrences(site.shell("iblinkinfo"), "Active") == 12; }));

    std::string script;
    for (const std::string& command : scenario.commands) script += fmt::format("printf @@; {} 2>&1\n", command);
    const std::vector<std::string> outputs = absl::StrSplit(site.shell(script), "@@");
    Answers answers;
    for (std::size_t at = 0; at < scenario.commands.size(); ++at) answers[scenario.commands[at]] = outputs.at(at + 1);
    if (manager == "weftd") {
        EXPECT_THAT(site.refusals(), testing::IsEmpty());
    }
    return answers;
}

// Returns Weft's answers.
Answers expect_the_same(const Scenario& scenario) {
    const Answers theirs = answers_under("opensm", scenario);
    Answers ours = answers_under("weftd", scenario);
    for (const auto& [command, answer] : theirs) {
        EXPECT_EQ(ours[command], answer) << command;
        EXPECT_THAT(answer, testing::Not(testing::HasSubstr("iberror"))) << command;
    }
    return ours;
}

const Words end_ports{"[sm] 1", "[a] 1", "[b] 1", "[c] 1", "[gate] 1", "[west] 0"};
const Words switch_ports{"[west] 2", "[west] 3", "[west] 4", "[east] 1", "[east] 2"};

void ask(Scenario& scenario, fmt::format_string<const std::string&> command, const Words& subjects) {
    for (const std::string& subject : subjects) scenario.commands.push_back(fmt::format(command, subject));
}

void ask_for_settings(Scenario& scenario) {
    const std::string wanted =
        "^(Mkey|GidPrefix|SMLid|LMC|SMSL|ProtectBits|Link(Width|Speed|SpeedExt)Enabled|LinkState|NeighborMTU|"
        "VLHighLimit|OperVLs|SubnetTimeout|";
    for (const std::string& port : end_ports)
        scenario.commands.push_back(
            fmt::format("smpquery -K portinfo {} | grep -E '{}LocalPhysErr|OverrunErr)'", port, wanted));
    ask(scenario,
        "smpquery portinfo {} | grep -E "
        "'^(Link.*Enabled|NeighborMTU|VLHighLimit|OperVLs|VLStall|HoqLife|PartEnf|LocalPhys|Overrun)'",
        switch_ports);
    ask(scenario, "smpquery switchinfo {} | grep LifeTime", {"[west]", "[east]"});
}

void ask_for_partitions(Scenario& scenario) {
    ask(scenario, "smpquery pkeys {}", end_ports);
    ask(scenario, "smpquery pkeys {}", {"[east] 0", "[west] 2", "[west] 3", "[east] 1", "[east] 2"});
    // One line for each group, without the multicast LID, which is each manager's own choice.
    scenario.commands.emplace_back("saquery MCMR | grep -v -i mlid | tr -d '\\t\\n' | sed 's/MCMember/\\n/g' | sort");
}

void ask_for_paths(Scenario& scenario, const Words& queries) {
    ask(scenario, "saquery --smkey 1 PR {} | grep -E 'lid|pkey|sl|mtu|rate|pkt_life|hop' | tr -d '\\t.\\n'; echo",
        queries);
}

TEST(SameAsOpenSm, WithNoSettings) {
    Scenario scenario;
    ask_for_settings(scenario);
    ask_for_partitions(scenario);
    ask_for_paths(scenario, {"--slid [a] --dlid [b]", "--slid [a] --dlid [c]", "--slid [a] --dlid [a]"});
    EXPECT_THAT(expect_the_same(scenario)["smpquery pkeys [a] 1"], testing::HasSubstr("0: 0xffff 0x0000"));
}

TEST(SameAsOpenSm, WithEveryConstructOfPartitionsAndEveryPortSetting) {
    Scenario scenario{.options = R"(part_enforce in
m_key 0x1234
m_key_lease_period 60
subnet_prefix 0xfec0000000000007
subnet_timeout 17
packet_life_time 0x11
head_of_queue_lifetime 0x10
leaf_head_of_queue_lifetime 0x0f
vl_stall_count 6
leaf_vl_stall_count 5
local_phy_errors_threshold 4
overrun_errors_threshold 3
max_op_vls 2
sm_sl 1
prefix_routes_file <here>/prefixes)",
                      .partitions = R"(# Every construct.
Default=0x7fff, ipoib, mtu=5, rate=7 : ALL, ALL_SWITCHES=full, SELF=full,
    mgid=ff12:401b::16
    mgid=ff12:601b::2, sl=1, TClass=3 # routers
    mgid=ff15::1, Q_Key=0xBEEF, rate=3, mtu=2, FlowLabel=9
    mgid=ff12::2, scope=4, scope=5
    <gate>=full;
chosen : <a>=full, <b>=limi;
chosen : <c>;
storage = 0x8300, defmember=full, ipoib, Q_Key=0x77, TClass=8, FlowLabel=5, scope=5, sl=3 :
    mgid=ff12::3
    <a>, <b>=limited, ALL_ROUTERS, SELF; storage=0x300, Q_Key=0x77, FlowLabel=5 : <c>,
    mgid=ff12:401b::1
    <a>=full;
0x21 : ALL_CAS=full, <b>=limited, NONE;
=0x120 : <c>=full, ALL_CAS=both;
tenant=0x40, indx0 : <b>=full, <c>=limited;
empty=0x50 : ;
)"};
    ask_for_settings(scenario);
    ask_for_partitions(scenario);
    ask_for_paths(scenario, {"--slid [a] --dlid [b] --pkey 0x8300", "--slid [b] --dlid [c] --pkey 0x300",
                             "--slid [b] --dlid [c] --pkey 0x8040", "--slid [a] --dlid [b] --pkey 0xffff",
                             "--slid [a] --dlid [b] --pkey 0x8040", "--slid [a] --dlid [c]", "--slid [b] --dlid [c]",
                             "--slid [a] --dgid fec0:0:0:1::5", "--slid [a] --dgid fec0:0:0:2::5"});
    EXPECT_THAT(expect_the_same(scenario)["smpquery pkeys [b] 1"], testing::HasSubstr("0: 0x8040"));
}

TEST(SameAsOpenSm, WithEveryConstructOfQos) {
    Scenario scenario{
        .options = R"(qos TRUE
allow_both_pkeys TRUE
max_op_vls 3
qos_high_limit 2
qos_vlarb_low 0:8,1:16,2:32,3:64,6:128
qos_ca_high_limit 255
qos_ca_vlarb_high 0:4,1:2
qos_ca_sl2vl 0,1,2,3,5,5,5,12,12,15
qos_swe_sl2vl 0,1,2,3,3,2,1,0,0,1,2,3,3,2,1,15
qos_sw0_vlarb_high 1:7
qos_sw0_sl2vl 1,1,1,1
qos_rtr_vlarb_low 0:1,1:1,2:1,3:1
qos_rtr_high_limit 9)",
        .partitions =
            "Default=0x7fff, ipoib, sl=1 : ALL=full;\nblue=0x21, ipoib, sl=2 : <a>=full, <b>=full, SELF;\n"
            "red=0x22 : <a>=limited, <a>=full, <c>=both;\n",
        .qos_policy = R"(port-groups
    port-group
        name: By GUID
        use: a range and one more
        port-guid: 0x1-0x5, <c>
    end-port-group
    port-group
        name: named
        port-name: a/P1
    end-port-group
    port-group
        name: blue
        partition: blue
    end-port-group
    port-group
        name: red
        pkey: 0x22
    end-port-group
    port-group
        name: kinds
        node-type: ROUTER, SELF
    end-port-group
end-port-groups
qos-setup
end-qos-setup
qos-levels
    qos-level
        name: DEFAULT
        sl: 0
    end-qos-level
    qos-level
        name: Limited
        use: every limit
        sl: 1
        mtu-limit: 3
        rate-limit: 6
        packet-life: 12
    end-qos-level
    qos-level
        name: Blue
        sl: 2
        pkey: 0x21
    end-qos-level
    qos-level
        name: Three
        sl: 3
    end-qos-level
end-qos-levels
qos-match-rules
    qos-match-rule
        qos-class: 7-9, 11
        destination: By GUID
        qos-level-name: Limited
    end-qos-match-rule
    qos-match-rule
        service-id: 0x100-0x1ff
        source: blue
        qos-level-name: blue
    end-qos-match-rule
    qos-match-rule
        service-id: 0x200
        source: named
        destination: kinds
        qos-level-name: Three
    end-qos-match-rule
    qos-match-rule
        pkey: 0x22
        source: red, kinds
        qos-level-name: Three
    end-qos-match-rule
end-qos-match-rules
qos-ulps
    default : 5
    sdp, port-num 10-20 : 1
    sdp : 2
    rds, port-num 7 : 3
    rds : 4
    iser, port-num 900 : 5
    iser : 6
    ipoib, pkey 0x21 : 7
    ipoib : 8
    any, service-id 0x6234 : 1
    any, pkey 0x22 : 2
    srp, target-port-guid <gate> : 4
    any, source-port-guid <c> : 5
    any, target-port-guid <sm> : 6
    any, source-target-port-guid <a>, <c> : 7
end-qos-ulps
)"};
    ask_for_settings(scenario);
    ask_for_partitions(scenario);
    // With allow_both_pkeys, OpenSM shows a caller only the groups of partitions in which it is a limited member.
    scenario.commands.back() += " | grep 8021";
    for (const Words& ports : {end_ports, switch_ports}) {
        ask(scenario, "smpquery sl2vl {}", ports);
        ask(scenario, "smpquery vlarb {}", ports);
    }
    for (const char* more :
         {"", "--service_id 0x10014", "--service_id 0x10015", "--service_id 0x1060007", "--service_id 0x10648ca",
          "--service_id 0x1060384", "--service_id 0x1060cbc", "--service_id 0x6234", "--service_id 0x180 --pkey 0x8021",
          "--service_id 0x200", "--pkey 0x8021", "--pkey 0xffff", "--qos_class 8"})
        ask_for_paths(scenario, {fmt::format("--slid [a] --dlid [b] {}", more)});
    ask_for_paths(scenario,
                  {"--slid [a] --dlid [c] --qos_class 11", "--slid [a] --dlid [c] --qos_class 10",
                   "--slid [c] --dlid [a] --pkey 0x8022", "--slid [a] --dlid [c] --service_id 0x180",
                   "--slid [c] --dlid [b] --service_id 0x180", "--slid [b] --dlid [c]", "--slid [b] --dlid [gate]",
                   "--slid [b] --dlid [sm]", "--slid [b] --dlid [sm] --service_id 0x200",
                   "--slid [b] --dlid [a] --service_id 0x200", "--slid [a] --dlid [gate] --service_id 0x200"});
    EXPECT_THAT(expect_the_same(scenario)["smpquery pkeys [c] 1"], testing::HasSubstr("0x0022 0x8022"));
}

}  // namespace
}  // namespace weft::test
