// Gives the flows of jobs' rings links of their own. A ring all-reduce goes at the pace of its slowest flow, so one
// shared link halves the whole job.
//
// A flow that shares a link takes the cheapest of the shortest ways. If none is free, it takes one from another flow,
// which then has to look for a way in its turn. A link that is fought over grows dearer each round, so the flows do not
// go round in circles. The best round is kept.
#pragma once

#include <span>
#include <stop_token>

#include "routing/jobs/job_fabric.hpp"
#include "routing/jobs/route_editor.hpp"

namespace weft {

struct RingJob {
    const JobPorts* ports;
    bool may_move = false;  // the flows of the others only take up room
    bool is_new = false;    // its flows may move even if they have links of their own
};

// `fabric` must know the distances to each job that may move. Nothing moves unless the rings gain by it.
void place_rings(const JobFabric& fabric, RouteEditor& editor, std::span<const RingJob> jobs,
                 const std::stop_token& stop);

}  // namespace weft
