// The shipped daemon's counters, held against perfquery.
#include <gmock/gmock.h>

#include "support/outside.hpp"
#include "wire/counter.hpp"

namespace weft {
namespace {

class CountersOnIbsim : public testing::Test {
protected:
    std::string weft(test::Words words) {
        words.insert(words.begin(), test::program("weft"));
        return run(words);
    }
    std::string get(const std::string& path, const std::string& method = "GET") {
        return run({"curl", "-sSf", "-X", method, "--unix-socket", socket(), "http://localhost" + path});
    }
    std::string perfquery(const std::string& option = "-v") {
        const std::string info = fabric.run("node00003", {"smpquery", "-D", "portinfo", "0"}).output;
        const std::string lid(words(std::string_view(info).substr(info.find("\nLid:")), ".\n").at(1));
        const test::Finished finished = fabric.run("node00001", {"perfquery", option, lid, "1"});
        EXPECT_EQ(finished.status, 0) << finished.output;
        return finished.output;
    }
    void plant(const std::string& setting) {
        fabric.console("PerformanceSet " + fabric.quoted("node00003") + "[1] " + setting);
    }

    // The number that ends the first line with both texts.
    static std::uint64_t number(const std::string& text, std::string_view start, std::string_view part = "") {
        for (const Line& line : lines(text))
            if (line.text.starts_with(start) && line.text.find(part) != std::string_view::npos)
                return parse_number(words(line.text, ". ").back()).value();
        ADD_FAILURE() << "no " << start << " in " << text;
        return 0;
    }
    // After a sweep.
    std::uint64_t metric(const std::string& name, std::string_view kind = "") {
        get("/v1/counters/sweep", "POST");
        return number(get("/metrics"), name + "{node=\"node00003\"", kind);
    }

    test::OutsideFabric fabric{test::generated("fattree2 2 2 2"), test::Simulator::ibsim};
    std::unique_ptr<test::Process> weftd = fabric.start_weftd("node00000", {"--perfmgr"});

private:
    [[nodiscard]] std::string socket() const { return weftd->folder() / "weft.sock"; }
    std::string run(const test::Words& command) {
        const test::ScratchFolder folder;
        test::Process process(command, folder.path() / "client", {{"WEFT_SOCKET", socket()}});
        EXPECT_TRUE(process.wait());
        return process.output();
    }
};

TEST_F(CountersOnIbsim, PlantedValuesAgreeWithPerfqueryAndSurviveItsReset) {
    ASSERT_TRUE(weftd->wait_for("Counter sweep: 20 ports")) << weftd->output();
    plant("PortCounters.SymbolErrorCounter=731");
    plant("PortCounters.PortXmitDiscards=42");
    plant("PortCountersExtended.PortXmitData=5000000000");
    const auto symbol_errors = [&] { return metric("weft_port_errors_by_kind_total", "symbol_errors"); };

    EXPECT_EQ(symbol_errors(), 731U);
    EXPECT_EQ(number(perfquery(), "SymbolErrorCounter"), 731U);
    EXPECT_EQ(metric("weft_port_errors_by_kind_total", "transmit_discards"), number(perfquery(), "PortXmitDiscards"));
    // Each query is traffic too.
    const std::uint64_t bytes = metric("weft_port_transmit_bytes_total");
    EXPECT_GE(bytes, 20'000'000'000U);
    EXPECT_NEAR(bytes, 4 * number(perfquery("-x"), "PortXmitData"), 10'000);
    EXPECT_THAT(weft({"errors"}), testing::ContainsRegex("node00003[^\n]*731"));

    perfquery("-R");
    perfquery("-xR");
    ASSERT_EQ(number(perfquery(), "SymbolErrorCounter"), 0U);
    ASSERT_LT(number(perfquery("-x"), "PortXmitData"), 10'000U);
    EXPECT_EQ(symbol_errors(), 731U);
    EXPECT_NEAR(metric("weft_port_transmit_bytes_total"), bytes + 20'000, 20'000);

    plant("PortCounters.SymbolErrorCounter=60000");
    EXPECT_EQ(symbol_errors(), 60'731U);
    EXPECT_EQ(number(perfquery(), "SymbolErrorCounter"), 0U) << "it was nearly full";
    EXPECT_THAT(weft({"errors"}), testing::ContainsRegex("node00003[^\n]*60,?731"));
    EXPECT_EQ(test::occurrences(weftd->output(), "W7007"), 0U) << "its ports claim rates that no link has";
}

TEST_F(CountersOnIbsim, EachCounterOfASwitchShowsInItsSums) {
    ASSERT_TRUE(weftd->wait_for("Counter sweep")) << weftd->output();
    const Topology& topology = fabric.topology();
    const PortRef at = topology[test::port_named(topology, "node00003", 1)].peer;
    const std::string leaf = topology.name(at.node), labels = fmt::format("port=\"{}\",peer=\"node00003\"", at.port);
    std::uint64_t errors = 0;
    for (const wire::CounterName& each : std::span(wire::counters).first(17)) {
        const bool is_error = counts_errors(each.counter);
        if (!is_error && each.counter != wire::Counter::transmit_wait) continue;
        fabric.console(
            fmt::format("PerformanceSet {}[{}] PortCounters.{}=3", fabric.quoted(leaf), at.port, each.standard_name));
        get("/v1/counters/sweep", "POST");
        const std::string name = is_error ? "weft_port_errors_total" : "weft_port_transmit_wait_ticks_total";
        errors += 3;
        EXPECT_EQ(number(get("/metrics"), name, labels), is_error ? errors : 3) << each.name;
    }
}

}  // namespace
}  // namespace weft
