#include "perf/history.hpp"

#include <gmock/gmock.h>

#include "support/kill_points.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/recorded_log.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

class CounterHistory : public testing::Test {
protected:
    CounterHistory() { restart(); }

    void restart() {
        history.emplace(loop, log.log());
        history->keep_in(folder.path());
    }

    // Port p of node n sends n * 1000 + p bytes a second, and receives the same large rate as all.
    void record(std::chrono::minutes when, unsigned nodes = 3) {
        perf::Report report{.last_sweep = {.ports = nodes * 40U}};
        for (unsigned node = 1; node <= nodes; ++node)
            for (unsigned port = 0; port <= 40; ++port) {
                perf::PortCounters counters{.rates = {static_cast<float>((node * 1000) + port), 5e10F},
                                            .has_rates = port != 0};
                if (port == 7)
                    counters.errors =
                        std::make_shared<const perf::Errors>(perf::Errors{.last_sweep = {3, 0, 1, 0, 0, 9}});
                report.nodes[Guid{node}].edit().ports.add(counters);
            }
        history->record(std::make_shared<const perf::Report>(std::move(report)), options, perf::WallTime(when));
        loop.run_for(1ms);
    }

    std::vector<perf::Sample> samples(unsigned node = 1, unsigned port = 7) {
        return history->samples(Guid{node}, PortNum{port});
    }
    [[nodiscard]] std::filesystem::path file() const { return folder.path() / "counters.db"; }

    EventLoop loop{EventLoop::Time::simulated};
    ScratchFolder folder;
    RecordedLog log;
    PerformanceOptions options;
    std::optional<perf::History> history;
};

TEST_F(CounterHistory, GivesOnePortsSweepsAlsoAfterARestart) {
    EXPECT_THAT(samples(), testing::IsEmpty());
    EXPECT_FALSE(std::filesystem::exists(file()));
    record(1min);
    record(2min, 100);
    restart();
    record(3min);
    ASSERT_EQ(samples().size(), 3U);
    const perf::Sample sample = samples()[1];
    EXPECT_EQ(sample.time, perf::WallTime(2min));
    EXPECT_EQ(sample.transmit_bytes, 1007);
    EXPECT_NEAR(sample.receive_bytes, 5e10, 5e7);
    EXPECT_EQ(std::pair(sample.cable_errors, sample.other_errors), std::pair(4UL, 9UL));
    for (unsigned node = 4; node <= 100; ++node)
        EXPECT_NEAR(samples(node, 40).at(0).transmit_bytes, (node * 1000) + 40, node);
    EXPECT_THAT(samples(1, 0), testing::IsEmpty());
    EXPECT_EQ(history->samples(Guid{1}, PortNum{1}, perf::WallTime(3min)).size(), 1U);
}

TEST_F(CounterHistory, IsBoundedByAgeAndBySize) {
    options.history_age = 1h;
    for (const auto when : {0min, 30min, 61min}) record(when);
    EXPECT_EQ(samples().size(), 2U);
    options.history_megabytes = 1;
    for (unsigned sweep = 0; sweep < 6; ++sweep) record(62min, 800);
    EXPECT_THAT(samples().size(), testing::AllOf(testing::Ge(3U), testing::Le(5U)));
    EXPECT_LE(std::filesystem::file_size(file()), 1U << 20);
    options.history_age = 0h;
    record(63min);
    EXPECT_EQ(samples().back().time, perf::WallTime(62min));
}

TEST_F(CounterHistory, AFileThatCannotBeUsedIsSetAside) {
    record(1min, 100);
    const std::string good = contents_of(file());
    std::string foreign = good;
    foreign[71] = 0;  // the low byte of application_id
    const std::string torn = good.substr(0, 4096) + std::string(good.size() - 4096, '\x55');
    for (const std::string& bad :
         {std::string("not a database, whatever its name"), foreign, torn, good.substr(0, 5000)}) {
        restart();
        folder.write("counters.db", bad);
        EXPECT_THAT(samples(), testing::IsEmpty());
        record(2min);
        EXPECT_EQ(samples().size(), 1U);
        EXPECT_EQ(contents_of(file().string() + ".aside"), bad);
    }
    EXPECT_EQ(log.count("W7020"), 4U);
}

TEST_F(CounterHistory, ANewerReleasesFileIsLeftAsItIs) {
    record(1min);
    restart();
    std::string newer = contents_of(file());
    newer[63] = 99;  // the low byte of user_version
    folder.write("counters.db", newer);
    record(2min);
    EXPECT_EQ(contents_of(file()), newer);
    EXPECT_EQ(log.count("newer release"), 1U);
}

TEST_F(CounterHistory, OfTheFirstReleaseOpensWholeWhereverTheFirstWriteToItIsKilled) {
    constexpr Guid host{0x10'0002};
    unsigned nth = 1;
    for (bool died = true; died; ++nth) {
        restart();
        folder.write("counters.db", contents_of(source_folder() / "tests/store/release-0.1/counters.db"));
        std::filesystem::remove(file().string() + "-journal");
        died = dies_at_kill_point(nth, [this] { record(1min); });

        const std::vector<perf::Sample> found = history->samples(host, PortNum{1});
        ASSERT_EQ(found.size(), 8U) << "kill point " << nth;
        EXPECT_EQ(found[2].time, perf::WallTime(1'798'781'687'990ms));
        EXPECT_EQ(found[2].transmit_bytes, 1147);
        EXPECT_EQ(found[2].cable_errors, 5U);
        EXPECT_EQ(samples().size(), died ? 0U : 1U);
    }
    EXPECT_GT(nth, 5U) << "SQLite's writes were not seen";
    EXPECT_EQ(log.count(""), 0U) << log.text();
}

TEST_F(CounterHistory, WritingResumesWhenTheDiskAllows) {
    history->keep_in(folder.path() / "later");
    record(1min);
    record(2min);
    EXPECT_EQ(log.count("E7021"), 1U);
    std::filesystem::create_directory(folder.path() / "later");
    record(3min);
    EXPECT_EQ(samples().size(), 1U);
}

TEST_F(CounterHistory, SumsUpManyPortsBetweenTwoTimes) {
    for (const auto when : {1min, 2min, 3min, 4min}) record(when, 100);
    perf::Period period;
    for (unsigned node = 1; node <= 101; ++node) period.ports[Guid{node}][PortNum{7}] = {};
    history->sum_up(period, perf::WallTime(2min), perf::WallTime(3min));
    EXPECT_EQ(period.sweeps, 2U);
    EXPECT_EQ(period.last, perf::WallTime(3min));
    for (unsigned node = 1; node <= 101; ++node)
        EXPECT_EQ(period.ports[Guid{node}][PortNum{7}].samples, node <= 100 ? 2U : 0U);
    const perf::Summary first = period.ports[Guid{1}][PortNum{7}];
    EXPECT_EQ(first.transmit_bytes, 1007);
    EXPECT_EQ(first.cable_errors, 2 * samples().at(0).cable_errors);
}

}  // namespace
}  // namespace weft::test
