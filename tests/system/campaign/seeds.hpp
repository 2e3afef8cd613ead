// Runs a trial for each seed: the usual ones, or those that WEFT_SEEDS chooses, as 17 or 1-10000.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <functional>

#include "base/text.hpp"

namespace weft::test {

// So that a crash, a failed assertion or a time limit also names its seed.
inline std::atomic<std::uint64_t> running_seed;
inline void name_the_seed(int signal) {
    std::array<char, 64> text{};
    const char* end = fmt::format_to(text.data(), "WEFT_SEEDS={}: signal {}\n", running_seed.load(), signal);
    std::ignore = ::write(STDERR_FILENO, text.data(), end - text.data());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

// `trial` returns what went wrong, if anything.
inline void for_each_seed(const char* usual, const std::function<std::string(std::uint64_t)>& trial) {
    const char* chosen = std::getenv("WEFT_SEEDS");
    const auto range = words(chosen != nullptr ? chosen : usual, "-");
    ASSERT_TRUE(!range.empty() && range.size() <= 2 && parse_number(range.front()) &&
                parse_number(range.back()) >= parse_number(range.front()))
        << "WEFT_SEEDS is one seed or a range, like 17 or 1-10000";
    for (const int signal : {SIGABRT, SIGSEGV, SIGTERM, SIGINT}) std::signal(signal, name_the_seed);
    for (std::uint64_t seed = *parse_number(range.front()); seed <= *parse_number(range.back()); ++seed) {
        running_seed = seed;
        if (const std::string wrong = trial(seed); !wrong.empty())
            ADD_FAILURE() << "WEFT_SEEDS=" << seed << ": " << wrong;
    }
}

}  // namespace weft::test
