#include "base/log_queue.hpp"

#include <gmock/gmock.h>

#include <latch>

namespace weft {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// It blocks in its first line until it is released.
struct Destination {
    std::latch entered{1}, released{1};
    bool was_entered = false;
    std::error_code error;
    std::vector<std::string> lines;
};

class LogQueues : public testing::Test {
protected:
    std::string post(std::string text) { return queue->post({.text = std::move(text)}); }
    bool flush(Duration limit = 30s) { return queue->flush(std::chrono::steady_clock::now() + limit); }

    std::shared_ptr<Destination> destination = std::make_shared<Destination>();
    std::optional<LogQueue> queue{std::in_place,
                                  [to = destination](const LogLine& line) {
                                      if (!std::exchange(to->was_entered, true)) to->entered.count_down();
                                      to->released.wait();
                                      if (!to->error) to->lines.push_back(line.text);
                                      return to->error;
                                  },
                                  2 * (sizeof(LogLine) + 4)};
};

TEST_F(LogQueues, KeepTheNewestLinesWhileTheirDestinationIsStuckAndCountTheRest) {
    post("first");
    destination->entered.wait();
    unsigned complaints = 0;
    for (unsigned number = 1000; number < 1500; ++number) complaints += !post(std::to_string(number)).empty();
    EXPECT_EQ(complaints, 1U);
    destination->released.count_down();
    ASSERT_TRUE(flush());
    EXPECT_THAT(destination->lines, ElementsAre("first", HasSubstr("dropped 498 lines"), "1498", "1499"));
}

TEST_F(LogQueues, CountWhatAFullDiskRefused) {
    destination->released.count_down();
    destination->error = std::make_error_code(std::errc::no_space_on_device);
    std::string causes;
    for (const char* text : {"a", "b", "c"}) {
        causes += post(text);
        ASSERT_TRUE(flush());
    }
    EXPECT_EQ(causes, destination->error.message());
    destination->error = {};
    post("d");
    ASSERT_TRUE(flush());
    EXPECT_THAT(destination->lines, ElementsAre(HasSubstr("dropped 3 lines"), "d"));
}

TEST_F(LogQueues, EndThoughTheirDestinationIsStuck) {
    post("first");
    destination->entered.wait();
    EXPECT_FALSE(flush(1ms));
    queue.reset();
    destination->released.count_down();
}

}  // namespace
}  // namespace weft
