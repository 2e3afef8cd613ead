// The priority queue of Dijkstra's search: for each switch, the cheapest exit that it has been offered so far.
//
// It is a tournament tree, not a heap. Every change walks from one switch's leaf to the root, whatever the costs are,
// so the processor has no branch to guess wrong.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "routing/switch_graph.hpp"

namespace weft {

class OfferQueue {
public:
    explicit OfferQueue(std::size_t switches) : first_leaf_(std::bit_ceil(switches)), keys_(2 * first_leaf_, none) {}

    // None if the queue is empty. Of equally cheap ones, it is the channel with the highest number.
    [[nodiscard]] ChannelId cheapest() const {
        return keys_[1] == none ? ChannelId{} : ChannelId{~static_cast<std::uint32_t>(keys_[1])};
    }

    // The cost must not be negative, and must be lower than that of the switch's present offer.
    void improve(SwitchId at, ChannelId exit, float cost) {
        // Such floats are in the same order as their bits.
        const Key key = (Key{std::bit_cast<std::uint32_t>(cost)} << 32U) | ~exit.value();
        Key* const keys = keys_.data();
        for (std::size_t node = first_leaf_ + at.value(); node > 0; node /= 2) keys[node] = std::min(keys[node], key);
    }

    void withdraw(SwitchId at) {
        Key* const keys = keys_.data();
        Key least = none;
        for (std::size_t node = first_leaf_ + at.value(); node > 0; node /= 2) {
            keys[node] = least;
            least = std::min(least, keys[node ^ 1U]);
        }
    }

private:
    using Key = std::uint64_t;
    static constexpr Key none = UINT64_MAX;

    std::size_t first_leaf_;
    std::vector<Key> keys_;  // node n holds the lesser of nodes 2n and 2n + 1
};

}  // namespace weft
