#pragma once

#include "sm/context.hpp"
#include "sm/lid_assigner.hpp"

namespace weft {

// Keeps the topology's LIDs in step with the ports that come and go, and says why when they do not suffice.
class Addresses {
public:
    // With `reassign`, what ports hold or had counts for nothing.
    Addresses(Context& context, bool reassign);

    // False if nothing may be written, since the settings cannot work on this fabric.
    bool assign();
    void save();

private:
    std::vector<LidClaim> take_claims();
    void release_stand_ins(std::vector<LidClaim>& claims);
    [[nodiscard]] UnseenLids unseen_lids(const std::vector<LidClaim>& claims) const;
    void set_aside_small_switches();
    bool lmc_fits();
    void report_shortage();

    Context& context_;
    FabricState& fabric_;
    LidAssigner assigner_;
    std::vector<EndPortId> unserved_;
};

}  // namespace weft
