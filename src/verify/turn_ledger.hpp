#pragma once

#include <memory>
#include <span>
#include <vector>

#include "verify/dependencies.hpp"

namespace weft {

// The quick proof that a one-lane routing is sound, with no route followed further than one hop. If every entry either
// delivers or leads to another switch, a packet can fail to arrive only by going round for ever; and that would be a
// cycle of turns, as a credit loop is. So it counts the routes on each turn, and looks for a cycle.
//
// It says only yes or no. After a no, it is of no further use, and examine() finds what is wrong.
class TurnLedger {
public:
    // Null unless the routing is sound, and on lane 0 alone.
    static std::unique_ptr<TurnLedger> prove(const Topology& topology, const Routes& routes,
                                             std::span<const Turn> extra_turns = {});

    // The same for a later routing, from the difference. Also false if that is too large to be worth it.
    bool follow(const Topology& topology, const Routes& routes);

    [[nodiscard]] Verdict verdict() const { return {.pieces = wiring_.piece_count()}; }

    TurnLedger(Wiring wiring, const Routes& routes)
        : wiring_(std::move(wiring)), tables_(routes.tables), backbones_(routes.backbones), counts_(wiring_, 1) {}

private:
    Wiring wiring_;
    ForwardingTables tables_;
    std::vector<SpanningTree> backbones_;
    Dependencies counts_;
    Dependencies::Depths depths_;
};

}  // namespace weft
