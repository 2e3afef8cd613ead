// The LFT entries of the LIDs that virtual ports have to themselves. On every switch, such an entry is a copy of the
// one for another LID, its model: the base LID of the physical port. So it is as safe as that route, and needs no plan.
//
// No Lft of the manager holds these entries. They are added to each block that is sent to a switch, and taken out of
// each that is read, so the planner, the verifier and the stored picture never meet them.
#pragma once

#include <map>
#include <set>
#include <utility>

#include "routing/lft.hpp"

namespace weft::sm {

class VirtualRoutes {
public:
    // With a model of 0, the LID is still a virtual port's, but no switch forwards it.
    void route_as(Lid lid, Lid model);
    void remove(Lid lid);

    // Each LID, with its model.
    [[nodiscard]] const std::map<Lid, Lid>& models() const { return models_; }
    // The LinearFDBTop that they need. It is the end of a block, so that it seldom moves. 0 if there are none.
    [[nodiscard]] Lid top() const;
    // If not, the switches hold just what the manager's LFTs do.
    [[nodiscard]] bool was_ever_used() const { return was_ever_used_; }

    // What a switch with this table should hold.
    [[nodiscard]] Lft::Block added_to(const Lft& table, std::size_t index) const;
    [[nodiscard]] Lft::Block removed_from(Lft::Block block, std::size_t index) const;
    // The blocks whose copies change when this block of a table does.
    [[nodiscard]] std::set<std::size_t> blocks_that_follow(const Lft& table, std::size_t index,
                                                           const Lft::Block& changed) const;

    // ---- A block is stale on a switch while its copies there may differ from their models.

    // Removes the entries from a table that has just been read, and notes those that are stale.
    void remove_from(SwitchId id, Lft& table);
    void mark_stale(SwitchId id, std::size_t index);
    [[nodiscard]] bool is_stale(SwitchId id, std::size_t index) const;
    // The caller writes them, and marks again those that it does not.
    std::set<std::size_t> take_stale(SwitchId id);

private:
    std::map<Lid, Lid> models_;
    std::set<std::pair<Lid, Lid>> followers_;  // the same pairs, the model first
    std::set<std::size_t> changed_;            // stale on every switch
    Indexed<SwitchId, std::set<std::size_t>> stale_;
    bool was_ever_used_ = false;
};

}  // namespace weft::sm
