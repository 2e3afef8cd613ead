#include "store/event_log.hpp"

#include <gmock/gmock.h>

namespace weft::store {
namespace {

// A log, with the rows that a disk would hold for it.
struct KeptEvents : testing::Test {
    void add(const std::string& text, std::chrono::seconds later = 1s) {
        log.add({.time = now += later, .severity = text[0] == 'W' ? Severity::warning : Severity::info, .text = text});
    }
    EventLog::Keeper keeper() {
        return [this](std::uint64_t id, std::optional<Event> event) {
            if (event)
                rows[id] = *std::move(event);
            else
                rows.erase(id);
        };
    }
    [[nodiscard]] std::vector<NumberedEvent> stored() const {
        std::vector<NumberedEvent> all;
        all.reserve(rows.size());
        for (const auto& [id, event] : rows) all.push_back({id, event});
        return all;
    }
    static std::vector<std::string> told(const std::vector<NumberedEvent>& events) {
        std::vector<std::string> texts;
        texts.reserve(events.size());
        for (const auto& [id, event] : events) texts.push_back(fmt::format("{} x{}", event.text, event.count));
        return texts;
    }
    static std::vector<NumberedEvent> all_of(const EventLog& events) {
        return events.since(0, Severity::info, SIZE_MAX);
    }

    Event::Time now{std::chrono::days(20'000)};
    std::map<std::uint64_t, Event> rows;
    EventLog log{{}, keeper()};
};

TEST_F(KeptEvents, RepeatsAreFoldedAlsoAcrossARestartUntilTheyPause) {
    const Event::Time began = now;
    for (int flap = 0; flap < 100; ++flap) add("I1302 down");
    EventLog restarted(stored(), keeper());
    restarted.add({.time = now + 1s, .severity = Severity::info, .text = "I1302 down"});
    restarted.add({.time = now + 2h, .severity = Severity::info, .text = "I1302 down"});
    EXPECT_THAT(told(stored()),
                testing::ElementsAre("I1302 down x1", "I1302 down x1", "I1302 down x99", "I1302 down x1"));
    EXPECT_EQ(stored()[2].event.first_time, began + 3s);
    EXPECT_EQ(stored()[2].event.time, now + 1s);
    EXPECT_EQ(told(all_of(restarted)), told(stored()));
}

TEST_F(KeptEvents, PassesThatDifferOnlyInTheirCostAreRepeats) {
    for (int pass = 0; pass < 50; ++pass) add(fmt::format("Changed: a to b is down. Routing repaired, {} SMPs.", pass));
    add("Changed: a to c is down. Routing repaired, 1 SMP.");
    EXPECT_EQ(rows.size(), 4U);
}

TEST_F(KeptEvents, AFloodDisplacesOnlyItsOwnKindInMemoryOnDiskOnAStandbyAndInView) {
    add("W1300 lost");
    add("Asked by uid 0 to drain leaf1.");
    EventLog standby;
    std::uint64_t copied = 0;
    for (std::size_t order = 0; order < most_events + 100; ++order) {
        add(fmt::format("Asked by uid 0 to create tenant{}.", order));
        add("I1302 down");
        for (auto& [id, event] : log.since(copied, Severity::info, SIZE_MAX)) {
            event.manager = "sm1";
            standby.adopt(event);
            copied = id;
        }
    }
    std::vector<NumberedEvent> all = all_of(log);
    EXPECT_EQ(all.size(), most_events);
    EXPECT_TRUE(told(stored()) == told(all));
    EXPECT_TRUE(told(all_of(standby)) == told(all));
    keep_varied(all, 20);
    EXPECT_THAT(told(all), testing::AllOf(testing::SizeIs(20),
                                          testing::IsSupersetOf({"W1300 lost x1", "Asked by uid 0 to drain leaf1. x1",
                                                                 "Asked by uid 0 to create tenant10099. x1",
                                                                 "I1302 down x10098"})));
}

TEST_F(KeptEvents, LongEventsAreBoundedByTheirBytes) {
    add("W1300 lost");
    const std::size_t length = EventLog::most_bytes / 8;
    for (char letter = 'a'; letter < 'k'; ++letter) add("W1101 " + std::string(length, letter));
    EXPECT_EQ(rows.size(), 8U);
    EXPECT_EQ(stored().front().event.text, "W1300 lost");
}

TEST_F(KeptEvents, APeersEventIsTakenOnceAndAnOlderCountIsNot) {
    for (int flap = 0; flap < 4; ++flap) add("I1302 down");
    const std::vector<NumberedEvent> earlier = stored();
    add("I1302 down");
    EventLog standby;
    for (const auto& events : {stored(), earlier, stored()})
        for (const NumberedEvent& each : events) standby.adopt(each.event);
    EXPECT_EQ(told(all_of(standby)), told(stored()));
}

TEST_F(KeptEvents, RowsOfTheFirstReleaseGetIdsByTheirTimeOnce) {
    rows = {{1, {now, Severity::warning, "W1101 old"}}, {2, {now, Severity::info, "older kind"}}};
    const EventLog upgraded(stored(), keeper());
    EXPECT_THAT(told(stored()), testing::ElementsAre("W1101 old x1", "older kind x1"));
    EXPECT_EQ(upgraded.last_id(), (now.time_since_epoch().count() * 1000) + 1);
    EXPECT_EQ(EventLog(stored()).last_id(), upgraded.last_id());
    EXPECT_EQ(stored().front().event.code(), "W1101");
}

}  // namespace
}  // namespace weft::store
