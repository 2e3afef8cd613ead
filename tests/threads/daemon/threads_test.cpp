#include <gmock/gmock.h>

#include "daemon/daemon.hpp"
#include "sim/fabric.hpp"
#include "store/folder_storage.hpp"
#include "support/fabrics.hpp"
#include "support/process.hpp"
#include "support/recorded_log.hpp"
#include "support/scratch_folder.hpp"

namespace weft {
namespace {

TEST(DaemonThreads, BringUpRerouteAndStopWhileAnotherThreadGivesOrders) {
    const Topology topology = test::generated("fattree3 4");
    const PortRef uplink = test::port_named(topology, "leaf02-00", 3);
    const test::ScratchFolder cache;
    const test::RecordedLog log;
    std::optional<bool> succeeded;
    {
        Threads threads;
        sim::Fabric fabric(threads.loops().manager, topology, {.watchdog = true});
        const auto transport = fabric.open_port(test::port_named(topology, "node00000", 1));
        FolderStorage storage(cache.path(), threads.disk(), log.log());
        const auto config = std::make_shared<const Config>(Config{.performance = {.enabled = true}});
        Daemon daemon(threads.loops(), *transport, storage, config, log.log(), [&](bool success) {
            succeeded = success;
            threads.stop();
        });
        ASSERT_TRUE(daemon.start());

        const std::jthread orders([&] {
            const Drain drain{topology[uplink.node].guid, uplink.port};
            EXPECT_TRUE(test::eventually([&] { return log.count("SUBNET UP") == 1; }));
            daemon.manager().order_drain(drain, [](const OrderOutcome&) {});
            daemon.manager().order_sweep([](const OrderOutcome&) {});
            EXPECT_TRUE(test::eventually([&] { return log.count("is held out") == 1; }));
            daemon.manager().order_undrain(drain, [](const OrderOutcome&) {});
            EXPECT_TRUE(test::eventually([&] { return log.count("is back in use") == 1; }));
            EXPECT_TRUE(test::eventually([&] {
                daemon.counters().sweep();
                return daemon.counters().report()->find(drain.node, drain.port) != nullptr &&
                       !daemon.history().samples(drain.node, drain.port).empty();
            }));
            // The stop comes while the planning thread is at work.
            daemon.manager().order_reroute([](const OrderOutcome&) {});
            daemon.manager().stop();
        });
        threads.run();
        EXPECT_THAT(fabric.refusals(), testing::IsEmpty());
    }
    EXPECT_EQ(succeeded, true) << log.text();
    EXPECT_EQ(test::occurrences(test::contents_of(cache.path() / "guid2lid"), "\n\n"), 36U);
}

}  // namespace
}  // namespace weft
