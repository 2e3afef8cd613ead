#include <gtest/gtest.h>

#include <latch>
#include <thread>

#include "store/folder_storage.hpp"
#include "support/administered.hpp"
#include "support/recorded_log.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

TEST(Threads, EveryJoinIsAnsweredAndStoredWhileSnapshotsAndTrapsArrive) {
    constexpr unsigned joins = 500;
    Topology topology = generated("fattree3 4");
    Snapshot snapshot = snapshot_of(topology);
    const EndPort host = topology[snapshot.own_port];
    const ScratchFolder folder;
    RecordedLog log;
    EventLoop sa_loop(EventLoop::Time::real), writer_loop(EventLoop::Time::real);
    {
        std::latch unanswered(joins);
        Outbox outbox([&](const Address&, wire::Bytes) { unanswered.count_down(); });
        FolderStorage storage(folder.path(), writer_loop, log.log());
        FakeManager manager;
        sa::Administrator administrator({sa_loop, outbox, manager, log.log()}, &storage);
        administrator.publish(std::make_shared<const Snapshot>(snapshot));

        const std::jthread sa_thread([&] { sa_loop.run(); }), writer_thread([&] { writer_loop.run(); });
        const std::jthread receive_thread([&] {
            wire::McMemberRecord member{.port_gid = {0, host.guid}, .pkey = default_pkey, .join_state = 1};
            for (unsigned i = 0; i < joins; ++i)
                administrator.receive({{host.lid, 1}, sa_request(wire::Method::set, member, linux_mask::creation, i)});
        });
        for (std::uint8_t change = 0; change < 100; ++change) {
            topology.describe(host.at.node, std::to_string(change));
            snapshot.topology = std::make_shared<const Topology>(topology);
            snapshot.records[host.at.node].edit().info.revision = change;
            administrator.publish(std::make_shared<const Snapshot>(snapshot));
            administrator.forward({.issuer = host.lid});
            storage.save_lids({{host.guid, host.lid, host.lid, change}});
            EXPECT_EQ(administrator.statistics().refused, 0U);
        }
        unanswered.wait();
        sa_loop.stop();
        writer_loop.stop();
    }
    EXPECT_EQ(FolderStorage(folder.path(), writer_loop, log.log()).take_registrations().size(), 1 + (2 * joins));
}

}  // namespace
}  // namespace weft::test
