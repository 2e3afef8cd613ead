// Routes to the ports behind a silent switch: one that still forwards, but has answered no SMP since this term began.
// No engine can route to those ports, as their cabling is unknown. So the entries that the known switches hold for them
// are laid over each plan.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "sm/state/fabric_state.hpp"
#include "verify/verifier.hpp"

namespace weft::sm {

class UnseenRoutes {
public:
    // An exit is a port at which a LID leaves the known fabric. The choices run from the most that could be kept to
    // what is always safe.
    enum class Keep : std::uint8_t {
        working,    // every route that arrives; the others follow the plan's routes to an exit's switch
        exits,      // all of them follow those
        last_hops,  // only the exits' switches and their neighbours have a route
    };

    explicit UnseenRoutes(const FabricState& fabric);

    [[nodiscard]] bool empty() const { return exits_.empty(); }
    [[nodiscard]] Lid highest_lid() const { return empty() ? Lid{} : exits_.rbegin()->first; }

    [[nodiscard]] Lfts removed_from(Lfts tables) const;
    // The `frozen` switches take no writes, and keep their entries.
    [[nodiscard]] Routes laid_over(const Topology& topology, const Routes& planned, const Lfts& installed,
                                   std::span<const SwitchId> frozen, Keep keep) const;
    // For the verifier, which follows only the LIDs of known ports. They are on every SL, as theirs are not known.
    [[nodiscard]] std::vector<Turn> turns_in(const Topology& topology, const Routes& routes) const;

private:
    // The silent ends by which each LID leaves the known fabric, in order.
    std::map<Lid, std::vector<SwitchPort>> exits_;
    // The switches next to a silent one. They get no new route, which could lead back in what has just come out.
    IdSet<SwitchId> borders_;
};

// The switch's cables that routes may use.
std::size_t cables_in_use(const Topology& topology, SwitchId id);

}  // namespace weft::sm
