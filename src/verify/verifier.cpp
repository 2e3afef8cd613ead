#include "verify/verifier.hpp"

#include <algorithm>

#include "base/cancellation.hpp"
#include "verify/full_check.hpp"
#include "verify/turn_counts.hpp"

namespace weft {

Verdict verify(const Topology& topology, const Routes& routes, std::span<const Turn> extra_turns) {
    if (std::ranges::all_of(extra_turns, [](const Turn& turn) { return turn.sl == Sl{0}; }))
        if (const auto proof = TurnCounts::prove(topology, routes, extra_turns)) return proof->verdict();
    return check_every_route(topology, routes, Scope::everything, extra_turns);
}

Verdict verify_host_routes(const Topology& topology, const Routes& routes) {
    return check_every_route(topology, routes, Scope::host_routes);
}

IncrementalVerifier::IncrementalVerifier() = default;
IncrementalVerifier::IncrementalVerifier(IncrementalVerifier&&) noexcept = default;
IncrementalVerifier& IncrementalVerifier::operator=(IncrementalVerifier&&) noexcept = default;
IncrementalVerifier::~IncrementalVerifier() = default;

Verdict IncrementalVerifier::check(const Topology& topology, const Routes& routes, const std::stop_token& stop) {
    throw_if_stopped(stop);
    if (proof_ && proof_->follow(topology, routes)) {
        ++shortcuts_;
    } else {
        proof_.reset();  // first, so that two are never in memory
        proof_ = TurnCounts::prove(topology, routes, {}, stop);
    }
    return proof_ ? proof_->verdict() : check_every_route(topology, routes, Scope::everything, {}, stop);
}

}  // namespace weft
