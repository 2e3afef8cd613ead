#include "verify/verifier.hpp"

#include <algorithm>

#include "verify/examine.hpp"
#include "verify/turn_ledger.hpp"

namespace weft {

Verdict verify(const Topology& topology, const Routes& routes, std::span<const Turn> extra_turns) {
    if (std::ranges::all_of(extra_turns, [](const Turn& turn) { return turn.sl == Sl{0}; }))
        if (const auto ledger = TurnLedger::prove(topology, routes, extra_turns)) return ledger->verdict();
    return examine(topology, routes, Scope::everything, extra_turns);
}

Verdict verify_host_routes(const Topology& topology, const Routes& routes) {
    return examine(topology, routes, Scope::host_routes);
}

IncrementalVerifier::IncrementalVerifier() = default;
IncrementalVerifier::IncrementalVerifier(IncrementalVerifier&&) noexcept = default;
IncrementalVerifier& IncrementalVerifier::operator=(IncrementalVerifier&&) noexcept = default;
IncrementalVerifier::~IncrementalVerifier() = default;

Verdict IncrementalVerifier::check(const Topology& topology, const Routes& routes) {
    if (ledger_ && ledger_->follow(topology, routes)) {
        ++shortcuts_;
    } else {
        ledger_.reset();  // first, so that two are never in memory
        ledger_ = TurnLedger::prove(topology, routes);
    }
    return ledger_ ? ledger_->verdict() : examine(topology, routes, Scope::everything);
}

}  // namespace weft
