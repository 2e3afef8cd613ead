#include "routing/forwarding_table.hpp"

#include <algorithm>
#include <cstring>

namespace weft {

void ForwardingTable::set(Lid lid, PortNum port) {
    if ((*this)[lid] == port) return;
    reserve(lid);
    ports_.edit()[lid.value()] = port;
}

void ForwardingTable::reserve(Lid top) {
    if (block_of(top) < block_count()) return;
    std::vector<PortNum>& ports = ports_.edit();
    const std::size_t size = (block_of(top) + 1) * block_size;
    ports.reserve(size);  // exactly: doubling would waste tens of megabytes on a large fabric
    ports.resize(size, no_port);
}

ForwardingTable::Block ForwardingTable::block(std::size_t index) const {
    Block block;
    if (index < block_count())
        std::ranges::copy(entries().subspan(index * block_size, block_size), block.begin());
    else
        block.fill(no_port);
    return block;
}

void ForwardingTable::set_block(std::size_t index, const Block& block) {
    reserve(Lid{index * block_size});
    std::ranges::copy(block, edit_entries().subspan(index * block_size).begin());
}

std::vector<std::size_t> ForwardingTable::differing_blocks(const ForwardingTable& other) const {
    std::vector<std::size_t> differing;
    if (shares_with(other)) return differing;
    const std::size_t common = std::min(block_count(), other.block_count());
    for (std::size_t index = 0; index < common; ++index)
        if (std::memcmp(&entries()[index * block_size], &other.entries()[index * block_size], block_size) != 0)
            differing.push_back(index);
    for (std::size_t index = common; index < std::max(block_count(), other.block_count()); ++index)
        if (block(index) != other.block(index)) differing.push_back(index);
    return differing;
}

}  // namespace weft
