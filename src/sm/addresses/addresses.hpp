// Keeps the topology's LIDs in step with the ports that come and go, and says why when there are too few. LidAssigner
// chooses the LIDs; the PortInfo step writes them.
#pragma once

#include "sm/addresses/lid_assigner.hpp"
#include "sm/discovery/topology_editor.hpp"

namespace weft::sm {

class Addresses : public SubnetAccess {
public:
    // With `reassign`, what ports hold or had counts for nothing.
    Addresses(Subnet& subnet, TopologyEditor& editor, bool reassign);

    // False if nothing may be written, since the settings cannot work on this fabric.
    bool assign();
    // Assigns LIDs to just these end ports; the others wait for assign(). False unless each keeps those that it holds.
    bool keep_lids_of(const std::vector<PortRef>& ports);
    // After a restart, enters a stand-in for each absent host that the LFTs tell of. It is then routed like a host that
    // left while the manager ran.
    void add_stand_ins();
    void save();

private:
    std::vector<LidClaim> take_claims();
    std::vector<EndPortId> assign_beside_virtual_ports(std::vector<LidClaim> claims, UnseenLids unseen);
    void release_stand_ins(std::vector<LidClaim>& claims);
    [[nodiscard]] UnseenLids unseen_lids(const std::vector<LidClaim>& claims) const;
    void set_aside_small_switches();
    bool lmc_fits();
    void report_shortage();

    TopologyEditor& editor_;
    LidAssigner assigner_;
    std::vector<EndPortId> unserved_;
};

}  // namespace weft::sm
