// Other people's programs judge the SA, on the simulator.
#include <gmock/gmock.h>

#include <list>
#include <set>

#include "support/outside.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view manager_host = "node00000", other_host = "node00003";

OutsideFabric small_fabric() { return OutsideFabric(generated("fattree2 2 2 2")); }

// What saquery prints, record by record and in no order, without the fields in which the two managers may differ.
std::multiset<std::string> records(OutsideFabric& fabric, std::string_view arguments) {
    constexpr std::array free_fields{"ActCount", "MulticastFDBTop", "LocalPort", "Capability mask", "Response time"};
    const Finished finished = fabric.run(other_host, {"sh", "-c", fmt::format("exec saquery {} 2>errors", arguments)});

    Words found{fmt::format("status {}", finished.status)};
    for (const Line& line : lines(finished.output)) {
        const auto has = [&](std::string_view part) { return line.text.find(part) != std::string_view::npos; };
        if (!line.text.starts_with('\t') && has("dump:")) found.emplace_back();
        // OpenSM has the bytes of this number the wrong way round.
        const bool is_pkey_block = arguments.ends_with("PKTR") && has("Block");
        if (std::ranges::none_of(free_fields, has) && !is_pkey_block) found.back() += std::string(line.text) + '\n';
    }
    // Of a port that is down, OpenSM keeps only that fact.
    for (std::string& record : found)
        if (record.find("..Down\n") != std::string::npos) record.resize(record.find("PortInfo dump"));
    return {found.begin(), found.end()};
}

TEST(Saquery, GetsTheSameRecordsFromWeftAsFromOpensmWhoseDumpItStartsFrom) {
    constexpr std::array queries{"-c",
                                 "NR",
                                 "NR 3",
                                 "NR 99",
                                 "PIR",
                                 "PIR 3/1",
                                 "-s",
                                 "SWIR",
                                 "LR",
                                 "LR 2",
                                 "SMIR",
                                 "LFTR",
                                 "LFTR 2/0",
                                 "GIR",
                                 "SL2VL",
                                 "VLAR",
                                 "--smkey 1 PKTR",
                                 "PKTR",
                                 "PR",
                                 "--src-to-dst 1:7",
                                 "--src-to-dst 1:99",
                                 "--sgid-to-dgid fe80::1-fe80::2",
                                 "MCMR",
                                 "--smkey 1 MCMR",
                                 "-g",
                                 "SR",
                                 "IIR"};
    OutsideFabric fabric = small_fabric();
    const Topology& topology = fabric.topology();
    const std::string dump = fabric.folder().write(
        "start.dump",
        fmt::format(
            "GUIDInfo Record: base_guid={0} lid=0x0000 block_num=0x0 guid0={0} guid1=0x00000000000a11a5 "
            "guid2=0x0 guid3=0x0 guid4=0x0 guid5=0x0 guid6=0x0 guid7=0x0\n"
            "MC Group 0xc001 : mgid=0xff12000000000000:0x0000000000000007 port_gid=0x0:0x0 qkey=0x00000005 "
            "mlid=0xc001 mtu=0x84 tclass=0x00 pkey=0xffff rate=0x83 pkt_life=0x92 sl_flow_hop=0x00000000 "
            "scope_state=0x20 proxy_join=0x0\n"
            "mcm_port: port_gid=0xfe80000000000000:{0} scope_state=0x21 proxy_join=0x0\n"
            "Service Record: id=0x7 gid=0xfe80000000000000:{0} pkey=0xffff lease=0xffffffff key=0x0:0x0 "
            "name='disk one' data8=0x1:0x2 data16=0x3:0x4 data32=0x5:0x6 data64=0x7:0x8 modified_time=0x0 "
            "lease_period=0xffffffff\n"
            "InformInfo Record: subscriber_gid=0xfe80000000000000:{0} subscriber_enum=0x0 InformInfo: "
            "gid=0x0:0x0 lid_range_begin=0xffff lid_range_end=0x0 is_generic=0x1 subscribe=0x1 trap_type=0xffff "
            "trap_num=0x91 qpn_resp_time_val=0x112 node_type=0xffffff rep_addr: lid=0x0001 path_bits=0x00 "
            "static_rate=0x00 remote_qp=0x00000001 remote_qkey=0x80010000 pkey_ix=0x0000 sl=0x00\n",
            topology[topology.owner_of(lid_named(topology, other_host))].guid));

    // The dump goes through Weft, then OpenSM, then Weft again.
    const std::string options = fabric.folder().write("dumping.conf", "sa_db_dump TRUE\n");
    const auto dump_of = [](Process& manager, std::size_t members) {
        const auto path = manager.folder() / "opensm-sa.dump";
        const auto is_current = [&] {
            const std::string text = contents_of(path);
            return occurrences(text, "MC Group") == 2 && occurrences(text, "mcm_port") == members &&
                   occurrences(text, "disk one") == 1;
        };
        EXPECT_TRUE(eventually(is_current, 10s)) << contents_of(path);
        manager.stop();
        return path.string();
    };
    const auto first = fabric.start_weftd(manager_host, {"-F", options, "-S", dump});
    const auto opensm = fabric.start_opensm(manager_host, {"-F", options, "-s", "1", "-S", dump_of(*first, 1)});
    ASSERT_TRUE(opensm->wait_for("SUBNET UP"));
    // OpenSM writes its dump only after a change. Of all that this does, one join of the broadcast group remains.
    fabric.run(manager_host, {"osmtest", "-f", "m"});
    std::map<std::string_view, std::multiset<std::string>> expected;
    for (const char* query : queries) expected[query] = records(fabric, query);
    for (const char* query : {"--smkey 1 MCMR", "SR", "IIR"}) EXPECT_GE(expected[query].size(), 2U) << query;

    const auto weftd = fabric.start_weftd(manager_host, {"-S", dump_of(*opensm, 2)});
    ASSERT_TRUE(weftd->wait_for("SUBNET UP"));
    for (const char* query : queries) {
        const auto actual = records(fabric, query);
        Words missing, extra;
        std::ranges::set_difference(expected[query], actual, std::back_inserter(missing));
        std::ranges::set_difference(actual, expected[query], std::back_inserter(extra));
        if (!missing.empty() || !extra.empty())
            EXPECT_EQ(extra.empty() ? "" : extra[0], missing.empty() ? "" : missing[0]) << "saquery " << query;
    }
}

// Most of their time is osmtest's own sleeping, so they run side by side.
TEST(Osmtest, PassesItsFlows) {
    struct Trial {
        OutsideFabric fabric = small_fabric();
        std::unique_ptr<Process> weftd = fabric.start_weftd(manager_host);
        std::unique_ptr<Process> osmtest;
    };
    std::list<Trial> trials;
    for (const char* flow : {"v", "a", "s", "m", "f"}) {
        Trial& trial = trials.emplace_back();
        ASSERT_TRUE(trial.weftd->wait_for("SUBNET UP"));
        const std::string inventory = trial.fabric.folder().path() / "inventory";
        EXPECT_THAT(trial.fabric.run(other_host, {"osmtest", "-f", "c", "-i", inventory}).output, HasSubstr("\" PASS"));
        // Flow m joins a group for another port, which only the manager's own may do without the key.
        trial.osmtest = trial.fabric.start(std::string_view(flow) == "m" ? manager_host : other_host,
                                           {"osmtest", "-f", flow, "-i", inventory, "-t", "300"});
    }
    for (Trial& trial : trials) {
        EXPECT_EQ(trial.osmtest->wait(200s), 0);
        EXPECT_THAT(trial.osmtest->output(), HasSubstr("\" PASS"));
        EXPECT_THAT(trial.fabric.refusals(), IsEmpty());
    }
}

}  // namespace
}  // namespace weft::test
