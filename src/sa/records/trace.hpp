// A path as the SA would give it, with its cables and its QoS rule, for operators who ask through the API.
#pragma once

#include <vector>

#include "base/result.hpp"
#include "sa/policy.hpp"
#include "wire/records.hpp"

namespace weft::sa {

struct TracedPath {
    wire::PathRecord record;
    const QosRule* rule = nullptr;  // held by the snapshot's Config; null if none matches
    std::vector<PortRef> exits;     // the port by which a packet enters each cable
};

// What a trusted Get of a PathRecord would be answered, or why there is no path. Both ports must be in service
// in that snapshot.
Result<TracedPath> trace_path(std::shared_ptr<const Snapshot> snapshot, const PathQuestion& question,
                              std::optional<Sl> sl = {});

}  // namespace weft::sa
