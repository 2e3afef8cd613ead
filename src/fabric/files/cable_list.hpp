// Reads the fabric files that have a line for each port or cable: `ibnetdiscover -p`, iblinkinfo and opensm-subnet.lst.
// Only read_fabric() needs this.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "fabric/files/cursor.hpp"
#include "fabric/files/listing.hpp"

namespace weft {

// What a line does not say is left at its default.
struct CableEnd {
    std::optional<NodeType> type;
    Guid node_guid, port_guid, system_guid;
    std::uint32_t vendor_id = 0;
    std::uint16_t device_id = 0;
    std::uint64_t port = 0, port_count = 0;
    Lid lid;
    std::string_view description;
};

struct CableLine {
    Line line;
    CableEnd near;
    std::optional<CableEnd> far;  // none at a port that is down
    std::optional<LinkRate> rate;
};

class CableGrammar {
public:
    explicit CableGrammar(FileErrors& errors) : errors_(errors) {}

    // False if the line is of none of these forms.
    bool read(const Line& line);

    std::vector<CableLine> lines;

private:
    bool read_port_report(const Line& line, Cursor cursor);
    bool read_subnet_line(const Line& line, Cursor cursor);
    bool read_link_heading(Cursor cursor);
    bool read_link(const Line& line, Cursor cursor);

    FileErrors& errors_;
    CableEnd heading_;  // the node that iblinkinfo's last heading named
};

// Groups the lines by node, and works out which node each cable leads to.
std::vector<ListedNode> nodes_of_cables(std::vector<CableLine> lines, FileErrors& errors);

}  // namespace weft
