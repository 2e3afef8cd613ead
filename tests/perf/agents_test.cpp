// Each kind of performance agent.
#include "perf/watched.hpp"

namespace weft::test {
namespace {

using perf::Counter;
using perf::Reading;
using AgentWidth = sim::Pma::Width;
using Bytes = std::vector<std::uint8_t>;

constexpr std::size_t ports_in_all = 38;  // both ends of 16 cables, and 6 enhanced ports 0
// Two for each port, but the sums of the 6 switches spare one on each of their 24 cabled ports.
constexpr std::size_t quiet_sweep = (2 * ports_in_all) + 6 - 24;

bool asks_for_counters(wire::Bytes request) {
    return wire::decode<wire::MadHeader>(request).attribute != wire::AttributeId{1};
}

TEST(Agents, AreAskedNothingUnlessTheOptionIsSet) {
    Watched site;
    site.write(options_path, "#");
    site.bring_up();
    site.loop.run_for(10min);
    EXPECT_EQ(site.report().packets + site.report().nodes.size(), 0U);
    EXPECT_EQ(site.agent(site.edge(2)).class_queries, 0U);
}

TEST(Agents, AreGreetedOnceAndReadInTheSameSweep) {
    Watched site;
    site.watch();
    EXPECT_EQ(site.report().last_sweep.ports, ports_in_all);
    EXPECT_EQ(site.report().last_sweep.packets, 6 + 8 + 6 + (2 * ports_in_all));
    EXPECT_EQ(site.logged("Counter sweep: 38 ports, 96 packets"), 1U);
    EXPECT_EQ(site.sweep().packets, quiet_sweep);
    for (const PortRef at : {site.edge(2), site.host(2)}) {
        EXPECT_EQ(site.agent(at).class_queries, 1U);
        EXPECT_EQ(site.agent(at).clears, 0U);
        EXPECT_EQ(site.seen(at).reading, Reading::good);
    }
    EXPECT_EQ(site.agent(site.edge(2)).most_waiting, 2U);
    EXPECT_EQ(site.logged("W7"), 0U) << site.station().log.text();
}

TEST(Agents, EachKindGivesTheCountersThatItHas) {
    for (const AgentWidth width : {AgentWidth::narrow, AgentWidth::extended, AgentWidth::extended_with_casts})
        for (const unsigned extras : {0, 1, 2, 3}) {
            const bool waits = (extras & 1) != 0, wide_errors = (extras & 2) != 0 && width != AgentWidth::narrow;
            SCOPED_TRACE(fmt::format("width {}, extras {}", static_cast<int>(width), extras));
            Watched site("fattree2 2 2 1");
            const PortRef at = site.edge(3);
            site.agent(at) = {.width = width, .counts_transmit_wait = waits, .wide_errors = wide_errors};
            site.watch("perfmgr_clear_counters FALSE");
            site.fabric.silence(site.host(3).node);  // so that the port sends nothing back

            // Each has a value of its own, and the wide ones more than the narrow attribute holds.
            sim::DevicePort& port = site.fabric.edit(at.node).ports[at.port];
            for (std::size_t index = 0; index < 12; ++index)
                port.counters[index] = index + 1 + (wide_errors ? 1 << 20 : 0);
            const std::uint64_t large = width == AgentWidth::narrow ? 1'000'000 : std::uint64_t{1} << 36;
            for (std::size_t index = 0; index < 4; ++index)
                port.counters[17 + index] = port.counters[12 + index] = large * (index + 1);
            port[Counter::transmit_wait] = 77;
            const std::uint64_t before = site.agent(at).counter_queries;
            site.sweep();

            const perf::PortCounters seen = site.seen(at);
            for (std::size_t index = 0; index < 12; ++index)
                EXPECT_EQ(seen.total(Counter(index)), port.counters[index]) << index;
            EXPECT_NEAR(seen.total(Counter::transmit_bytes), 4 * large, 10'000);
            EXPECT_EQ(seen.total(Counter::receive_bytes), 8 * large);
            EXPECT_NEAR(seen.total(Counter::transmit_packets), 3 * large, 10);
            EXPECT_EQ(seen.total(Counter::receive_packets), 4 * large);
            EXPECT_EQ(seen.total(Counter::transmit_wait), waits ? 77U : 0U);
            EXPECT_EQ(seen.has(Counter::transmit_wait), waits);
            EXPECT_EQ(seen.extended, width != AgentWidth::narrow);
            const bool casts = width == AgentWidth::extended_with_casts;
            EXPECT_EQ(seen.has(Counter::multicast_receive_packets), casts);
            for (std::size_t index = 1; index < 4; ++index)
                EXPECT_EQ(seen.total(Counter(17 + index)), casts ? port.counters[17 + index] : 0);
            // Four ports, and this one again because its errors are news. With two attributes, the sums too.
            EXPECT_EQ(site.agent(at).counter_queries - before, width == AgentWidth::narrow || wide_errors ? 5U : 11U);
            site.expect_calm();
        }
}

TEST(Agents, SumsThatProveNothingHideNoError) {
    Watched site;
    const PortRef full = site.edge(2), cancelled = site.edge(4);
    site.count(full, Counter::symbol_errors) = site.count(site.edge(3), Counter::symbol_errors) = 40'000;
    site.count(site.edge(5), Counter::relay_errors) = 7;
    site.watch();
    site.count(full, Counter::symbol_errors) += 1;
    site.count(site.edge(5), Counter::relay_errors) = 0;
    site.count(cancelled, Counter::relay_errors) = 7;
    site.sweep();
    EXPECT_EQ(site.seen(full).total(Counter::symbol_errors), 40'001U);
    for (unsigned sweep = 0; sweep < 9; ++sweep) site.sweep();
    EXPECT_EQ(site.seen(cancelled).total(Counter::relay_errors), 7U);
}

TEST(Agents, BasePortZeroIsSkippedAndAnEnhancedOneIsRead) {
    Topology topology = generated("fattree2 2 1 1");
    const SwitchId enhanced{0}, base{1};
    topology.edit(enhanced).enhanced_port0 = true;
    topology.edit(base).enhanced_port0 = false;
    Watched site(topology);
    const PortRef zero = topology.port_of({enhanced, management_port});
    site.count(zero, Counter::vl15_dropped) = 5;
    site.watch();
    EXPECT_EQ(site.seen(zero).total(Counter::vl15_dropped), 5U);
    EXPECT_EQ(site.report().find(topology.node_of(base).guid, management_port), nullptr);
}

TEST(Agents, RedirectionIsFollowedByLidGidQueuePairPartitionAndLevel) {
    Watched site;
    site.write(partitions_path, "Default=0x7fff: ALL=full;\nwatch=0x22: SELF=full, <5>=full;\n");
    site.agent(site.edge(2)).redirections = {
        {.queue_pair = 7, .sl = Sl{1}},
        {.to = site.host(5), .queue_pair = 0x123456, .sl = Sl{2}, .pkey = Pkey{0x8022}, .names_gid = true}};
    site.agent(site.host(3)).redirections = {{.to = site.host(4), .names_lid = false, .names_gid = true}};
    site.count(site.edge(2), Counter::transmit_discards) = 3;
    site.count(site.host(3), Counter::transmit_discards) = 4;
    site.watch();
    EXPECT_EQ(site.seen(site.edge(2)).total(Counter::transmit_discards), 3U);
    EXPECT_EQ(site.seen(site.edge(2)).redirected_to, site.fabric.lid(site.host(5)));
    EXPECT_EQ(site.seen(site.host(3)).total(Counter::transmit_discards), 4U);
    // Asked at each place, and the last is remembered.
    EXPECT_EQ(site.sweep().packets, quiet_sweep);
    EXPECT_EQ(site.agent(site.edge(2)).class_queries, 3U);

    site.counters().forget_redirections();
    site.sweep();
    EXPECT_EQ(site.agent(site.edge(2)).class_queries, 6U);
    site.expect_calm();
}

TEST(Agents, OneThatMovesLaterIsFoundWithinTheSweep) {
    Watched site;
    site.watch();
    site.agent(site.edge(2)).redirections = {{.to = site.host(5)}};
    EXPECT_EQ(site.sweep().ports, ports_in_all);
    EXPECT_EQ(site.seen(site.uplink(2)).redirected_to, site.fabric.lid(site.host(5)));
    EXPECT_EQ(site.report().last_sweep.refused, 0U);

    site.agent(site.edge(2)).redirections.clear();
    site.fabric.cut(site.host(5));
    site.expect_calm();
    site.sweep();
    site.sweep();
    EXPECT_EQ(site.seen(site.edge(2)).reading, Reading::good);
    EXPECT_EQ(site.seen(site.edge(2)).redirected_to, Lid{});
}

TEST(Agents, ARedirectionThatCannotBeFollowedIsRefusedAndExplained) {
    Watched site;
    site.agent(site.host(1)) = {.redirections = {{.queue_pair = 2}, {.queue_pair = 3}}, .redirects_for_ever = true};
    site.agent(site.host(2)).redirections = {{.q_key = 0x1234}};
    site.agent(site.host(3)).redirections = {{.pkey = Pkey{0x8055}}};
    site.agent(site.host(4)).redirections = {{.queue_pair = 0}};
    site.agent(site.host(5)).redirections = {{}};
    site.watch();
    EXPECT_EQ(site.report().last_sweep.refused, 4U);
    EXPECT_EQ(site.agent(site.host(1)).class_queries, 5U);
    for (const char* cause : {"redirects again and again", "Q_Key 0x1234", "partition 0x0055", "queue pair 0"})
        EXPECT_EQ(site.logged(cause), 1U) << cause;

    site.configure("perfmgr_redir FALSE");
    site.reload();
    EXPECT_EQ(site.sweep().refused, 5U);
}

TEST(Agents, AreAskedAtTheLevelOfTheirPath) {
    Watched site("torus 5x5 1", {});
    site.watch("qos TRUE\nrouting_engine lash");
    const Snapshot& snapshot = site.snapshot();
    const Topology& known = *snapshot.topology;
    std::set<Sl> levels;
    for (const EndPortId id : known.end_ports()) {
        const Sl level =
            snapshot.routes->vls->sl_between(known[snapshot.own_port].attachment.id, known[id].attachment.id);
        site.agent({site.topology().find_node(known.node_of(id).guid)}).sl = level;
        levels.insert(level);
    }
    ASSERT_GT(levels.size(), 1U);
    EXPECT_EQ(site.sweep().timeouts, 0U);
    site.expect_calm();

    Watched partitioned;
    partitioned.write(partitions_path, "Default=0x7fff,sl=3: ALL=full;\n");
    partitioned.agent(partitioned.host(5)).sl = Sl{3};
    partitioned.watch("qos TRUE");
    EXPECT_EQ(partitioned.seen(partitioned.host(5)).reading, Reading::good);
}

TEST(Agents, ASilentOneCostsItsOwnPortsAndFewPackets) {
    Watched site;
    site.count(site.edge(2), Counter::symbol_errors) = 9;
    site.watch();
    site.agent(site.edge(2)).silent = true;
    EXPECT_EQ(site.sweep().silent, 5U);
    EXPECT_EQ(site.seen(site.edge(2)).reading, Reading::silent);
    EXPECT_EQ(site.seen(site.edge(2)).total(Counter::symbol_errors), 9U);
    EXPECT_EQ(site.seen(site.host(2)).reading, Reading::good);
    EXPECT_EQ(site.sweep().timeouts, 1U);
    EXPECT_GE(site.logged("W7001"), 1U);

    site.agent(site.edge(2)).silent = false;
    EXPECT_EQ(site.sweep().silent, 0U);
    EXPECT_EQ(site.seen(site.edge(2)).total(Counter::symbol_errors), 9U);
}

TEST(Agents, BadRepliesSpoilOnePortsReadingAndNoMore) {
    std::mt19937 random(1);
    const std::vector<std::function<void(Bytes&)>> spoilers{
        [](Bytes& reply) { reply.clear(); },
        [](Bytes& reply) { reply.resize(80); },
        [](Bytes& reply) { reply[5] = 0x1C; },  // the status
        [](Bytes& reply) { reply[5] = 0x01; },
        [](Bytes& reply) { reply[5] = 0x02; },
        [](Bytes& reply) { ++reply[17]; },  // the attribute
        [](Bytes& reply) { ++reply[65]; },  // the port
        [&](Bytes& reply) { std::generate(reply.begin() + 68, reply.end(), std::ref(random)); }};
    Watched site;
    const PortRef at = site.uplink(2);
    site.watch();
    for (const auto& spoil : spoilers) {
        SCOPED_TRACE(&spoil - spoilers.data());
        const std::uint64_t bytes = site.seen(at).total(Counter::receive_bytes);
        site.agent(at).rewrite = [&](wire::Bytes request, Bytes& reply) {
            if (asks_for_counters(request) && request[65] == at.port.value()) spoil(reply);
        };
        const perf::SweepStatistics swept = site.sweep();
        EXPECT_EQ(swept.ports, ports_in_all);
        EXPECT_EQ(swept.silent + swept.refused, 1U);
        EXPECT_NE(site.seen(at).reading, Reading::good);
        EXPECT_EQ(site.seen(at).total(Counter::receive_bytes), bytes);
        EXPECT_EQ(site.seen(at).errors, nullptr);
    }
}

TEST(Agents, OneWrongReplyLeavesNoTraceInTheTotals) {
    for (const std::uint8_t filling : {0x00, 0xFF}) {
        Watched site("fattree2 2 2 1");
        const PortRef at = site.host(3);
        site.count(at, Counter::symbol_errors) = 9;
        site.count(at, Counter::receive_bytes) = 1'000'000'000;
        site.watch();
        site.agent(at).rewrite = [filling, wrong = 2](wire::Bytes, Bytes& reply) mutable {
            if (wrong-- > 0) std::fill(reply.begin() + 68, reply.end(), filling);
        };
        site.sweep();
        site.sweep();
        EXPECT_EQ(site.seen(at).total(Counter::symbol_errors), 9U);
        EXPECT_NEAR(site.seen(at).total(Counter::receive_bytes), 4e9, 1e5);
        EXPECT_EQ(site.seen(at).outside_resets + site.seen(at).saturated, 0U);
    }
}

TEST(Agents, ThoseThatDenyOrOverstateTheirAbilitiesGiveTheBasicCounters) {
    Watched site;
    site.fabric.excuse_while([] { return true; });
    site.agent(site.host(2)).rewrite = [](wire::Bytes request, Bytes& reply) {
        reply[5] = asks_for_counters(request) ? 0 : 0x0C;
    };
    site.agent(site.host(3)) = {.width = AgentWidth::narrow, .rewrite = [](wire::Bytes request, Bytes& reply) {
                                    if (!asks_for_counters(request)) reply[66] = 0x02;
                                }};
    // As some drivers do, it leaves out the port's number.
    site.agent(site.host(4)).rewrite = [](wire::Bytes, Bytes& reply) { reply[65] = 0; };
    site.watch();
    EXPECT_EQ(site.report().last_sweep.refused, 0U);
    EXPECT_FALSE(site.seen(site.host(2)).extended || site.seen(site.host(3)).extended);
    EXPECT_EQ(site.sweep().packets, quiet_sweep - 2);
}

TEST(Agents, AreGreetedAgainAfterARestartAndKeepTheirTotals) {
    Watched site;
    const PortRef at = site.host(3);
    site.agent(at).width = AgentWidth::narrow;
    site.count(at, Counter::symbol_errors) = 9;
    site.watch();
    site.fabric.reboot(at.node, 1s);
    site.agent(at).width = AgentWidth::extended;
    site.loop.run_for(2s);
    site.count(at, Counter::symbol_errors) = 2;
    site.sweep();
    EXPECT_TRUE(site.seen(at).extended);
    EXPECT_EQ(site.seen(at).total(Counter::symbol_errors), 11U);
    EXPECT_EQ(site.seen(at).outside_resets, 1U);
}

TEST(Agents, LostAndRepeatedPacketsChangeNoTotal) {
    Watched site;
    site.watch("perfmgr_log_errors FALSE");
    const PortRef at = site.uplink(4);
    site.fabric.set_noise({.loss = 0.1, .duplication = 0.1, .delay = 0.1});
    for (unsigned round = 0; round < 30; ++round) {
        site.count(at, Counter::receive_constraint_errors) += 50;  // it holds 255
        while (site.sweep(), site.seen(at).reading != Reading::good) {
        }
    }
    EXPECT_GT(site.report().timeouts, 100U);
    EXPECT_EQ(site.seen(at).total(Counter::receive_constraint_errors), 1500U);
    EXPECT_EQ(site.seen(at).outside_resets, 0U);
}

}  // namespace
}  // namespace weft::test
