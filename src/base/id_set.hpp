// A set of switches, ports or other dense indices, for work lists that are small beside the fabric.
#pragma once

#include <utility>
#include <vector>

#include "base/indexed.hpp"

namespace weft {

// Lists its members in the order of insertion. The cost of emptying it depends only on how many it holds.
template <StrongNumber Id>
class IdSet {
public:
    // False if it was there already.
    bool insert(Id id) {
        if (contains(id)) return false;
        if (!member_.has(id)) member_.resize(id.value() + 1);
        member_[id] = true;
        ids_.push_back(id);
        return true;
    }

    [[nodiscard]] bool contains(Id id) const { return member_.has(id) && member_[id]; }
    [[nodiscard]] bool empty() const { return ids_.empty(); }
    [[nodiscard]] const std::vector<Id>& ids() const { return ids_; }

    // Returns the members, and empties the set.
    std::vector<Id> take() {
        for (const Id id : ids_) member_[id] = false;
        return std::exchange(ids_, {});
    }

private:
    Indexed<Id, bool> member_;
    std::vector<Id> ids_;
};

}  // namespace weft
