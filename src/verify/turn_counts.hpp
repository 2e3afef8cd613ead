// The verifier's quick proof for a routing on one VL, which follows no route further than one hop.
//
// If every LFT entry either delivers its packets or leads to another switch, a packet can fail to arrive only by going
// round for ever. That would be a cycle of turns (one cable right after another), just as a credit loop is. So one
// search for a cycle rules out both. The routes on each turn are counted, so that after a repair only the changed
// entries have to be taken off and added again.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "verify/dependencies.hpp"
#include "verify/verifier.hpp"

namespace weft {

// It answers only yes or no. After a no it is of no further use, and check_every_route() finds what is wrong.
class TurnCounts {
public:
    // Null unless the routing is sound, and on VL 0 alone.
    static std::unique_ptr<TurnCounts> prove(const Topology& topology, const Routes& routes,
                                             std::span<const Turn> extra_turns = {}, const std::stop_token& stop = {});

    // Proves a later routing sound from its difference to the last. False if it is not sound, or if the difference is
    // too large to save work.
    bool follow(const Topology& topology, const Routes& routes);

    [[nodiscard]] Verdict verdict() const { return {.pieces = wiring_.piece_count()}; }

    TurnCounts(Wiring wiring, const Routes& routes)
        : wiring_(std::move(wiring)), tables_(routes.tables), backbones_(routes.backbones), counts_(wiring_, 1) {}

private:
    Wiring wiring_;
    Lfts tables_;
    std::vector<SpanningTree> backbones_;
    BufferDependencies counts_;
    BufferDependencies::Depths depths_;
};

}  // namespace weft
