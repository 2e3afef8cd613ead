#include "routing/lft.hpp"

#include <algorithm>
#include <cstring>

namespace weft {
namespace {

constexpr Lft::Block empty_block = [] {
    Lft::Block block;
    block.fill(no_port);
    return block;
}();

bool same_ports(const PortNum* a, const PortNum* b) { return a == b || std::memcmp(a, b, Lft::block_size) == 0; }

}  // namespace

void Lft::set(Lid lid, PortNum port) {
    if ((*this)[lid] == port) return;
    reserve(lid);
    edit_entries()[lid.value()] = port;
}

void Lft::reserve(Lid top) {
    if (block_of(top) < block_count()) return;
    // Growing copies the shared bytes anyway, so the amendments are merged in.
    if (amendments_) edit_entries();
    std::vector<PortNum>& ports = ports_.edit();
    size_ = (block_of(top) + 1) * block_size;
    ports.reserve(size_);  // exactly: doubling would waste tens of megabytes on a large fabric
    ports.resize(size_, no_port);
    first_ = ports.data();
}

Lft::Block Lft::block(std::size_t index) const {
    Block block;
    std::ranges::copy(view(index), block.begin());
    return block;
}

std::span<const PortNum> Lft::view(std::size_t first, std::size_t count, std::vector<PortNum>& spare) const {
    const auto is_in_the_way = [&](const Amendment& each) { return each.index >= first && each.index < first + count; };
    if (first + count <= block_count() && (!amendments_ || std::ranges::none_of(*amendments_, is_in_the_way)))
        return {first_ + (first * block_size), count * block_size};
    spare.resize(count * block_size);
    for (std::size_t index = 0; index < count; ++index)
        std::memcpy(&spare[index * block_size], view(first + index).data(), block_size);
    return spare;
}

void Lft::set_block(std::size_t index, const Block& block) {
    reserve(Lid{index * block_size});
    std::ranges::copy(block, edit_entries().subspan(index * block_size).begin());
}

std::span<const PortNum, Lft::block_size> Lft::view(std::size_t index) const {
    if (index >= block_count()) return empty_block;
    if (amendments_ && may_be_amended(index)) {
        const auto found = std::ranges::lower_bound(*amendments_, index, {}, &Amendment::index);
        if (found != amendments_->end() && found->index == index) return found->ports;
    }
    return std::span<const PortNum, block_size>(first_ + (index * block_size), block_size);
}

void Lft::amend(Lid lid, PortNum port) {
    if ((*this)[lid] == port) return;
    Block changed = block(block_of(lid));
    changed[lid.value() % block_size] = port;
    amend_block(block_of(lid), changed);
}

void Lft::amend_block(std::size_t index, const Block& block) {
    reserve(Lid{index * block_size});
    const auto former = amendments_ ? std::span(*amendments_) : std::span<const Amendment>{};
    // With this many amended blocks, a full copy is quicker to read and to change.
    if (former.size() > 1 + (block_count() / 8)) return set_block(index, block);

    auto next = std::make_shared<Amendments>();
    next->reserve(former.size() + 1);
    auto later = std::ranges::lower_bound(former, index, {}, &Amendment::index);
    next->assign(former.begin(), later);
    if (later != former.end() && later->index == index) ++later;
    if (!same_ports(block.data(), first_ + (index * block_size)))
        next->push_back({static_cast<std::uint16_t>(index), block});
    next->insert(next->end(), later, former.end());

    amended_ = 0;
    for (const Amendment& each : *next) amended_ |= std::uint64_t{1} << (each.index % 64);
    amendments_ = amended_ == 0 ? nullptr : std::move(next);
}

std::span<PortNum> Lft::edit_entries() {
    std::vector<PortNum>& ports = ports_.edit();
    if (const auto amendments = std::exchange(amendments_, nullptr))
        for (const auto& each : *amendments) std::ranges::copy(each.ports, &ports[each.index * block_size]);
    first_ = ports.data();
    amended_ = 0;
    return ports;
}

std::vector<std::size_t> Lft::differing_blocks(const Lft& other) const {
    std::vector<std::size_t> differing;
    if (shares_with(other)) return differing;
    const auto compare = [&](std::size_t index) {
        if (!same_ports(view(index).data(), other.view(index).data())) differing.push_back(index);
    };
    if (!ports_.shares_with(other.ports_)) {
        for (std::size_t index = 0; index < std::max(block_count(), other.block_count()); ++index) compare(index);
        return differing;
    }
    for (const Amendments* amendments : {amendments_.get(), other.amendments_.get()})
        if (amendments != nullptr)
            for (const Amendment& each : *amendments) compare(each.index);
    std::ranges::sort(differing);
    differing.erase(std::ranges::unique(differing).begin(), differing.end());
    return differing;
}

Indexed<SwitchId, std::span<PortNum>> edit_all_entries(Lfts& tables) {
    Indexed<SwitchId, std::span<PortNum>> entries;
    for (Lft& table : tables) entries.add(table.edit_entries());
    return entries;
}

}  // namespace weft
