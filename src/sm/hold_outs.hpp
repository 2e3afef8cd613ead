#pragma once

#include <set>

#include "sm/context.hpp"

namespace weft {

// Decides which cables routing must keep off: drained ones, flapping ones, and those of a faulty switch that has no
// hosts. It keeps just enough of them in that nothing is cut off.
class HoldOuts {
public:
    explicit HoldOuts(Context& context);

    void apply();
    // Whether routes could leave that cable or switch too, with nothing cut off.
    [[nodiscard]] Result<Done> admit(Drain drain) const;

private:
    // One end of each cable, those that are least trusted last.
    [[nodiscard]] std::vector<PortRef> candidates() const;

    Context& context_;
    std::set<PortRef> held_;
    Timer release_;
};

}  // namespace weft
