// What the cells of a cabling spreadsheet mean, in the spellings that people use.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "fabric/cabling/plan.hpp"

namespace weft {

// A description, a host's name, a GUID, or "description (0xGUID)".
PlannedNode read_node_cell(std::string_view cell);

struct PortCell {
    std::string adapter;  // empty unless the cell names one
    PortNum port;
};
// "12", "P12", "port 12" or "12.0". On a host also the adapter, as "mlx5_0" or "HCA-1", or with its port, "mlx5_0/2".
std::optional<PortCell> read_port_cell(std::string_view cell);

// "4xNDR", "NDR", "NDR200", "400", "400G" or "400 Gb/s". A bare speed has the `width`, or else 4x. An empty cell, "-"
// and "n/a" accept any rate.
std::optional<PlannedRate> read_rate_cell(std::string_view cell, std::string_view width);

}  // namespace weft
