#include "base/event_loop.hpp"

#include <gmock/gmock.h>

#include "base/mailbox.hpp"
#include "support/recorded_log.hpp"

namespace weft {
namespace {

TEST(EventLoop, RunsTimersInOrderInVirtualTime) {
    EventLoop loop(EventLoop::Time::simulated);
    std::string order;
    Timer late(loop, [&] { order += 'c'; });
    Timer first(loop, [&] { order += 'a'; });
    Timer second(loop, [&] { order += 'b'; });
    Timer cancelled(loop, [&] { order += '!'; });
    const Instant began = loop.now();
    late.start_after(2h);
    first.start_after(1h);
    second.start_after(1h);
    cancelled.start_after(1min);
    cancelled.cancel();
    EXPECT_TRUE(loop.run_until([&] { return order.size() == 3; }, 5h));
    EXPECT_EQ(order, "abc");
    EXPECT_EQ(loop.now() - began, 2h);
}

TEST(Mailbox, DropsWhatExceedsItsCapacity) {
    EventLoop loop(EventLoop::Time::simulated);
    std::vector<int> read;
    Mailbox<int> mailbox(loop, [&](int letter) { read.push_back(letter); }, 2);
    EXPECT_TRUE(mailbox.post(1));
    EXPECT_TRUE(mailbox.post(2));
    EXPECT_FALSE(mailbox.post(3));
    loop.run_for(1ms);
    EXPECT_THAT(read, testing::ElementsAre(1, 2));
}

TEST(ThrottledLog, CountsRepeatsAndBoundsAFlood) {
    test::RecordedLog recorded;
    ThrottledLog log(recorded.log());
    const Instant now = Instant{} + 1s;
    for (int i = 0; i < 5; ++i) log.report(now, 1, {"W9998", "again."});
    log.report(now + 1h, 1, {"W9998", "again."});
    EXPECT_EQ(recorded.count("W9998"), 2U);
    EXPECT_EQ(recorded.count("5 times"), 1U);

    for (int subject = 0; subject < 1000; ++subject) log.report(now, subject, {"W9999", "flood."});
    EXPECT_EQ(recorded.count("W9999"), 50U);
}

}  // namespace
}  // namespace weft
