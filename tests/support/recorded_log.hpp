#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.hpp"

namespace weft::test {

// A Log whose lines a test can search. With WEFT_TEST_LOG set, they are printed too.
class RecordedLog {
public:
    [[nodiscard]] const Log& log() const { return log_; }

    [[nodiscard]] std::size_t count(std::string_view part) const {
        const std::scoped_lock lock(mutex_);
        return std::ranges::count_if(lines_, [part](const auto& line) { return line.find(part) != std::string::npos; });
    }

    [[nodiscard]] std::string text() const {
        const std::scoped_lock lock(mutex_);
        return fmt::format("{}\n", fmt::join(lines_, "\n"));
    }

    std::function<std::string()> prefix;  // for printed lines
    Log::EventSink events;                // if set, it gets the events

private:
    mutable std::mutex mutex_;
    std::vector<std::string> lines_;
    Log log_{[this](Severity, std::string_view line) {
                 if (std::getenv("WEFT_TEST_LOG") != nullptr)
                     fmt::print(stderr, "{}{}\n", prefix ? prefix() : "", line);
                 const std::scoped_lock lock(mutex_);
                 lines_.emplace_back(line);
             },
             [this](Severity severity, std::string_view line, const Mentions& about) {
                 if (events) events(severity, line, about);
             }};
};

}  // namespace weft::test
