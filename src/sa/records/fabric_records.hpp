// Get and GetTable of the records that describe the fabric, answered from the snapshot.
#pragma once

#include "sa/query/query.hpp"

namespace weft::sa {

// Plans a visit to each port that the caller may see: all of them, or the holder of the LID that the request gives.
// That LID is the first component of every record of a port.
void scan_ports(Query& query, const std::function<void(EndPortId)>& visit);

wire::Status find_nodes(Query& query);
wire::Status find_ports(Query& query);
wire::Status find_switches(Query& query);
wire::Status find_links(Query& query);
wire::Status find_managers(Query& query);
wire::Status find_lfts(Query& query);
wire::Status find_mfts(Query& query);
// These need tables that a bring-up does not read. They ask the manager for what is missing, and return `not_yet`.
wire::Status find_pkey_tables(SaState& state, Query& query);
wire::Status find_sl2vl_tables(SaState& state, Query& query);
wire::Status find_vl_arbitration_tables(SaState& state, Query& query);

}  // namespace weft::sa
