// What reaches a standby, and when an order is answered.
#include "replica/pair.hpp"
#include "store/packing.hpp"
#include "support/scratch_folder.hpp"
#include "system/campaign/host.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

TEST_F(Pair, AnswersAnOrderOnlyOnceTheStandbyHasItOnDisk) {
    second.storage = std::make_unique<SlowDisk>(cluster.loop, second, 700ms);
    start_both();
    EXPECT_EQ(troubles_of(first) + troubles_of(second), "");
    EXPECT_EQ(second.status().master_url, first.url);
    EXPECT_EQ(order(cluster, first, &Manager::order_drain, drain_of("leaf0001", 3)), "done\n\n");
    Cluster::kill(first);
    start(second);
    EXPECT_THAT(second.status().drains, ElementsAre(drain_of("leaf0001", 3)));
    EXPECT_EQ(routes_through("leaf0001", 3), 0U);
}

TEST_F(Pair, GoesOnWithoutAStandbyAndSaysSo) {
    start_both();
    split_network();
    EXPECT_THAT(order(cluster, first, &Manager::order_drain, drain_of("leaf0001", 3)),
                AllOf(StartsWith("done"), HasSubstr("W2509"), HasSubstr(second.url)));
    calm_down();
    EXPECT_THAT(troubles_of(first), HasSubstr("W2503"));
    EXPECT_FALSE(first.status().peers.at(0).is_in_step);
    EXPECT_TRUE(second.status().drains.empty());

    cluster.network.blocked.clear();
    calm_down();
    EXPECT_EQ(troubles_of(first), "");
    EXPECT_THAT(second.status().drains, ElementsAre(drain_of("leaf0001", 3)));
}

TEST_F(Pair, SaysThatAStandbyCannotStore) {
    class FullDisk final : public Storage {
        [[nodiscard]] Durability durability(StoredItem /*item*/) const override { return Durability::failed; }
        [[nodiscard]] std::optional<Diagnostic> trouble() const override { return Diagnostic{"E9999", "is full."}; }
    };
    second.storage = std::make_unique<FullDisk>();
    start_both();
    EXPECT_THAT(order(cluster, first, &Manager::order_drain, drain_of("leaf0001", 3)), HasSubstr("is full"));
    EXPECT_THAT(troubles_of(first), HasSubstr("E2512"));
}

TEST_F(Pair, SharesOrdersIfOnlyTheStandbyCanCall) {
    cluster.network.blocked = {{first.url, second.url}};
    start_both();
    EXPECT_THAT(order(cluster, first, &Manager::order_drain, drain_of("leaf0001", 3)), StartsWith("done"));
    EXPECT_THAT(second.storage->drains(), ElementsAre(drain_of("leaf0001", 3)));
    EXPECT_EQ(second.storage->lids(), first.storage->lids());
}

TEST_F(Pair, HasTheStandbyRememberTheLidOfAnAbsentHostAndTheEvents) {
    start_both();
    const Lid lid = cluster.fabric.lid(cluster.host(3));
    cluster.fabric.set_power(cluster.host(3).node, false);
    const Mentions about{{Guid{7}, "gpu1 mlx5_0", Guid{8}}};
    first.events.add(Severity::warning, "W9999 last night", about);
    calm_down();
    kill_first();
    cluster.fabric.set_power(cluster.host(3).node, true);
    calm_down();
    EXPECT_EQ(cluster.fabric.lid(cluster.host(3)), lid);

    start(first);
    for (const Station* station : {&first, &second}) ASSERT_EQ(station->events.since(0, Severity::info, 9).size(), 1U);
    EXPECT_EQ(second.events.since(0, Severity::info, 9)[0].event.manager, "node00000");
    EXPECT_EQ(second.events.since(0, Severity::info, 9)[0].event.about, about);
}

TEST_F(Pair, TakesTheRegistrationsOfTheLastMasterEachTimeItLeads) {
    const ScratchFolder folder;
    second.storage = std::make_unique<FolderStorage>(folder.path(), cluster.loop, second.log.log());
    start_both(configured("", {{options_path, "no_clients_rereg TRUE\n"}}));
    const auto members_at = [](Station& station, Guid guid) {
        std::size_t count = 0;
        for (const store::Record& record : station.storage->journal().read(store::Topic::registrations))
            if (const auto one = store::decode_registration(record.value);
                std::holds_alternative<store::Membership>(*one))
                count += std::get<store::Membership>(*one).member == guid;
        return count;
    };
    const auto receives = [this](std::size_t host) {
        return cluster.fabric.send_data({cluster.host(1), first_multicast_lid}).copies(cluster.host(host)) == 1;
    };
    const auto join_once = [this](std::size_t host) {
        const Host joining(cluster.loop, cluster.fabric, cluster.host(host), {broadcast_mgid}, cluster.host(0), false);
        calm_down();
    };
    join_once(1);
    join_once(3);
    EXPECT_EQ(members_at(second, cluster.fabric[cluster.host(3)].guid), 1U);
    EXPECT_THAT(order(cluster, second, &Manager::set_priority, std::uint8_t{9}), StartsWith("done"));
    join_once(5);
    EXPECT_TRUE(receives(3));
    EXPECT_THAT(order(cluster, second, &Manager::set_priority, std::uint8_t{1}), StartsWith("done"));
    calm_down();
    ASSERT_TRUE(first.is_master());
    EXPECT_TRUE(receives(3));
    EXPECT_TRUE(receives(5));
    EXPECT_FALSE(receives(4));
    EXPECT_GE(FolderCopy(folder.path(), second.log.log()).take_registrations().size(), 4U);
    Cluster::kill(second);
    second.storage.reset();
}

TEST_F(Pair, SendsKeysOnlyOverAConfidentialLink) {
    const Config keyed = configured("", {{options_path, "m_key 0x5ec2e7aa5ec2e7bb\nsm_key 0x5ec2e7cc5ec2e7dd\n"}});
    std::string traffic;
    cluster.network.tap = [&](const std::string& bytes) { traffic += bytes; };
    cluster.network.is_confidential = false;
    start_both(keyed);
    const auto shows_a_key = testing::AnyOf(HasSubstr("5ec2e7"), HasSubstr("\x5e\xc2\xe7"), HasSubstr("\xe7\xc2\x5e"));
    EXPECT_FALSE(testing::Matches(shows_a_key)(traffic));
    EXPECT_EQ(troubles_of(first) + troubles_of(second), "");
    EXPECT_THAT(second.storage->keys().held, IsEmpty());

    cluster.network.is_confidential = true;
    calm_down();
    EXPECT_TRUE(testing::Matches(shows_a_key)(traffic));
    EXPECT_EQ(second.storage->keys().held, first.storage->keys().held);
}

TEST_F(Pair, ChangesNothingForAPeerOfAnotherSubnet) {
    Cluster other("fattree2 4 2 2");
    Station& stranger = other.add_station({}, other.host(7));
    other.add_station({}, other.host(0));
    other.make_peers();
    stranger.storage->save_drains({.list = {drain_of("leaf0001", 3)}});
    for (const std::uint64_t prefix : {default_subnet_prefix, default_subnet_prefix + 1}) {
        stranger.config.subnet_prefix = prefix;
        other.restart(stranger);
        other.loop.run_for(5s);
        cluster.network.serve(second.url, [&](std::string_view request, bool is_confidential, const auto& reply) {
            stranger.daemon->answer_peer(request, is_confidential, reply);
            other.loop.run_for(1ms);
            return true;
        });
        start(first);
        EXPECT_THAT(troubles_of(first),
                    HasSubstr(prefix == default_subnet_prefix ? "another subnet" : "different subnets"));
        EXPECT_THAT(first.storage->drains(), IsEmpty());
    }
}

TEST_F(Pair, ChangesNothingForANewerFormat) {
    cluster.network.tap = [](std::string& bytes) {
        bytes = store::pack(std::tuple(replica::journal_format + 1, "what follows is not known"));
    };
    second.storage->save_drains({.list = {drain_of("leaf0001", 3)}});
    start_both();
    EXPECT_THAT(troubles_of(first), AllOf(HasSubstr("E2501"), HasSubstr("Upgrade")));
    EXPECT_THAT(first.storage->drains(), IsEmpty());
}

TEST_F(Pair, IsQuietAtRest) {
    start_both(with_tenant(5));
    const std::string log = first.log.text() + second.log.text();
    std::size_t bytes = 0;
    cluster.network.tap = [&](const std::string& message) { bytes += message.size(); };
    cluster.loop.run_for(30s);
    EXPECT_LT(bytes, 30U * 10'000);
    EXPECT_EQ(first.log.text() + second.log.text(), log);
}

}  // namespace
}  // namespace weft::test
