#pragma once

#include <deque>

#include "base/task.hpp"
#include "sm/context.hpp"

namespace weft {

// Reads the PortTables of the nodes that someone has asked about: one node at a time, behind all other requests, and
// each only once for as long as it keeps its tables. It runs beside the passes, so it never delays a repair.
class TableReader {
public:
    explicit TableReader(Context& context) : context_(context) {}

    void read(Guid node);

private:
    Task<> read_all();
    Task<> read_node(NodeId node);
    Task<> read_port(PortRef port, PortTables& found);

    Context& context_;
    std::deque<NodeId> waiting_;
    Task<> reading_;
};

}  // namespace weft
