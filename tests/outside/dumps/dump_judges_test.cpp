// Our files and verdicts against programs that we did not write.
#include <gmock/gmock.h>

#include "dumps/readers.hpp"
#include "dumps/writers.hpp"
#include "routing/engines.hpp"
#include "support/outside.hpp"
#include "verify/verifier.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

std::string ibdmchk(const Topology& topology, const Routes& routes, const Words& options = {}) {
    const ScratchFolder folder;
    value_of(write_dump_files({topology, routes, EndPortId{0}}, folder.path()));
    std::string levels;
    for (const EndPortId from : topology.end_ports())
        for (const EndPortId to : topology.end_ports())
            levels += fmt::format("{} {} {}\n", topology.node_of(from).guid, topology[to].lid,
                                  routes.vls->sl_between(topology[from].attachment.id, topology[to].attachment.id));
    // It may crash as it exits, so its output must not wait in a buffer.
    Words command{"stdbuf", "-oL", "ibdmchk", "-s", "opensm-subnet.lst", "-f", "opensm.fdbs", "-m", "opensm.mcfdbs"};
    if (routes.vls->count > 1) command.insert(command.end(), {"-c", folder.write("levels", levels)});
    command.insert(command.end(), options.begin(), options.end());
    Process process(command, folder.path());
    process.wait();
    return process.output();
}

TEST(Ibdmchk, FindsEveryPathAndNoLoopInOurDumps) {
    for (const char* recipe : {"fattree3 6 --fail-links 8 --io-hosts 2", "torus 4x4 1", "dragonfly 3 1 1"}) {
        const Topology topology = generated(recipe);
        const std::string report = ibdmchk(topology, *find_engine("auto")->route(topology, {}), {"-a"});
        const std::size_t ports = topology.end_ports().size();
        EXPECT_THAT(report, HasSubstr(fmt::format("Scanned:{} paths", ports * (ports - 1)))) << recipe;
        EXPECT_THAT(report, HasSubstr("no credit loops found")) << recipe;
        EXPECT_THAT(report, testing::Not(HasSubstr("-E-"))) << recipe;
    }
}

TEST(Ibdmchk, AgreesOnWhichRoutingsCanDeadlock) {
    std::array<int, 2> seen{};
    for (int seed = 1; seed <= 24; ++seed) {
        const Topology topology = generated(fmt::format("random {} 3 1 --seed {}", 4 + (seed % 8), seed));
        Routes routes = *find_engine("minhop")->route(topology, {.allow_credit_loops = true});
        if (seed % 2 == 0) {
            VlAssignment& lanes = routes.vls.edit();
            lanes.count = 2;
            lanes.sls.resize(topology.switches().size());
            for (const SwitchId a : topology.switches())
                for (const SwitchId b : topology.switches()) lanes.sls[a].add(Sl{a.value() * b.value() % 7 / 6});
        }
        const bool safe = verify_host_routes(topology, routes).credit_loop.empty();
        EXPECT_THAT(ibdmchk(topology, routes),
                    HasSubstr(safe ? "no credit loops found" : "-E- credit loops in routing"))
            << seed;
        ++seen[safe];
    }
    EXPECT_THAT(seen, testing::Each(testing::Gt(3)));
}

TEST(Ibdmchk, AgreesOnHowManyPairsAHoleLoses) {
    const Topology topology = generated("fattree3 4");
    Routes routes = *find_engine("auto")->route(topology, {});
    routes.tables[switch_named(topology, "leaf01-00")].set(Lid{1}, no_port);
    routes.tables[switch_named(topology, "leaf00-00")].set(Lid{2}, no_port);
    EXPECT_THAT(ibdmchk(topology, routes),
                HasSubstr(fmt::format("Found {} missing paths", verify(topology, routes).lost_host_pairs)));
}

// Our fabric file goes into ibsim and our tables into OpenSM; both come back through the standard tools.
TEST(OpenSm, LoadsOurFilesAndWeLoadItsOwn) {
    Topology original = generated("fattree3 4 --fail-links 5");
    original.describe(NodeId{3}, "rack=4 # HCA-1");
    OutsideFabric fabric(original, Simulator::ibsim);
    const Routes routes = *find_engine("auto")->route(original, {});
    value_of(write_dump_files({original, routes}, fabric.folder().path()));
    const auto manager = fabric.start_opensm(
        "", {"-R", "file,no_fallback", "-D", "0x43", "-U", fabric.folder().path() / "opensm-lfts.dump"});
    ASSERT_TRUE(manager->wait_for("SUBNET UP")) << manager->output();

    for (const Words& command :
         {Words{"ibnetdiscover"}, Words{"ibnetdiscover", "-p"}, Words{"ibnetdiscover", "-g", "-f"}}) {
        const Topology found = parsed(fabric.run("", command).output);
        ASSERT_EQ(found.end_ports().size(), original.end_ports().size());
        for (const EndPortId id : original.end_ports()) {
            const EndPortId same = found.find_end_port(original[id].guid);
            EXPECT_EQ(found.name(same), original.name(id));
            EXPECT_TRUE(!found.is_host(same) || found[found[same].at].link == original[original[id].at].link);
        }
    }
    ASSERT_TRUE(eventually([&] { return std::filesystem::exists(manager->folder() / "opensm.mcfdbs"); }));
    for (const std::string& text :
         {fabric.run("", {"dump_fts"}).output, contents_of(manager->folder() / "opensm-lfts.dump")}) {
        Diagnostics warnings;
        EXPECT_TRUE(place_tables(original, value_of(read_tables(text, "t")), warnings) == routes.tables);
    }
    EXPECT_TRUE(read_hop_matrix(contents_of(manager->folder() / "opensm-lid-matrix.dump"), "m"));
}

}  // namespace
}  // namespace weft::test
