// Reads and writes a fabric as text, in the formats of ibnetdiscover and related tools. Offline routing and the
// simulator start from such files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "fabric/topology.hpp"

namespace weft {

// A dump of the largest subnet that LIDs allow takes about 40 MB.
inline constexpr std::size_t fabric_file_limit = std::size_t{256} << 20;

// A host that a file lists without a GUID, as `iblinkinfo --switches-only` does, gets one from here up. These are
// locally administered, so no maker has given them to a device.
inline constexpr std::uint64_t first_made_up_guid = 0xFEED'0000'0000'0000;
constexpr bool is_made_up(Guid guid) { return guid.value() >> 32U == first_made_up_guid >> 32U; }

struct StatedLid {
    Lid lid;
    std::uint8_t lmc = 0;

    bool operator==(const StatedLid&) const = default;
};

struct FabricFile {
    // Nodes are in the order of the file. A port holds its stated LIDs if they are valid and no earlier port has them.
    Topology topology;
    // Exactly what the file says: 0, 65535 and clashes included.
    Indexed<EndPortId, StatedLid> stated_lids;
};

// Reads the output of ibnetdiscover or iblinkinfo, a subnet.lst, or an ibsim net file, whose nodes get the GUIDs that
// ibsim would give them. `file` is the name for messages. A failure holds at least one error, in the order of the
// lines.
Result<FabricFile, Diagnostics> read_fabric(std::string_view text, const std::string& file);

// The nodes that are present, in ibnetdiscover's format. A host comes first, since ibsim attaches its clients to the
// first node.
std::string write_fabric(const Topology& topology);

}  // namespace weft
