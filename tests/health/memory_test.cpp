// What is remembered of a fabric, under churn and from records that make no sense.
#include <gtest/gtest.h>

#include "health/memory/seen_fabric.hpp"
#include "health/rails.hpp"

namespace weft::test {
namespace {

using store::Topic;

TEST(SeenFabric, StaysBoundedWhileAdaptersComeMoveAndGo) {
    Topology topology = generated("fattree2 2 2 1");
    store::Journal journal;
    health::SeenFabric seen({}, 20);
    for (std::uint64_t round = 1; round <= 100; ++round) {
        const PortRef adapter{topology.add_node({.guid = Guid{round}}, 1), PortNum{1}};
        topology.add_end_port(adapter, Guid{round});
        for (const unsigned port : {1, 2}) {
            topology.connect(adapter, port_named(topology, "leaf0001", port));
            journal.apply(Topic::seen, seen.observe(topology));
        }
        ASSERT_LE(journal.read(Topic::seen).size(), 20U);
    }
    EXPECT_TRUE(health::SeenFabric(journal.read(Topic::seen)).observe(topology).empty());
}

TEST(SeenFabric, MendsDamagedRecords) {
    const Topology topology = generated("fattree2 2 2 1");
    store::Journal journal;
    journal.apply(Topic::seen, health::SeenFabric({}).observe(topology));
    const std::vector<store::Record> sound = journal.read(Topic::seen);
    for (std::size_t record = 0; record < sound.size(); ++record)
        for (std::size_t byte = 0; byte < sound[record].value.size(); ++byte) {
            std::vector<store::Record> damaged = sound;
            damaged[record].value[byte] ^= 3;
            health::SeenFabric seen(damaged);
            std::ignore = seen.whole();
            seen.observe(topology);
            ASSERT_EQ(seen.whole().nodes().size(), topology.nodes().size()) << record << " " << byte;
        }
}

}  // namespace
}  // namespace weft::test
