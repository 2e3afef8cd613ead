// The SA and the virtual ports of hand-made snapshots.
#include "snapshot/virtual_ports.hpp"

#include "config/partitions/tenants.hpp"
#include "sa/bench.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using wire::McMemberRecord;
using wire::PathRecord;
using wire::ServiceRecord;

constexpr Guid red1{0xA1}, red2{0xA2}, blue1{0xB1}, red3{0xC1};
constexpr Pkey red_key{0x8010}, blue_key{0x8020};
constexpr Lid red2_lid{300};
constexpr Gid red_group{0xFF12'0000'0000'0000, Guid{0x10}};

Gid gid_with(Guid port) { return {default_subnet_prefix, port}; }

// red1 and blue1 share the LID of host b. red2, on host c, has its own.
class SaVirtualPorts : public SaBench {
protected:
    SaVirtualPorts() {
        config.virtual_ports.mode = VirtualPortOptions::manage;
        set_pkeys("b", {0x7FFF});
        set_pkeys("c", {0x7FFF});
        add("b", 1, red1, red_key);
        add("b", 2, blue1, blue_key);
        add("c", 1, red2, red_key, red2_lid);
        demands.clear();
    }

    // As a manager does when nothing else has changed.
    void publish_virtual_ports() {
        snapshot.virtual_ports = std::make_shared<const VirtualPorts>(ports);
        administrator.publish(std::make_shared<const Snapshot>(snapshot));
        loop.run_for(1ms);
    }
    void add(const char* host, std::uint16_t index, Guid port, Pkey key, Lid own_lid = {}) {
        const std::vector keys{default_pkey.limited(), key};
        ports.put({.owner = topology.owner_of(lid(host)),
                   .index = index,
                   .info = {.state = wire::PortState::active, .needs_lid = own_lid != Lid{}, .guid = port},
                   .node = {.local_port = PortNum{1}, .port_count = 1, .node_guid = Guid{port.value() << 8}},
                   .description = "a guest",
                   .lid = own_lid != Lid{} ? own_lid : lid(host),
                   .pkeys = keys,
                   .granted_pkeys = keys,
                   .pkey_state = PkeyState::acknowledged});
        publish_virtual_ports();
    }
    void change(Guid port, const std::function<void(VirtualPort&)>& edit) {
        VirtualPort changed = *ports.find(port);
        edit(changed);
        ports.put(changed);
        publish_virtual_ports();
    }
    void end(Guid port) {
        ports.erase(ports.find(port)->owner, ports.find(port)->index);
        publish_virtual_ports();
    }

    [[nodiscard]] Address address_of(Guid port) const {
        return {.lid = ports.find(port)->lid, .queue_pair = 1, .global = GlobalRoute{.gid = gid_with(port)}};
    }
    template <class Record>
    SaAnswer<Record> send(const Address& from, const wire::Mad& request) {
        replies.clear();
        administrator.receive({from, request});
        loop.run_for(1ms);
        return replies.empty() ? SaAnswer<Record>{} : SaAnswer<Record>::of(replies.back().bytes);
    }
    template <class Record>
    SaAnswer<Record> ask_as(Guid port, Method method, const Record& record, wire::ComponentMask components,
                            std::uint64_t key = 0) {
        return send<Record>(address_of(port), sa_request(method, record, components, ++transaction, key));
    }

    static constexpr auto both_gids = mask_of(&PathRecord::source_gid, &PathRecord::destination_gid);
    static PathRecord between(Guid from, Guid to) {
        return {.destination_gid = gid_with(to), .source_gid = gid_with(from)};
    }
    SaAnswer<PathRecord> path(Guid from, Guid to) { return ask_as(from, Method::get, between(from, to), both_gids); }

    static McMemberRecord member(Guid port, const Gid& address = red_group, Pkey key = red_key) {
        return {.mgid = address, .port_gid = gid_with(port), .q_key = 1, .pkey = key, .join_state = wire::join::full};
    }
    SaAnswer<McMemberRecord> join(Guid port, const Gid& address = red_group, Pkey key = red_key) {
        return ask_as(port, Method::set, member(port, address, key), linux_mask::creation);
    }
    SaAnswer<ServiceRecord> offer(Guid caller, Guid port) {
        return ask_as(caller, Method::set, ServiceRecord{.service_id = 7, .gid = gid_with(port), .pkey = red_key},
                      mask_of(&ServiceRecord::service_id, &ServiceRecord::gid, &ServiceRecord::pkey));
    }
    void subscribe(Guid port, std::uint16_t trap) {
        const wire::InformInfo wanted{.first_lid = permissive_lid,
                                      .generic = 1,
                                      .subscribe = 1,
                                      .type = 0xFFFF,
                                      .number = trap,
                                      .producer = 0xFF'FFFF};
        EXPECT_TRUE(ask_as(port, Method::set, wanted, 0).ok());
    }
    // A membership with its group, a service and a subscription.
    void register_all(Guid port) {
        EXPECT_TRUE(join(port).ok());
        EXPECT_TRUE(offer(port, port).ok());
        subscribe(port, 66);
    }
    // Answers each Report. Returns for each its addressee, its trap and its subject.
    std::vector<std::tuple<Guid, unsigned, Guid>> heard() {
        loop.run_for(10ms);
        std::vector<std::tuple<Guid, unsigned, Guid>> found;
        while (!reports.empty())
            for (Sent& report : std::exchange(reports, {})) {
                const wire::Notice notice =
                    wire::decode<wire::IssuedNotice>(wire::Bytes(report.bytes).subspan(wire::sa_header_size)).notice;
                found.emplace_back(report.to.global.value().gid.guid, static_cast<unsigned>(notice.number),
                                   wire::decode<wire::GidDetails>(notice.details).gid.guid);
                report.bytes[3] = static_cast<std::uint8_t>(Method::report_response);
                administrator.receive({report.to, report.bytes});
                loop.run_for(10ms);
            }
        return found;
    }

    store::Registrations registrations_of(sa::Administrator& asked) {
        store::Registrations found;
        asked.read_registrations([&](store::Registrations all) { found = std::move(all); });
        loop.run_for(1ms);
        return found;
    }
    // But for the broadcast group, which is always there.
    std::size_t registered() { return registrations_of(administrator).size() - 1; }
    std::vector<std::pair<Guid, MulticastRole>> tree_changes() {
        std::vector<std::pair<Guid, MulticastRole>> found;
        for (const auto& each : take_demands<MembershipChange>()) found.emplace_back(each.port, each.role);
        return found;
    }

    VirtualPorts ports;
};

TEST_F(SaVirtualPorts, APathHasTheirLidsTheirKeyTheirHostsRouteAndAHopLimit) {
    const auto found = path(red1, red2);
    EXPECT_EQ(std::tuple(found->source_lid, found->destination_lid, found->pkey, found->hop_limit, found->reversible),
              std::tuple(lid("b"), red2_lid, red_key, 2, true));
    EXPECT_EQ(wire::megabits_of(found->rate.value), 40'000U);
    EXPECT_EQ(replies.back().to, address_of(red1)) << "the answer has a GRH";

    config.virtual_ports.hop_limit = 5;
    publish();
    EXPECT_EQ(ask("a", Method::get, between(guid("a"), blue1), both_gids)->hop_limit, 5);
    EXPECT_EQ(ask("a", Method::get, between(guid("a"), guid("b")), both_gids)->hop_limit, 0);
    EXPECT_THAT(table("a", between(guid("a"), {}), mask_of(&PathRecord::source_gid)), SizeIs(6 + 3));
}

TEST_F(SaVirtualPorts, OnlyOneWithItsLidAndItsKeysHasPaths) {
    EXPECT_FALSE(path(red1, red3).ok());
    add("c", 2, red3, red_key);
    EXPECT_EQ(path(red1, red3)->destination_lid, lid("c"));
    change(red3, [](VirtualPort& port) { port.info.state = wire::PortState::init; });
    EXPECT_TRUE(path(red3, red1).ok()) << "it may have been activated since this snapshot";
    change(red3, [](VirtualPort& port) { port.pkey_state = PkeyState::in_doubt; });
    EXPECT_FALSE(path(red1, red3).ok());
    end(red2);
    EXPECT_FALSE(path(red1, red2).ok());
}

TEST_F(SaVirtualPorts, ThoseOnOneLidHaveEachTheirOwnPartitionsAndNoneOfTheirHosts) {
    set_pkeys("b", {0xFFFF, 0x8010});
    EXPECT_FALSE(path(blue1, red2).ok());
    EXPECT_FALSE(path(blue1, guid("c")).ok());
    EXPECT_FALSE(ask_as(blue1, Method::get, between(red1, red2), both_gids).ok());
    EXPECT_FALSE(ask_as(blue1, Method::get, between(red1, red2), both_gids, config.sa_key).ok());
    EXPECT_FALSE(join(blue1).ok());
    EXPECT_TRUE(join(red1).ok());
    EXPECT_THAT(ask_as(blue1, Method::get_table, McMemberRecord{.mgid = red_group}, 1).records, IsEmpty());
    PathRecord intruding = between(guid("b"), blue1);
    intruding.pkey = blue_key;
    EXPECT_FALSE(ask("b", Method::get, intruding, both_gids | mask_of(&PathRecord::pkey)).ok());
}

TEST_F(SaVirtualPorts, AHostsChangeIsSeenThoughItComesWithOneOfAVirtualPort) {
    const PathRecord wanted = between(guid("b"), guid("c"));
    EXPECT_FALSE(ask("b", Method::get, wanted, both_gids).ok());
    record_of("b").pkeys = {default_pkey};
    add("c", 2, red3, red_key);
    EXPECT_TRUE(ask("b", Method::get, wanted, both_gids).ok());
}

TEST_F(SaVirtualPorts, NoneSpeaksForAnother) {
    set_pkeys("b", {0xFFFF, 0x8010});
    add("b", 3, red3, red_key);
    ASSERT_TRUE(join(red1).ok());
    for (const Guid other : {red1, guid("b")}) {
        EXPECT_EQ(ask_as(red3, Method::set, member(other), linux_mask::creation).status, refusal::denied);
        EXPECT_EQ(offer(red3, other).status, refusal::denied);
    }
    EXPECT_FALSE(ask_as(red3, Method::delete_record, member(red1), linux_mask::leave).ok());
    EXPECT_FALSE(ask("b", Method::delete_record, member(red1), linux_mask::leave).ok());
    const wire::GuidInfoRecord alias{.lid = lid("b"), .table = {{Guid{}, Guid{0xD1}}}};
    EXPECT_EQ(ask_as(red1, Method::set, alias, 0x23).status, refusal::denied);

    Address forged = address_of(red1);
    forged.lid = lid("c");
    EXPECT_EQ(send<PathRecord>(forged, sa_request(Method::get, between(red1, red2), both_gids, 1)).status,
              std::nullopt);
    EXPECT_EQ(log.count("W1450"), 1U);
}

TEST_F(SaVirtualPorts, AnUnknownGidIsNotTakenForItsHostAndIsNewsOnlyIfNoneIsManaged) {
    const Address former = address_of(red1);
    const wire::Mad request = sa_request(Method::get, between(guid("b"), guid("a")), both_gids, 1);
    end(red1);
    EXPECT_EQ(send<PathRecord>(former, request).status, std::nullopt);
    EXPECT_EQ(log.count("W145"), 0U);
    config.virtual_ports.mode = VirtualPortOptions::ignore;
    publish();
    EXPECT_EQ(send<PathRecord>(former, request).status, std::nullopt);
    EXPECT_EQ(log.count("W1451"), 1U);

    Address host = former;
    host.global->gid = gid("b");
    EXPECT_TRUE(send<PathRecord>(host, request).ok());
}

TEST_F(SaVirtualPorts, NoAliasHasTheGuidOfOne) {
    const auto alias_given = [&](Guid wanted) {
        return ask("a", Method::set, wire::GuidInfoRecord{.lid = lid("a"), .table = {{Guid{}, wanted}}}, 0x23)
            ->table.guids[1];
    };
    for (const Guid taken : {red1, wire::well_known_sa_guid}) EXPECT_EQ(alias_given(taken), Guid{});
    EXPECT_EQ(alias_given(red3), red3);
    add("c", 2, red3, red_key);
    EXPECT_EQ(registered(), 1U) << "the manager will turn that one away";
    end(red3);
    add("a", 1, red3, red_key);
    EXPECT_EQ(registered(), 0U) << "its own host has made the alias a virtual port";

    const Guid expected{0xD1};
    auto tenants = std::make_shared<Tenants>();
    tenants->put({.pkey = red_key.limited(), .name = "red", .members = {{expected, {}}}});
    config.tenants = tenants;
    publish();
    EXPECT_EQ(alias_given(expected), Guid{});
}

TEST_F(SaVirtualPorts, EachHasItsOwnQuotaAndTransactions) {
    config.groups_per_port = 1;
    publish();
    const Gid other{red_group.prefix, Guid{0x20}};
    EXPECT_TRUE(join(red1).ok());
    EXPECT_EQ(join(red1, other).status, refusal::no_resources);
    transaction = 0;
    EXPECT_EQ(join(blue1, other, blue_key)->port_gid, gid_with(blue1));
    EXPECT_THAT(log.text(), testing::HasSubstr("virtual port 1 (0x00000000000000a1) of b"));
}

TEST_F(SaVirtualPorts, OneThatFloodsDelaysNoOtherOnItsLid) {
    for (unsigned count = 0; count < 5000; ++count)
        administrator.receive({address_of(red1), sa_request(Method::get, wire::ClassPortInfo{}, 0, count)});
    administrator.receive({address_of(blue1), sa_request(Method::get, wire::ClassPortInfo{}, 0, 1)});
    loop.run_for(1ms);
    EXPECT_EQ(replies.at(1).to, address_of(blue1));
}

TEST_F(SaVirtualPorts, ATreeLeadsToTheHostUntilItsLastMemberHasGone) {
    add("b", 3, red3, red_key);
    EXPECT_TRUE(join(red1).ok());
    EXPECT_TRUE(join(red3).ok());
    end(red1);
    EXPECT_THAT(tree_changes(), ElementsAre(std::pair(guid("b"), MulticastRole::receiver)));
    end(red3);
    EXPECT_THAT(tree_changes(), ElementsAre(std::pair(guid("b"), MulticastRole::none)));
}

TEST_F(SaVirtualPorts, OneThatLosesAKeyLosesWhatItHadInThatPartition) {
    register_all(red1);
    EXPECT_EQ(registered(), 4U);
    change(red1, [](VirtualPort& port) { port.granted_pkeys.pop_back(); });
    EXPECT_EQ(registered(), 1U) << "only the subscription";
    EXPECT_FALSE(path(red2, red1).ok());
}

TEST_F(SaVirtualPorts, OneThatEndsRestartsMovesOrLosesItsHostLosesAll) {
    register_all(red1);
    end(red1);
    EXPECT_EQ(registered(), 0U);

    register_all(red2);
    change(red2, [](VirtualPort& port) { port.info.state = wire::PortState::init; });
    EXPECT_EQ(registered(), 0U);

    register_all(red2);
    change(red2, [](VirtualPort& port) { port.info.state = wire::PortState::active; });
    EXPECT_EQ(registered(), 4U);
    ports.erase(ports.find(red2)->owner, 1);
    add("b", 1, red2, red_key);
    EXPECT_EQ(registered(), 0U);

    register_all(red2);
    unplug("b");
    EXPECT_EQ(registered(), 0U);
}

TEST_F(SaVirtualPorts, OnlyTheirPartitionsHearThemComeAndGo) {
    for (const Guid port : {red1, blue1}) subscribe(port, 0xFFFF);
    add("c", 2, red3, red_key);
    change(red3, [](VirtualPort& port) { port.info.state = wire::PortState::init; });
    const std::tuple up(red1, 64U, red3), down(red1, 65U, red3);
    EXPECT_THAT(heard(), ElementsAre(up, down));
    change(red3, [](VirtualPort& port) { port.info.state = wire::PortState::active; });
    end(red3);
    EXPECT_THAT(heard(), ElementsAre(up, down));
}

TEST_F(SaVirtualPorts, RecordsListThoseWithTheirOwnLid) {
    const wire::NodeRecord wanted{.lid = red2_lid};
    const auto node = ask_as(red1, Method::get, wanted, 1);
    EXPECT_EQ(std::tuple(node->info.port_guid, node->info.node_guid, node->description.text()),
              std::tuple(red2, Guid{0xA200}, "a guest"));
    EXPECT_EQ(ask(trusted, Method::get, wire::PortInfoRecord{.lid = red2_lid}, 1)->info.lid, red2_lid);
    EXPECT_FALSE(ask_as(blue1, Method::get, wanted, 1).ok());
    EXPECT_THAT(table<wire::NodeRecord>(trusted), SizeIs(6 + 1));

    config.virtual_ports.listed_in_records = false;
    publish();
    EXPECT_THAT(table<wire::NodeRecord>(trusted), SizeIs(6));
    EXPECT_FALSE(ask(trusted, Method::get, wire::PortInfoRecord{.lid = red2_lid}, 1).ok());
    EXPECT_TRUE(path(red1, red2).ok());
}

TEST_F(SaVirtualPorts, WhatIsNotRegisteredAgainAfterClientReregisterEnds) {
    register_all(red1);
    loop.run_for(1s);
    change(red1, [&](VirtualPort& port) { port.asked_to_reregister = loop.now(); });
    EXPECT_TRUE(join(red1).ok());
    loop.run_for(60s);
    EXPECT_EQ(registered(), 2U) << "the group and its member";
}

TEST_F(SaVirtualPorts, ANewMasterPrunesNoTreeBeforeItHasFoundThem) {
    struct Saved : store::RegistrationStore {
        store::Registrations take_registrations() override { return std::move(all); }
        void keep(const store::Registration& /*registration*/) override {}
        void drop(const store::Registration& /*registration*/) override {}
        store::Registrations all;
    } saved;
    register_all(red1);
    const store::Registrations before = saved.all = registrations_of(administrator);
    demands.clear();

    sa::Administrator next{{loop, outbox, manager, log.log()}, &saved};
    Snapshot provisional = snapshot;
    provisional.is_provisional = true;
    provisional.virtual_ports = nullptr;
    next.publish(std::make_shared<const Snapshot>(provisional));
    next.publish(std::make_shared<const Snapshot>(snapshot));
    EXPECT_EQ(registrations_of(next), before);
    ASSERT_THAT(demands, SizeIs(2));
    EXPECT_EQ(std::get<MembershipChange>(demands[0]).port, guid("b"));
    EXPECT_TRUE(std::holds_alternative<DemandsComplete>(demands[1]));
}

}  // namespace
}  // namespace weft::test
