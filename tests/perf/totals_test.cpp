// What is made of the counters, and when they are read.
#include "perf/slow_links.hpp"
#include "perf/watched.hpp"
#include "sim/traffic.hpp"

namespace weft::test {
namespace {

using perf::Counter;
using perf::Reading;

TEST(Totals, SurviveAResetByAnotherTool) {
    Watched site;
    const PortRef at = site.edge(3);
    site.count(at, Counter::symbol_errors) = 500;
    site.count(at, Counter::transmit_bytes) = 1'000'000;
    site.watch();
    EXPECT_EQ(site.seen(at).last_hour(Counter::symbol_errors), 0U) << "their age is unknown";
    site.fabric.edit(at.node).ports[at.port].counters = {7};
    site.sweep();
    site.count(at, Counter::symbol_errors) += 1;
    site.sweep();
    EXPECT_EQ(site.seen(at).total(Counter::symbol_errors), 508U);
    EXPECT_NEAR(site.seen(at).total(Counter::transmit_bytes), 4.02e6, 2e4);
    EXPECT_EQ(site.seen(at).outside_resets, 1U);
    EXPECT_EQ(site.agent(at).clears, 0U);
}

TEST(Totals, AreNotDoubledByAReadingThatWasALittleTooHigh) {
    Watched site;
    const PortRef at = site.edge(2);
    std::uint64_t& words = site.fabric.edit(at.node).ports[at.port][wire::Counter::transmit_bytes];
    constexpr std::uint64_t lifetime = std::uint64_t{1} << 52;
    words = lifetime;
    site.watch();
    words += 1'000'000;
    site.sweep();
    words -= 1'000'000;
    site.sweep();
    EXPECT_NEAR(site.seen(at).total(perf::Counter::transmit_bytes), 4.0 * lifetime, 1e8);
}

TEST(Totals, OnlyACounterThatIsNearlyFullIsCleared) {
    Watched site;
    const PortRef at = site.edge(3);
    site.watch();
    site.count(at, Counter::symbol_errors) = 49'151;
    site.count(at, Counter::link_recoveries) = 3;
    EXPECT_EQ(site.sweep().clears, 0U);
    site.count(at, Counter::symbol_errors) += 1;
    site.count(at, Counter::transmit_wait) = 0xC000'0000;
    EXPECT_EQ(site.sweep().clears, 1U);
    EXPECT_EQ(site.count(at, Counter::symbol_errors) + site.count(at, Counter::transmit_wait), 0U);
    EXPECT_EQ(site.count(at, Counter::link_recoveries), 3U);

    // More than before, so that no fall shows the clear.
    site.count(at, Counter::symbol_errors) = 50'000;
    site.sweep();
    EXPECT_EQ(site.seen(at).total(Counter::symbol_errors), 99'152U);
    EXPECT_EQ(site.seen(at).outside_resets + site.seen(at).saturated, 0U);
}

TEST(Totals, AClearThatIsIgnoredCountsNothingTwice) {
    Watched site;
    const PortRef at = site.host(3);
    site.agent(at).obeys_clears = false;
    site.count(at, Counter::symbol_errors) = 60'000;
    site.watch();
    site.sweep();
    EXPECT_EQ(site.agent(at).clears, 2U);
    EXPECT_EQ(site.seen(at).total(Counter::symbol_errors), 60'000U);
}

TEST(Totals, SaturationIsReportedAndClearedUnlessThatIsForbidden) {
    Watched site;
    const PortRef at = site.host(3);
    site.watch("perfmgr_clear_counters FALSE");
    site.count(at, Counter::buffer_overruns) = 40;
    site.sweep();
    site.sweep();
    EXPECT_EQ(site.seen(at).total(Counter::buffer_overruns), 15U);
    EXPECT_TRUE(site.seen(at).has_saturated(Counter::buffer_overruns));
    EXPECT_EQ(site.logged("W7002 node00003"), 1U);
    EXPECT_EQ(site.agent(at).clears, 0U);

    site.configure("");
    site.reload();
    site.sweep();
    site.count(at, Counter::buffer_overruns) += 2;
    site.sweep();
    EXPECT_EQ(site.seen(at).total(Counter::buffer_overruns), 17U);
}

TEST(Totals, ThirtyTwoBitsKeepUpWithTrafficThatFillsThemEveryOtherSweep) {
    Watched site;
    site.agent(site.host(3)).width = sim::Pma::Width::narrow;
    site.watch("perfmgr_sweep_time_s 10");
    sim::Traffic traffic(site.loop, site.fabric, 250ms);
    traffic.set_flows({{site.host(3), site.host(6), 1e9}});
    site.loop.run_for(100s);
    site.sweep();
    EXPECT_NEAR(site.seen(site.host(3)).total(Counter::transmit_bytes), 1e11, 1e6);
    EXPECT_EQ(site.seen(site.host(3)).saturated, 0U);
}

TEST(Totals, OutlastATermAnAbsenceAndBeingTurnedOff) {
    Watched site;
    const PortRef at = site.host(3);
    site.count(at, Counter::symbol_errors) = 9;
    site.watch();
    const std::uint64_t term = site.snapshot().term;
    site.fabric.cut(at);
    site.expect_calm();
    site.sweep();
    EXPECT_EQ(site.seen(at).reading, Reading::none);
    EXPECT_EQ(site.seen(site.edge(3)).total(Counter::link_downed), 1U) << "it is read once more";
    EXPECT_EQ(site.sweep().ports, 36U);

    site.count(at, Counter::symbol_errors) = 0;
    site.fabric.restore(at);
    site.fabric.flap(site.host(0), 30s, 1);
    site.counters().enable(false);
    site.loop.run_for(60s);
    EXPECT_GT(site.snapshot().term, term);
    std::optional<bool> swept;
    site.counters().sweep([&](bool succeeded) { swept = succeeded; });
    site.counters().enable(true);
    site.sweep();
    EXPECT_EQ(swept, false);
    EXPECT_EQ(site.seen(at).reading, Reading::good);
    EXPECT_EQ(site.seen(at).total(Counter::symbol_errors), 9U);
}

TEST(Totals, AreClearedAndForgottenOnCommandOrAfterADay) {
    Watched site("fattree2 2 2 1");
    site.count(site.host(1), Counter::symbol_errors) = 9;
    site.watch("perfmgr_sweep_time_s 7200");
    site.counters().clear_totals();
    site.count(site.host(1), Counter::symbol_errors) += 2;
    site.sweep();
    EXPECT_EQ(site.seen(site.host(1)).total(Counter::symbol_errors), 2U);
    EXPECT_EQ(site.count(site.host(1), Counter::symbol_errors), 11U);

    site.fabric.cut(site.host(2));
    site.expect_calm();
    site.counters().forget_absent_nodes();
    site.sweep();
    EXPECT_FALSE(site.seen(site.host(2)).has_totals());
    site.fabric.cut(site.host(3));
    site.loop.run_for(23h);
    EXPECT_TRUE(site.seen(site.host(3)).has_totals());
    site.loop.run_for(4h);
    EXPECT_FALSE(site.seen(site.host(3)).has_totals());
    EXPECT_TRUE(site.seen(site.host(1)).has_totals());
}

TEST(Rates, AreThoseOfTheTrafficAlongTheRoutes) {
    Watched site;
    site.watch("perfmgr_sweep_time_s 2\nperfmgr_xmit_wait_log TRUE");
    const double line_rate = site.fabric[site.host(0)].rate.megabits() * 125e3;
    sim::Traffic traffic(site.loop, site.fabric, 10ms);
    traffic.set_flows({{site.host(1), site.host(6), line_rate / 10},
                       {site.host(2), site.host(4), line_rate},
                       {site.host(5), site.host(4), line_rate}});
    site.loop.run_for(5s);

    const NodeId leaf = site.edge(1).node;
    const PortRef up{leaf, site.fabric[leaf].route(site.fabric.lid(site.host(6)))};
    EXPECT_NEAR(site.seen(up).rates.transmit_bytes, line_rate / 10, line_rate / 1000);
    EXPECT_NEAR(site.seen(site.host(6)).rates.receive_packets, line_rate / 40960, line_rate / 4e6);
    EXPECT_LT(site.seen(up == site.uplink(1) ? site.uplink(1, 1) : site.uplink(1)).rates.transmit_bytes, 1e5);
    EXPECT_NEAR(site.seen(site.host(2)).rates.transmit_bytes, line_rate / 2, line_rate / 100);
    EXPECT_GT(site.seen(site.edge(4)).rates.transmit_wait, 0);
    EXPECT_EQ(site.logged("W7004"), 1U);

    const auto samples = site.station().daemon->history().samples(site.topology()[leaf].guid, up.port);
    ASSERT_EQ(samples.size(), site.report().sweeps - 1);
    EXPECT_NEAR(samples.back().transmit_bytes, line_rate / 10, line_rate / 1000);

    traffic.shuffle(1);
    site.loop.run_for(4s);
    EXPECT_GT(site.seen(site.host(0)).rates.transmit_bytes, line_rate / 20);
}

TEST(Thresholds, CountTheErrorsOfTheLastHour) {
    Watched site;
    const PortRef at = site.uplink(2);
    site.watch("perfmgr_sweep_time_s 600\nperfmgr_threshold_symbol_errors 100");
    site.count(at, Counter::symbol_errors) += 100;
    site.loop.run_for(30min);
    EXPECT_FALSE(site.seen(at).is_over_threshold());
    EXPECT_EQ(site.logged("counted 100 symbol_errors since the last sweep"), 1U);
    site.count(at, Counter::symbol_errors) += 1;
    site.loop.run_for(10min);
    EXPECT_TRUE(site.seen(at).is_over_threshold(Counter::symbol_errors));
    EXPECT_EQ(site.logged("with 101 symbol_errors in the last hour"), 1U);
    EXPECT_FALSE(site.is_held_out(at)) << "draining is off by default";
    site.loop.run_for(41min);
    EXPECT_EQ(site.seen(at).last_hour(Counter::symbol_errors), 1U);
    EXPECT_FALSE(site.seen(at).is_over_threshold());

    // What comes in over five hours is not an hour's worth.
    site.agent(at).silent = true;
    site.count(at, Counter::symbol_errors) += 400;
    site.loop.run_for(5h);
    site.agent(at).silent = false;
    site.sweep();
    EXPECT_NEAR(site.seen(at).last_hour(Counter::symbol_errors), 80, 3);
}

TEST(Draining, TakesTheWorstCablesUpToTheLimitAndCutsNothingOff) {
    Watched site;
    site.watch("perfmgr_sweep_time_s 10\nperfmgr_drain_limit 2\nperfmgr_threshold_transmit_discards 1");
    sim::Traffic traffic(site.loop, site.fabric, 1s);
    traffic.set_error_rate(site.uplink(2, 0), Counter::symbol_errors, 400);
    traffic.set_error_rate(site.uplink(2, 1), Counter::symbol_errors, 300);
    traffic.set_error_rate(site.uplink(4), Counter::symbol_errors, 200);
    traffic.set_error_rate(site.uplink(6), Counter::symbol_errors, 100);
    traffic.set_error_rate(site.edge(7), Counter::symbol_errors, 1000);
    traffic.set_error_rate(site.uplink(0), Counter::transmit_discards, 1000);
    site.loop.run_for(60s);
    EXPECT_TRUE(site.is_held_out(site.uplink(2, 0)));
    EXPECT_TRUE(site.is_held_out(site.uplink(4)));
    EXPECT_EQ(site.station().storage->drains().size(), 2U);
    EXPECT_EQ(site.logged("no other way between its switches"), 1U);
    EXPECT_EQ(site.logged("perfmgr_drain_limit is reached"), 1U);
    EXPECT_EQ(site.faults(), "");

    // An operator's word holds for an hour, and frees a place for the next cable.
    const Drain put_back = site.station().storage->drains().front();
    site.station().manager().order_undrain(put_back, [](const OrderOutcome&) {});
    site.loop.run_for(60s);
    EXPECT_EQ(std::ranges::count(site.station().storage->drains(), put_back), 0);
    EXPECT_EQ(site.station().storage->drains().size(), 2U);
}

TEST(Sweeps, SendNothingWhileTheManagerRepairs) {
    Watched site;
    site.watch();
    site.fabric.edit(site.uplink(2).node).latency = 20ms;
    site.fabric.edit(site.edge(6).node).latency = 50ms;
    const auto asked = [&] { return site.agent(site.edge(6)).counter_queries; };
    site.counters().sweep();
    site.loop.run_for(1ms);
    const std::uint64_t passes = site.station().status().passes, before = asked();
    site.fabric.cut(site.uplink(2));
    site.loop.run_until([&] { return site.station().status().passes > passes; }, 10s);
    EXPECT_EQ(asked(), before);
    site.loop.run_for(2s);
    EXPECT_GT(asked(), before);
    EXPECT_GT(site.report().last_sweep.yielded, 50ms);
    EXPECT_EQ(site.report().last_sweep.silent, 0U);
}

TEST(Sweeps, GoOnSlowlyIfTheManagerNeverRests) {
    Watched site;
    site.watch();
    site.counters().yield(true);
    const Instant began = site.loop.now();
    EXPECT_EQ(site.sweep().ports, 38U);
    EXPECT_GE(site.loop.now() - began, 10s);
}

TEST(Sweeps, FollowAReloadAndAnOperator) {
    Watched site;
    site.watch("perfmgr_sweep_time_s 10");
    const auto sweeps_in = [&](Duration duration) {
        const std::uint64_t before = site.report().sweeps;
        site.loop.run_for(duration);
        return site.report().sweeps - before;
    };
    EXPECT_EQ(sweeps_in(60s), 6U);
    site.counters().set_interval(20s);
    site.configure("perfmgr_sweep_time_s 10\nperfmgr_ignore_cas TRUE\nperfmgr_query_cpi FALSE");
    site.reload();
    EXPECT_EQ(sweeps_in(60s), 3U);
    EXPECT_EQ(site.report().last_sweep.packets, 30U);
    site.write(options_path, "perfmgr FALSE");
    site.reload();
    EXPECT_EQ(sweeps_in(1h), 0U);
    EXPECT_FALSE(site.report().enabled);
}

TEST(Sweeps, KeepToTheirWindow) {
    Watched site;
    site.watch("perfmgr_max_outstanding_queries 1");
    EXPECT_EQ(site.agent(site.edge(2)).most_waiting, 1U);
    EXPECT_GE(site.sweep().duration, 58 * sim::Settings{}.device_latency);
}

TEST(SlowLinks, AreThoseBelowWhatBothEndsHaveEnabled) {
    Watched site;
    const LinkRate full{Width::x4, Speed::hdr}, narrow{Width::x2, Speed::hdr}, slow{Width::x4, Speed::fdr};
    const auto recable = [&](std::size_t index, LinkRate host, LinkRate cable) {
        site.fabric.connect(site.host(index), site.edge(index), full);
        site.fabric.edit(site.host(index).node).ports[PortNum{1}].support(host);
        site.fabric.edit(site.host(index).node).ports[PortNum{1}].rate = cable;
    };
    recable(1, full, narrow);
    recable(2, full, slow);
    recable(3, slow, slow);
    recable(4, full, full);
    site.loop.run_for(10ms);
    site.watch();
    std::vector<std::string> found;
    for (const perf::SlowLink& link : perf::slow_links(site.snapshot()))
        found.push_back(fmt::format("{} {} {}", site.snapshot().topology->name(link.end), link.active, link.capable));
    EXPECT_THAT(found, testing::UnorderedElementsAre(site.topology().name(site.edge(1)) + " 2xHDR 4xHDR",
                                                     site.topology().name(site.edge(2)) + " 4xFDR 4xHDR"));
    EXPECT_EQ(site.logged("W7007"), 2U);
}

TEST(SlowLinks, NeedNoRateThatNoLinkReaches) {
    Watched site;
    for (const NodeId node : site.topology().nodes())
        for (sim::DevicePort& port : site.fabric.edit(node).ports) port.support({Width::x12, Speed::xdr});
    site.watch();
    EXPECT_THAT(perf::slow_links(site.snapshot()), testing::IsEmpty());
}

}  // namespace
}  // namespace weft::test
