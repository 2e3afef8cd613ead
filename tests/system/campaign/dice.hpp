#pragma once

#include <cstdint>
#include <iterator>
#include <random>

#include "base/time.hpp"

namespace weft::test {

class Dice {
public:
    explicit Dice(std::uint64_t seed) : random_(seed) {}

    unsigned between(unsigned least, unsigned most) { return least + (random_() % (most - least + 1)); }
    bool one_in(unsigned count) { return random_() % count == 0; }
    auto& one_of(auto& choices) { return *std::next(choices.begin(), random_() % choices.size()); }
    // As likely to be microseconds as seconds, so that faults strike in the middle of passes and between them.
    Duration moment() { return 1us * between(1, 1U << between(6, 22)); }

private:
    std::mt19937_64 random_;
};

}  // namespace weft::test
