// The last master's picture, held against what this term's discovery finds. Most SMPs of a discovery go to the trunks.
// The picture says which of those lead only to switches that are reached anyway, so that they can be read later.
// Nothing of it enters the topology or the acknowledged state.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "sm/state/subnet.hpp"
#include "sm/warm/picture.hpp"

namespace weft::sm {

class Recollection : public SubnetAccess {
public:
    // With `is_unwanted`, it never has a picture.
    Recollection(Subnet& subnet, bool is_unwanted) : SubnetAccess(subnet), is_unwanted_(is_unwanted) {}

    // Reads the journal's picture, unless it has that one already.
    Task<> read();
    void forget() { picture_.reset(); }
    [[nodiscard]] bool has_picture() const { return picture_.has_value(); }

    // Whether discovery can do without this port of a switch for now. Of the ways to a switch, it needs the first.
    bool may_wait(PortRef port);
    // Whether the fabric is as the last master left it, and every switch has been found. The ports that wait can then
    // hide no other manager.
    [[nodiscard]] bool accounts_for_the_rest() const;

    // These need a picture.

    // The first sign that it is stale, as a clause. Empty if there is none: what is Active is where it was, at the
    // same rate and with the same LID, and names the last master as its SM.
    [[nodiscard]] std::string misfit() const;
    // The picture's routes and SLs, for the switches of this term.
    [[nodiscard]] Routes routes() const;
    // The topology, with the trunks that have yet to be read at both ends.
    [[nodiscard]] Topology completed_topology() const;
    // Gives the ports that have yet to be read what they last said.
    void complete(Indexed<NodeId, Shared<NodeRecord>>& records) const;

private:
    void add_moves_for_jobs(Lfts& tables) const;
    [[nodiscard]] const Picture::Switch* pictured(NodeId node) const;
    [[nodiscard]] const Picture::Cable* pictured(PortRef port) const;
    [[nodiscard]] std::string misfit_of_switch(NodeId node) const;
    [[nodiscard]] std::string misfit_of_end_port(PortRef port, Lid lid) const;

    bool is_unwanted_;
    std::optional<Picture> picture_;
    std::uint64_t number_ = 0;              // of the journal, when the picture was read
    absl::flat_hash_set<Guid> approached_;  // switches to which discovery has a way
};

}  // namespace weft::sm
