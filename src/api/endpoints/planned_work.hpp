// What the endpoints for drains, ports and maintenance share: reading an order's note and target, and listing them all.
#pragma once

#include "api/endpoints/json.hpp"

namespace weft::api {

// From the parameters `reason` and `by`, the caller and the clock.
OrderNote note_of(const Call& call);
// For the log: "drain leaf07 port 3, for alice: CRC errors".
std::string noted_deed(const Call& call, std::string deed);

// What `target` names. A part of a description is not enough, since a slip would be costly.
std::vector<PortRef> whole_targets(const Call& call, const View& view);
// "0x0002c90300001234:7", for a switch that the topology no longer knows.
std::optional<GuidPort> unknown_target(const Call& call, const View& view);
// Where the port's cable leads or last led, also for a host that was away when this term began.
PortRef other_end(const View& view, PortRef port);
// "a, b and 7 more".
std::string named_in_brief(const std::vector<std::string>& names);

// The fields `drains`, `disabled_ports` and `maintenance`.
Json planned_work_json(const ManagerStatus& status);

}  // namespace weft::api
