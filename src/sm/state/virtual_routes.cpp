#include "sm/state/virtual_routes.hpp"

namespace weft::sm {
namespace {

PortNum copy_of(const Lft& table, Lid model) { return model == Lid{} ? no_port : table[model]; }

// Calls `visit` with the place in the block of each of these LIDs, and its model.
void for_each_in_block(const std::map<Lid, Lid>& models, std::size_t index, const auto& visit) {
    for (auto next = models.lower_bound(Lid{index * Lft::block_size});
         next != models.end() && Lft::block_of(next->first) == index; ++next)
        visit(next->first.value() % Lft::block_size, next->second);
}

}  // namespace

void VirtualRoutes::route_as(Lid lid, Lid model) {
    if (const auto found = models_.find(lid); found != models_.end() && found->second == model) return;
    remove(lid);
    models_[lid] = model;
    if (model != Lid{}) followers_.emplace(model, lid);
    changed_.insert(Lft::block_of(lid));
    was_ever_used_ = true;
}

void VirtualRoutes::remove(Lid lid) {
    const auto old = models_.extract(lid);
    if (!old) return;
    followers_.erase({old.mapped(), lid});
    changed_.insert(Lft::block_of(lid));
}

Lid VirtualRoutes::top() const {
    return models_.empty() ? Lid{} : Lid{models_.rbegin()->first.value() | (Lft::block_size - 1)};
}

Lft::Block VirtualRoutes::added_to(const Lft& table, std::size_t index) const {
    Lft::Block block = table.block(index);
    for_each_in_block(models_, index, [&](std::size_t offset, Lid model) { block[offset] = copy_of(table, model); });
    return block;
}

Lft::Block VirtualRoutes::removed_from(Lft::Block block, std::size_t index) const {
    for_each_in_block(models_, index, [&](std::size_t offset, Lid) { block[offset] = no_port; });
    return block;
}

std::set<std::size_t> VirtualRoutes::blocks_that_follow(const Lft& table, std::size_t index,
                                                        const Lft::Block& changed) const {
    std::set<std::size_t> blocks;
    for (auto next = followers_.lower_bound({Lid{index * Lft::block_size}, Lid{}});
         next != followers_.end() && Lft::block_of(next->first) == index; ++next)
        if (table[next->first] != changed[next->first.value() % Lft::block_size])
            blocks.insert(Lft::block_of(next->second));
    return blocks;
}

void VirtualRoutes::remove_from(SwitchId id, Lft& table) {
    take_stale(id);
    for (const auto& [lid, model] : models_) {
        if (Lft::block_of(lid) >= table.block_count()) break;
        if (table[lid] != copy_of(table, model)) stale_[id].insert(Lft::block_of(lid));
        table.set(lid, no_port);
    }
}

void VirtualRoutes::mark_stale(SwitchId id, std::size_t index) {
    if (was_ever_used_ && stale_.has(id)) stale_[id].insert(index);
}

bool VirtualRoutes::is_stale(SwitchId id, std::size_t index) const {
    return changed_.contains(index) || (stale_.has(id) && stale_[id].contains(index));
}

std::set<std::size_t> VirtualRoutes::take_stale(SwitchId id) {
    if (!stale_.has(id)) stale_.resize(id.value() + 1);
    if (!changed_.empty())
        for (std::set<std::size_t>& blocks : stale_) blocks.insert(changed_.begin(), changed_.end());
    changed_.clear();
    return std::exchange(stale_[id], {});
}

}  // namespace weft::sm
