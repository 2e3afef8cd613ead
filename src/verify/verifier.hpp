// The verifier, which every routing must pass before it is written to a switch. It checks that each route arrives, and
// that no credit loop can deadlock the fabric.
//
// It works from the LFTs and the cables alone and shares no code with the engines, so that a mistake in one of them
// cannot hide itself.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include "routing/routes.hpp"

namespace weft {

// A buffer in a credit loop, named by the port that fills it.
struct LoopHop {
    SwitchPort from;
    Vl vl;
    Lid lid;  // a destination whose route takes this hop and then the next; none if only multicast does

    bool operator==(const LoopHop&) const = default;
};

// A route is the path from one switch to one LID in the same connected piece of the fabric. Cables that are held out of
// routing, as by a drain, count as absent.
struct Verdict {
    std::size_t lost_routes = 0;      // that never arrive, looping ones included
    std::size_t lost_host_pairs = 0;  // the same, for each present host that sends to another's LID
    std::size_t looping_routes = 0;
    std::size_t held_out_entries = 0;  // that forward over a cable which is held out
    std::size_t stray_entries = 0;     // for LIDs that nothing in the switch's piece holds
    std::size_t dead_vl_hops = 0;      // on VLs that the cable lacks
    unsigned vls = 1;
    unsigned pieces = 0;
    std::vector<LoopHop> credit_loop;  // a short one, if there is any

    // One for each kind of fault, naming an example. A credit loop is last.
    Diagnostics faults;

    [[nodiscard]] bool passed() const { return faults.empty(); }
    [[nodiscard]] bool has_only_a_credit_loop() const { return faults.size() == 1 && !credit_loop.empty(); }
};

// Traffic that the LFTs do not show, such as multicast: it enters a switch by one port and leaves by another. A turn
// from or to a host may be given, and has no effect.
struct Turn {
    SwitchId at;
    PortNum input;
    PortNum output;
    Sl sl;
};

// Every switch counts as a source and every LID as a destination, and the backbones carry multicast.
Verdict verify(const Topology& topology, const Routes& routes, std::span<const Turn> extra_turns = {});

// Checks only the routes from hosts to hosts, as most subnet managers promise no more. Stray entries and backbones are
// ignored.
Verdict verify_host_routes(const Topology& topology, const Routes& routes);

// Gives the same verdicts as verify(), for successive copies of one Topology. While one-VL routings pass, it keeps a
// count of the routes on each turn, and looks only at the entries and cables that have changed.
class IncrementalVerifier {
public:
    IncrementalVerifier();
    IncrementalVerifier(IncrementalVerifier&&) noexcept;
    IncrementalVerifier& operator=(IncrementalVerifier&&) noexcept;
    ~IncrementalVerifier();

    // Once `stop` is set, a check of the whole fabric soon throws Cancelled.
    Verdict check(const Topology& topology, const Routes& routes, const std::stop_token& stop = {});

    // How many checks had to look only at what had changed.
    [[nodiscard]] std::size_t shortcuts() const { return shortcuts_; }

private:
    std::unique_ptr<class TurnCounts> proof_;  // of the last routing checked, if it passed
    std::size_t shortcuts_ = 0;
};

}  // namespace weft
