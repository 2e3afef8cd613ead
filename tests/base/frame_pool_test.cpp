#include "base/frame_pool.hpp"

#include <gtest/gtest.h>

#include "base/alarm.hpp"

namespace weft {
namespace {

struct Sleeper {
    friend FramePool& frames_of(Sleeper& self) { return self.pool; }

    Task<> sleep() {
        Alarm alarm(loop);
        frame = &alarm;
        co_await alarm.wait();
    }

    EventLoop loop{EventLoop::Time::simulated};
    FramePool pool;
    const void* frame = nullptr;
};

TEST(FramePools, HandOutAFrameAgainOnlyOnceItsCoroutineIsGone) {
    Sleeper sleeper;
    Task<> first = sleeper.sleep();
    const void* first_frame = sleeper.frame;
    const Task<> second = sleeper.sleep();
    EXPECT_NE(sleeper.frame, first_frame);
    first = {};
    const Task<> third = sleeper.sleep();
    EXPECT_EQ(sleeper.frame, first_frame);
}

}  // namespace
}  // namespace weft
