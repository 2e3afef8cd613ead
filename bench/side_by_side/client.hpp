// The benchmark's own program on a simulated host.
#pragma once

#include <string>
#include <vector>

namespace weft::bench {

// Does a job on the fabric that the file describes, from the host with that name, and returns its figures.
//
//   wire       SMPs answered a second, for `seconds`
//   paths      PathRecords answered a second, for `seconds`; how many were refused
//   joins      seconds to join `group_count` groups
//   judge      from the tables on the switches: 1 for a credit loop, else 0; shift bandwidth; random bandwidth
//   answer     prints "ready", and asks for a path until it gets one; the steady clock's seconds at that moment
//   successor  the same, from another master than the one that its port names at first
//
// It throws if a request fails, a host's port is not Active, or a route between hosts does not arrive.
std::vector<double> run_client(const std::string& job, const std::string& fabric_file, const std::string& host,
                               double seconds);

inline constexpr unsigned group_count = 1000;

}  // namespace weft::bench
