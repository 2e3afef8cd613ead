// Writes OpenSM's dump files, which ibdmchk and sites' scripts read.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "routing/routes.hpp"

namespace weft {

// One entry of a switch's MFT.
struct GroupPorts {
    Lid lid;
    std::vector<PortNum> ports;
};

struct DumpSource {
    const Topology& topology;
    const Routes& routes;
    EndPortId manager;  // the subnet manager's own port; none when routing a file
    // One switch's MFT, by rising MLID. If this is unset there are no groups.
    std::function<std::vector<GroupPorts>(SwitchId)> groups;
    // A port's SL2VL table, if it is known; `input` is 0 except on switches. If this is unset, the tables follow from
    // the routes.
    std::function<std::optional<Sl2VlMap>(PortRef output, PortNum input)> sl2vl;
};

struct DumpFormat {
    std::string_view file_name;
    // Hands over the text in pieces: the largest dumps take gigabytes.
    void (*write)(const DumpSource&, const TextSink&);
};

std::span<const DumpFormat> dump_formats();

// Each file is replaced whole or not at all. It stops at the first that fails.
Result<Done> write_dump_files(const DumpSource& source, const std::filesystem::path& folder);

}  // namespace weft
