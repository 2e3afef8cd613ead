#include "sm/steps/pkeys/pkey_blocks.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

using wire::PkeyBlock;

constexpr std::size_t keys_per_block = 32;

std::size_t pkey_blocks_for(std::size_t entries) { return (entries + keys_per_block - 1) / keys_per_block; }

std::size_t count_of(const FabricState& fabric, PortRef port, PkeyBlocks blocks) {
    return blocks == PkeyBlocks::all ? pkey_blocks_for(pkey_capacity(fabric, port)) : 1;
}

PkeyBlock pkey_block(const std::vector<Pkey>& table, std::size_t block) {
    PkeyBlock part;
    for (std::size_t at = block * keys_per_block; at < std::min(table.size(), (block + 1) * keys_per_block); ++at)
        part.keys[at % keys_per_block] = table[at];
    return part;
}

}  // namespace

std::uint32_t pkey_block_modifier(const FabricState& fabric, PortRef port, std::size_t block) {
    return PkeyBlock::modifier(fabric.topology[port].end_port ? management_port : port.port, block);
}

std::size_t pkey_capacity(const FabricState& fabric, PortRef port) {
    const NodeRecord& record = *fabric.records[port.node];
    return fabric.topology[port].end_port ? std::max<std::size_t>(record.info.partition_capacity, 1)
                                          : record.switch_info.partition_enforcement_capacity;
}

Task<Failure> read_pkeys(Subnet& subnet, PortRef port, PkeyBlocks blocks, std::vector<Pkey>& table) {
    const FabricState& fabric = subnet.fabric;
    std::vector<Pkey> found;
    for (std::size_t block = 0; block < count_of(fabric, port, blocks); ++block) {
        const auto reply =
            co_await subnet.devices.get<PkeyBlock>(fabric.target_of(port), pkey_block_modifier(fabric, port, block));
        if (!reply) co_return reply.failure;
        found.insert(found.end(), reply->keys.begin(), reply->keys.end());
    }
    found.resize(std::min(found.size(), pkey_capacity(fabric, port)));
    while (!found.empty() && found.back() == Pkey{}) found.pop_back();
    table.assign(found.begin(), found.end());
    co_return Failure{};
}

Task<Failure> refresh_pkeys(Subnet& subnet, PortRef port, PkeyBlocks blocks) {
    std::vector<Pkey> held;
    const Failure failure = co_await read_pkeys(subnet, port, blocks, held);
    if (failure.kind == Failure::Kind::none) acknowledge_pkeys(subnet.fabric, port, std::move(held));
    co_return failure;
}

Task<Failure> write_pkeys(Subnet& subnet, PortRef port, PkeyBlocks blocks, const std::vector<Pkey>* held,
                          const std::vector<Pkey>& wanted) {
    const FabricState& fabric = subnet.fabric;
    const std::size_t count =
        std::max(pkey_blocks_for(wanted.size()),
                 held != nullptr ? pkey_blocks_for(held->size()) : count_of(fabric, port, blocks));
    for (std::size_t block = 0; block < count; ++block) {
        const PkeyBlock keys = pkey_block(wanted, block);
        if (held != nullptr && keys == pkey_block(*held, block)) continue;
        const auto reply =
            co_await subnet.devices.set(fabric.target_of(port), keys, pkey_block_modifier(fabric, port, block));
        if (!reply) co_return reply.failure;
    }
    co_return Failure{};
}

void acknowledge_pkeys(FabricState& fabric, PortRef port, std::vector<Pkey> table) {
    PortRecord& record = fabric.edit(port);
    record.pkeys = std::move(table);
    record.pkey_state = PkeyState::acknowledged;
}

}  // namespace weft::sm
