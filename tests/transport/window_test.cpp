#include "transport/smp/window.hpp"

#include <gtest/gtest.h>

namespace weft {
namespace {

class Windows : public testing::Test {
protected:
    Windows() { window.configure(128, 200ms); }

    // Ten thousand answers a second. `loses` says of each whether a try was lost before it.
    void run(Duration time, const std::function<bool(unsigned)>& loses) {
        for (const Instant end = now + time; now < end; now += 100us)
            window.answered(now, now - 30ms, loses(++answers));
    }
    void run_without_loss(Duration time) {
        run(time, [](unsigned) { return false; });
    }

    Window window;
    Instant now = Instant{} + 1s;
    unsigned answers = 0;
};

TEST_F(Windows, GrowToTheirLimitWhileNothingIsLost) {
    run_without_loss(100ms);
    EXPECT_EQ(window.size(), 32U);
    run_without_loss(2s);
    EXPECT_EQ(window.size(), 128U);
    window.configure(10, 200ms);
    EXPECT_EQ(window.size(), 10U);
}

TEST_F(Windows, DoNotGrowWhereDevicesAreQuick) {
    for (const Instant end = now + 2s; now < end; now += 100us) window.answered(now, now - 200us, false);
    EXPECT_EQ(window.size(), 32U);
}

TEST_F(Windows, StayNearWhatASmallBufferHolds) {
    const auto overflows = [this](unsigned answer) { return window.size() > 20 && answer % 100 == 0; };
    run(5s, overflows);
    for (unsigned second = 0; second < 20; ++second) {
        run(1s, overflows);
        EXPECT_GE(window.size(), 10U);
        EXPECT_LE(window.size(), 21U);
    }
}

TEST_F(Windows, RecoverFromLossThatASmallWindowDoesNotCure) {
    run(10s, [](unsigned answer) { return answer % 50 == 0; });
    EXPECT_EQ(window.size(), 128U);
}

TEST_F(Windows, OpenStepByStepAfterAPause) {
    run_without_loss(2s);
    window.narrow_to(0);
    EXPECT_EQ(window.size(), 8U);
    run_without_loss(1ms);
    EXPECT_EQ(window.size(), 18U);
}

}  // namespace
}  // namespace weft
