#include "sim/bench.hpp"

namespace weft::test {
namespace {

using namespace wire;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Device = Bench;
using Traffic = Bench;
using Watchdog = Bench;

TEST_F(Device, AnswersAtTheEndOfADirectedRoute) {
    const auto info = get<NodeInfo>({1, 2, 2});
    EXPECT_EQ(info.node_guid, topology[node("C")].guid);
    EXPECT_EQ(info.local_port, PortNum{3});
    EXPECT_EQ(get<NodeDescription>({}).text(), "a");
    EXPECT_TRUE(get<SwitchInfo>({1, 3}).enhanced_port0);
    EXPECT_FALSE(ask(request({1, 9}, Method::get, NodeInfo::id))) << "no cable";
    EXPECT_FALSE(ask(request({1, 2, 1, 1}, Method::get, NodeInfo::id))) << "hosts do not forward";
    EXPECT_THAT(fabric.refusals(), IsEmpty());
}

TEST_F(Device, ShowsEveryRateAndTrainsToWhatBothEndsEnable) {
    const Capabilities capabilities = get<PortInfo>({1}).capabilities();
    const auto rate = [&](int number) {
        return to_string(get<PortInfo>({1}, number).active_rate(capabilities).value());
    };
    EXPECT_EQ(rate(1), "4xHDR");
    EXPECT_EQ(rate(4), "2xXDR");
    EXPECT_EQ(Status::ok, change_port({1}, 4, [](PortInfo& info) {
                  info.widths_enabled = 1;
                  info.physical_state = PhysicalState::polling;
              }));
    loop.run_for(10ms);
    EXPECT_EQ(rate(4), "1xXDR");
}

TEST_F(Device, MovesAPortThroughItsStatesOnlyInOrder) {
    EXPECT_EQ(set_state({1}, 2, PortState::active), Status::invalid_field);
    EXPECT_EQ(set_state({1}, 2, PortState::armed), Status::ok);
    EXPECT_EQ(set_state({1}, 2, PortState::armed), Status::invalid_field);
    EXPECT_EQ(set_state({1, 2}, 3, PortState::init), Status::invalid_field);
    EXPECT_EQ(set_state({1}, 2, PortState::active), Status::invalid_field) << "the far end is in Init";
    EXPECT_EQ(set_state({1, 2}, 3, PortState::armed), Status::ok);
    EXPECT_EQ(set_state({1}, 2, PortState::active), Status::ok);
    EXPECT_EQ(set_state({1}, 0, PortState::armed), Status::invalid_field) << "a base port 0";
    EXPECT_EQ(set_state({1, 3}, 0, PortState::armed), Status::ok);
    EXPECT_EQ(fabric.refusals().size(), 5);
    EXPECT_THAT(fabric.refusals().front(),
                HasSubstr(topology.name(node("A")) + ", Set(PortInfo) with modifier 0x2: only an Armed port"));
}

TEST_F(Device, ObjectsToChangesOfVlsThatNoHardwareIsKnownToTake) {
    change_port({1, 2, 1}, 1, [](PortInfo& info) {
        info.sm_lid = Lid{1};
        info.operational_vls = 2;
    });
    for (const std::uint8_t code : {1, 2})
        change_port({1, 3}, 0, [code](PortInfo& info) {
            info.sm_lid = Lid{1};
            info.operational_vls = code;
        });
    change_port({1, 3, 1}, 1, [](PortInfo& info) {
        info.sm_lid = Lid{1};
        info.operational_vls = 2;
        info.state = PortState::down;
    });
    EXPECT_THAT(fabric.refusals(),
                ElementsAre(HasSubstr("without PortState Down"), HasSubstr("raised on an enhanced port 0")));
}

TEST_F(Device, ExcusesARetryAfterALostReply) {
    Smp arm = request({1}, Method::set, PortInfo::id, 2);
    PortInfo info = get<PortInfo>({1}, 2).unchanged();
    info.state = PortState::armed;
    arm.payload = payload_of(info);
    fabric.rewrite_replies(node("A"), [first = true](const Smp&, auto& reply) mutable {
        if (std::exchange(first, false)) reply.clear();
    });
    EXPECT_EQ(ask(arm, directed_address, {100ms, 1})->header.status, Status::invalid_field);
    EXPECT_THAT(fabric.refusals(), IsEmpty());
    EXPECT_EQ(fabric.statistics().excused, 1);
}

TEST_F(Device, RefusesWhatIsBeyondItsCapacities) {
    fabric.edit(node("A")).switch_info.lft_capacity = 64;
    fabric.edit(node("A")).ports[PortNum{2}].info.mtu_capacity = Mtu::bytes2048;
    LftBlock to_nowhere;
    to_nowhere.ports[1] = PortNum{21};
    Sl2VlTable too_many_vls;
    too_many_vls.vls[1] = Vl{8};
    for (const Status status : {
             set({1}, 1, LftBlock{}),
             set({1}, 0, to_nowhere),
             set({1}, 0, SwitchInfo{.lft_top = Lid{64}}),
             set({1}, MftBlock::modifier(2, 0), MftBlock{}),
             set({1}, MftBlock::modifier(0, 32), MftBlock{}),
             set({1}, PkeyBlock::modifier(PortNum{1}, 1), PkeyBlock{}),
             set({1}, Sl2VlTable::modifier(PortNum{1}, PortNum{2}), too_many_vls),
             set({1}, VlArbitrationBlock::modifier(PortNum{1}, 2), VlArbitrationBlock{}),
             set({}, 4, GuidBlock{}),
             change_port({1}, 2, [](auto& info) { info.neighbour_mtu = Mtu::bytes4096; }),
             change_port({}, 1, [](auto& info) { info.lid = Lid{}; }),
             change_port({}, 2, [](auto&) {}),
         })
        EXPECT_EQ(status, Status::invalid_field);
    EXPECT_EQ(set({}, 0, LftBlock{}), Status::unsupported_attribute);
    EXPECT_EQ(fabric.refusals().size(), 13);
}

TEST_F(Device, GuardsItselfWithItsMKeyUntilTheLeaseEnds) {
    change_port({1}, 0, [](PortInfo& info) {
        info.m_key = 7;
        info.m_key_protection = 2;
        info.m_key_lease_seconds = 60;
    });
    EXPECT_FALSE(ask(request({1}, Method::get, PortInfo::id)));
    loop.run_for(61s);
    const auto info = get<PortInfo>({1});
    EXPECT_EQ(info.m_key, 7);
    EXPECT_EQ(info.m_key_violations, 1);
    EXPECT_FALSE(ask(request({1}, Method::set, SwitchInfo::id)));
    EXPECT_THAT(fabric.refusals(), ElementsAre(HasSubstr("M_Key is wrong")));
}

TEST_F(Device, RepeatsATrapUntilItIsRepressed) {
    plant_routes();
    change_port({1, 2}, 0, [](auto&) {});
    set({1, 2}, 0, SwitchInfo{.lft_top = Lid{63}, .port_state_changed = true});
    inbox.clear();
    fabric.cut(port("b", 1));
    loop.run_for(1200ms);
    ASSERT_EQ(inbox.size(), 3) << "over links in Init";
    Smp trap = inbox[0].smp();
    EXPECT_EQ(decode<Notice>(trap.payload).number, TrapNumber::link_state_changed);
    EXPECT_EQ(inbox[0].from.lid, lid("B"));
    EXPECT_TRUE(fabric[node("B")].switch_info.port_state_changed);

    trap.header.method = Method::trap_repress;
    manager->send(inbox[0].from, to_mad(trap), {});
    loop.run_for(5s);
    EXPECT_EQ(inbox.size(), 3);
    EXPECT_THAT(fabric.refusals(), IsEmpty());
}

TEST_F(Device, DropsABurstThatOverflowsItsBuffer) {
    for (int i = 0; i < 20; ++i)
        manager->send(directed_address, to_mad(request({1}, Method::get, NodeInfo::id)), retry_policy);
    loop.run_for(1s);
    EXPECT_EQ(std::ranges::count(inbox, true, &Letter::timed_out), 12);
    EXPECT_EQ(fabric.statistics().overflows, 12);
}

TEST_F(Device, ForgetsAllButItsCapacitiesInAReboot) {
    plant_routes();
    plant_active_links();
    fabric.edit(node("B")).switch_info.mft_capacity = 32;
    fabric.reboot(node("B"));
    EXPECT_EQ(fabric[port("A", 2)].info.state, PortState::down);
    loop.run_for(100ms);
    EXPECT_EQ(fabric[port("A", 2)].info.state, PortState::init);
    EXPECT_EQ(fabric.lid(port("B", 0)), Lid{});
    EXPECT_EQ(get<LftBlock>({1, 2}).ports[lid("a").value()], no_port);
    EXPECT_EQ(get<SwitchInfo>({1, 2}).mft_capacity, 32);
}

TEST_F(Device, PassesClientReregisterToItsHost) {
    std::vector<PortRef> asked;
    fabric.on_client_reregister([&](PortRef at) { asked.push_back(at); });
    change_port({1, 2, 1}, 1, [](auto& info) { info.client_reregister = true; });
    EXPECT_THAT(asked, ElementsAre(port("b", 1)));
    EXPECT_FALSE(get<PortInfo>({1, 2, 1}).client_reregister);
}

TEST_F(Traffic, NeedsActiveLinksRoutesVlsAndASharedPartition) {
    const auto drops = [&](Sl sl = {}, Pkey partition = default_pkey) {
        std::vector<sim::Drop> reasons;
        for (const auto& drop : fabric.send_data({port("a", 1), lid("b"), sl, partition}).drops)
            reasons.push_back(drop.second);
        return reasons;
    };
    EXPECT_THAT(drops(), ElementsAre(sim::Drop::link_not_active));
    plant_active_links();
    EXPECT_THAT(drops(), ElementsAre(sim::Drop::no_route));
    plant_routes();
    EXPECT_THAT(fabric.send_data({port("a", 1), lid("b")}).receivers, ElementsAre(port("b", 1)));

    Sl2VlTable map;
    map.vls[3] = Vl{1};
    set({1}, Sl2VlTable::all_inputs | 2, map);
    EXPECT_THAT(drops(Sl{3}), IsEmpty());
    change_port({1}, 2, [](auto& info) { info.operational_vls = 1; });
    EXPECT_THAT(drops(Sl{3}), ElementsAre(sim::Drop::vl)) << "only VL 0 is operational";

    const Pkey limited{0x12};
    set({}, 0, PkeyBlock{{default_pkey, limited}});
    set({1, 2, 1}, 0, PkeyBlock{{default_pkey, limited}});
    EXPECT_THAT(drops({}, limited), ElementsAre(sim::Drop::pkey));
    set({1, 2, 1}, 0, PkeyBlock{{default_pkey, limited.full()}});
    EXPECT_THAT(drops({}, limited), IsEmpty());
    change_port({1}, 1, [](auto& info) { info.enforce_inbound = true; });
    EXPECT_THAT(drops({}, limited), ElementsAre(sim::Drop::pkey));
    EXPECT_THAT(fabric.refusals(), IsEmpty());

    set({}, 0, PkeyBlock{{limited, default_pkey}});
    EXPECT_THAT(fabric.refusals(), ElementsAre(HasSubstr("moves to another index")));
}

TEST_F(Traffic, CountsEveryCopyOfAMulticastPacket) {
    plant_active_links();
    const auto send = [&] { return fabric.send_data({port("a", 1), first_multicast_lid}); };
    set({1}, 0, MftBlock{{0b1110}});
    set({1, 2}, 0, MftBlock{{0b1010}});
    set({1, 3}, 0, MftBlock{{0b0110}});
    EXPECT_THAT(send().receivers, ElementsAre(port("b", 1), port("c", 1)));
    set({1, 2}, 0, MftBlock{{0b1110}});
    EXPECT_EQ(send().copies(port("c", 1)), 2);
    set({1}, 0, SwitchInfo{.mft_top = last_unicast_lid});
    EXPECT_THAT(send().receivers, IsEmpty());
}

TEST_F(Watchdog, CatchesTheWriteThatClosesACreditLoop) {
    plant_routes();
    plant_active_links();
    const auto go_round = [&](Route to_switch, std::string_view host) {
        auto block = get<LftBlock>(to_switch);
        block.ports[lid(host).value()] = PortNum{2};
        set(to_switch, 0, block);
    };
    go_round({1}, "c");
    go_round({1, 2}, "a");
    EXPECT_THAT(fabric.refusals(), IsEmpty());
    go_round({1, 3}, "b");
    EXPECT_THAT(fabric.refusals(),
                ElementsAre(HasSubstr("table of " + topology.name(node("C")) + ": a credit loop through")));

    // A second VL on one link breaks it, for traffic that uses the right SL.
    Sl2VlTable map;
    map.vls[1] = Vl{1};
    fabric.edit(node("C")).set_sl2vl(PortNum{1}, PortNum{2}, map);
    fabric.edit(node("C")).set_sl2vl(PortNum{0}, PortNum{2}, map);
    EXPECT_NE(fabric.find_loop(), "");
    fabric.set_path_sls([](PortRef, Lid) { return Sl{1}; });
    EXPECT_EQ(fabric.find_loop(), "");
}

TEST_F(Watchdog, CatchesAForwardingLoopOnlyOverActiveLinks) {
    plant_routes();
    auto block = get<LftBlock>({1, 2});
    block.ports[lid("b").value()] = PortNum{3};
    set({1, 2}, 0, block);
    EXPECT_EQ(fabric.find_loop(), "");
    plant_active_links();
    EXPECT_THAT(fabric.find_loop(), HasSubstr("a forwarding loop"));
    EXPECT_EQ(fabric.send_data({port("a", 1), lid("b")}).drops.at(0).second, sim::Drop::loop);
}

}  // namespace
}  // namespace weft::test
