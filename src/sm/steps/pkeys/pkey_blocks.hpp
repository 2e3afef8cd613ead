// Reads and writes the P_Key table of an end port, or of a switch's external port, block by block.
#pragma once

#include <cstddef>
#include <vector>

#include "sm/state/subnet.hpp"

namespace weft::sm {

// On an open fabric there is no isolation for a key in a later block to break, so the first is enough.
enum class PkeyBlocks : bool { first, all };

std::uint32_t pkey_block_modifier(const FabricState& fabric, PortRef port, std::size_t block);
std::size_t pkey_capacity(const FabricState& fabric, PortRef port);

// `table` gets no empty entries at its end.
Task<Failure> read_pkeys(Subnet& subnet, PortRef port, PkeyBlocks blocks, std::vector<Pkey>& table);

// Reads the table, and records it as acknowledged.
Task<Failure> refresh_pkeys(Subnet& subnet, PortRef port, PkeyBlocks blocks);
// Writes the blocks that differ from `held`. If that is null, it writes those that `wanted` fills, and `blocks`.
Task<Failure> write_pkeys(Subnet& subnet, PortRef port, PkeyBlocks blocks, const std::vector<Pkey>* held,
                          const std::vector<Pkey>& wanted);

// The port has just shown or acknowledged this table.
void acknowledge_pkeys(FabricState& fabric, PortRef port, std::vector<Pkey> table);

}  // namespace weft::sm
