#include "routing/multicast/mft.hpp"

#include <algorithm>
#include <bit>

namespace weft {
namespace {

auto place_of(auto& blocks, Mft::Address address) {
    return std::ranges::lower_bound(blocks, address, {}, &Mft::Block::address);
}

Mft::Address address_of(Lid group, PortNum port) {
    return {static_cast<std::uint16_t>(Mft::offset_of(group) / Mft::lids_per_block),
            static_cast<std::uint8_t>(port.value() / Mft::ports_per_mask)};
}

}  // namespace

std::vector<PortNum> Mft::ports(Lid group) const {
    std::vector<PortNum> found;
    const Address first = address_of(group, management_port);
    for (auto at = place_of(blocks_, first); at != blocks_.end() && at->address.block == first.block; ++at)
        for (unsigned mask = at->masks[offset_of(group) % lids_per_block]; mask != 0; mask &= mask - 1)
            found.emplace_back((at->address.position * ports_per_mask) + std::countr_zero(mask));
    return found;
}

void Mft::set(Lid group, PortNum port, bool included) {
    const Address address = address_of(group, port);
    Masks masks = block(address);
    std::uint16_t& mask = masks[offset_of(group) % lids_per_block];
    const unsigned bit = 1U << (port.value() % ports_per_mask);
    mask = included ? mask | bit : mask & ~bit;
    set_block(address, masks);
}

Mft::Masks Mft::block(Address address) const {
    const auto at = place_of(blocks_, address);
    return at != blocks_.end() && at->address == address ? at->masks : Masks{};
}

void Mft::set_block(Address address, const Masks& masks) {
    const auto at = place_of(blocks_, address);
    const bool held = at != blocks_.end() && at->address == address;
    if (masks == Masks{}) {
        if (held) blocks_.erase(at);
    } else if (held) {
        at->masks = masks;
    } else {
        blocks_.insert(at, {address, masks});
    }
}

Lid Mft::top() const {
    unsigned count = 0;
    for (auto at = blocks_.rbegin(); at != blocks_.rend() && at->address.block == blocks_.back().address.block; ++at)
        for (unsigned entry = 0; entry < lids_per_block; ++entry)
            if (at->masks[entry] != 0) count = std::max(count, (at->address.block * lids_per_block) + entry + 1);
    return last_unicast_lid + count;
}

Mft& Mfts::edit(SwitchId id) {
    if (!tables_.has(id)) tables_.resize(id.value() + 1, empty_);
    return tables_[id].edit();
}

std::size_t Mfts::bytes() const {
    std::size_t total = tables_.size() * sizeof(empty_);
    for (const Shared<Mft>& table : tables_)
        if (!table.shares_with(empty_)) total += sizeof(Mft) + table->blocks().size_bytes();
    return total;
}

}  // namespace weft
