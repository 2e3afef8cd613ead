// The engine `file`, which installs routes that were dumped to a file earlier, and the form in which it gets them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"

namespace weft {

// Switches and ports go by GUID, since the fabric's LIDs may have changed since the dump.
template <class Contents>
struct Stored {
    struct Section {
        Guid guid;  // of a switch, or of its port 0
        std::size_t line = 0;
        Contents contents;
    };

    std::string file;
    std::vector<Section> switches;
    Indexed<Lid, Guid> holders;  // the port that had each LID, where the file says
};

// One switch's part of a hop matrix, reduced to the ports that are nearest to each LID.
struct NearestPorts {
    struct Row {
        Lid lid;
        std::uint8_t count = 0;
        std::uint32_t first = 0;  // in `ports`
    };

    std::vector<Row> rows;
    std::vector<PortNum> ports;
};

struct StoredTables : Stored<Lft> {};
struct StoredHops : Stored<NearestPorts> {};

// The stored LFTs, moved to this fabric's switches and present LIDs. It warns of switches and ports that the fabric
// lacks.
Lfts place_tables(const Topology& topology, const StoredTables& stored, Diagnostics& warnings);

// Takes the stored LFTs. Entries that those lack come from the stored hop counts, and any that are still missing get
// routes without a credit loop.
Result<Routes, Refusal> route_from_file(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
