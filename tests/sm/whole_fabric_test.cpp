// The scheduler under a whole manager, against relay buffers and the driver's limit.
#include <gmock/gmock.h>

#include "daemon/daemon.hpp"
#include "sim/fabric.hpp"
#include "support/fabrics.hpp"
#include "support/recorded_log.hpp"

namespace weft {
namespace {

struct ManagedFabric {
    ManagedFabric(const std::string& shape, const sim::Settings& settings)
        : topology(test::generated(shape)), fabric(loop, topology, settings) {
        EXPECT_TRUE(daemon.start());
        for (unsigned step = 0; step < 100 && !daemon.manager().status().subnet_is_up; ++step) loop.run_for(100ms);
        EXPECT_TRUE(daemon.manager().status().subnet_is_up);
    }

    EventLoop loop{EventLoop::Time::simulated};
    Topology topology;
    sim::Fabric fabric;
    std::unique_ptr<Transport> transport = fabric.open_port({NodeId{0}, PortNum{1}});
    Storage storage;
    test::RecordedLog recorded;
    Daemon daemon{Loops::all_on(loop), *transport, storage, std::make_shared<const Config>(),
                  recorded.log(),      [](bool) {}};
};

TEST(DefaultWindow, OverrunsNoRelayBufferWhereDevicesAreQuick) {
    ManagedFabric managed("fattree3 10", {.device_latency = 50us, .relay_time = 1us});
    for (unsigned sweep = 0; sweep < 3; ++sweep) {
        managed.loop.run_for(25s);
        managed.daemon.manager().reconfigure(std::make_shared<const Config>(Config{.always_sweep_fully = true}));
    }
    EXPECT_EQ(managed.fabric.statistics().overflows, 0U);
}

TEST(DriverLimit, HoldsWhenHundredsOfHostsFallSilent) {
    ManagedFabric managed("fattree3 10", {});
    for (const NodeId id : managed.topology.nodes())
        if (id != NodeId{0} && !managed.topology[id].is_switch()) managed.fabric.silence(id);
    managed.daemon.manager().reconfigure(std::make_shared<const Config>(Config{.always_sweep_fully = true}));
    managed.loop.run_for(25s);
    EXPECT_GT(managed.daemon.manager().status().all_smps.timeouts, 2 * most_outstanding_smps);
    EXPECT_THAT(managed.fabric.refusals(), testing::IsEmpty());
}

}  // namespace
}  // namespace weft
