#include "sm/steps/managed.hpp"
#include "store/text/key_files.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

constexpr const char* keyed_tree = "fattree2 2 2 2";

std::multiset<std::uint64_t> keys_on(Managed& site) {
    std::multiset<std::uint64_t> keys;
    for (const EndPortId id : site.topology().end_ports()) keys.insert(site.fabric[site.topology()[id].at].info.m_key);
    return keys;
}

// Whatever key a port holds must be on record, at any moment.
void expect_all_on_record(Managed& site) {
    const KeyRecords& records = site.station().storage->keys();
    for (const EndPortId id : site.topology().end_ports()) {
        const std::pair entry{site.topology()[id].guid, site.fabric[site.topology()[id].at].info.m_key};
        ASSERT_TRUE(entry.second == 0 || records.held.contains(entry) || records.pending.contains(entry));
    }
}

TEST(Keys, AChangeSurvivesAKillAtAnyMoment) {
    for (const std::string settings : {"m_key_protection_level 0", "m_key_protection_level 1",
                                       "m_key_protection_level 2", "m_key_protection_level 2\nm_key_per_port TRUE"}) {
        for (const std::size_t changed_before_kill : {0, 1, 4, 8}) {
            SCOPED_TRACE(fmt::format("{}, killed after {}", settings, changed_before_kill));
            Managed site(keyed_tree);
            site.write(options_path, settings + "\nm_key 0x5ec7e701");
            site.bring_up();
            const auto old_keys = keys_on(site);
            const auto changed = [&] {
                return std::ranges::count_if(keys_on(site), [&](auto key) { return !old_keys.contains(key); });
            };

            site.write(options_path, settings + "\nm_key 0x5ec7e702");
            site.begin_reload();
            for (int step = 0; step < 10'000 && std::cmp_less(changed(), changed_before_kill); ++step)
                site.loop.run_for(2us);
            expect_all_on_record(site);
            Cluster::kill(site.station());
            site.loop.run_for(1ms);

            // The operator even changes it once more.
            site.write(options_path, settings + "\nm_key 0x5ec7e703");
            site.bring_up();
            EXPECT_EQ(site.faults(), "");
            EXPECT_EQ(changed(), 8);
            EXPECT_EQ(keys_on(site).count(0x5ec7e703), settings.ends_with("TRUE") ? 0 : 8);
            EXPECT_THAT(site.station().storage->keys().pending, testing::IsEmpty());
            expect_all_on_record(site);
            EXPECT_EQ(site.logged("5ec7e7"), 0);
        }
    }
}

TEST(Keys, EachPortCanHaveItsOwnAndLoseItAgain) {
    Managed site(keyed_tree);
    site.write(options_path, "m_key 1\nm_key_per_port TRUE\nm_key_protection_level 2\nm_key_lease_period 600");
    site.bring_up();
    const auto keys = keys_on(site);
    EXPECT_EQ(std::set(keys.begin(), keys.end()).size(), 8);
    EXPECT_EQ(site.fabric[site.host(1)].info.m_key_lease_seconds, 600);

    site.fabric.reboot(site.host(2).node);
    site.loop.run_for(100ms);
    site.expect_calm();
    EXPECT_EQ(keys_on(site), keys);

    site.write(options_path, "m_key 0");
    site.reload();
    EXPECT_EQ(keys_on(site).count(0), 8);
    EXPECT_THAT(site.station().storage->keys().held, testing::IsEmpty());
}

TEST(Keys, ProtectionThatALeaseHasLiftedIsPutBack) {
    Cluster cluster(keyed_tree);
    cluster.start({.m_key = 7, .m_key_protection = 2, .m_key_lease_seconds = 60});
    ASSERT_TRUE(cluster.settle());
    const std::array ports{cluster.host(2), cluster.port("leaf0001", 0)};
    for (const PortRef port : ports) cluster.fabric.edit(port.node).ports[port.port].info.m_key_protection = 0;
    cluster.loop.run_for(11s);
    for (const PortRef port : ports) EXPECT_EQ(cluster.fabric[port].info.m_key_protection, 2);
}

TEST(Keys, NoneIsWrittenThatCannotBeSaved) {
    struct FullDisk : Storage {
        [[nodiscard]] Durability durability(StoredItem) const override { return Durability::failed; }
        [[nodiscard]] std::shared_ptr<const KeyRecords> safe_keys() const override {
            return std::make_shared<const KeyRecords>();
        }
    };
    Managed site(keyed_tree);
    site.bring_up();
    Cluster::kill(site.station());
    site.station().storage = std::make_unique<FullDisk>();
    site.write(options_path, "m_key 7\nm_key_protection_level 2");
    site.bring_up();
    EXPECT_EQ(site.faults(), "");
    EXPECT_EQ(keys_on(site).count(0), 8);
    EXPECT_EQ(site.logged("cannot be stored"), 1);
}

TEST(KeyFiles, ArePrivateAndComeBackAsWritten) {
    const ScratchFolder folder;
    const KeyRecords records{
        {{Guid{1}, 0x10}}, {{Guid{1}, 0x11}, {Guid{1}, 0x12}}, {{{Guid{1}, PortNum{12}}, {Guid{2}, PortNum{1}}}}};
    ASSERT_TRUE(write_key_files(folder.path(), {}, records));
    EXPECT_EQ(contents_of(folder.path() / "guid2mkey"), "0x0000000000000001 0x0000000000000010\n\n");
    for (const auto& file : std::filesystem::directory_iterator(folder.path()))
        EXPECT_EQ(file.status().permissions(), std::filesystem::perms(0600)) << file;

    folder.write("guid2mkey", "0x1 0x10\r\n\r\n0x2 0x5ec7e7z\r\n0x3 0x0");
    folder.write("neighbors", "0x1:12 0x2:1\n0x1:268 0x3:1");
    const RecordedLog log;
    const auto read = read_key_files(folder.path(), log.log());
    EXPECT_TRUE(std::tie(read->held, read->pending, read->neighbours) ==
                std::tie(records.held, records.pending, records.neighbours));
    EXPECT_EQ(log.count("guid2mkey:3"), 1);
    EXPECT_EQ(log.count("5ec7e7"), 0);
}

}  // namespace
}  // namespace weft::test
