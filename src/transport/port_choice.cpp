#include "transport/port_choice.hpp"

#include <algorithm>

namespace weft {
namespace {

// Empty if there is none.
std::string_view obstacle(const HostPort& port) {
    if (!port.infiniband) return "it is an Ethernet port";
    if (!port.takes_smps) return "it may not send subnet management packets";
    return {};
}

std::string listing(std::span<const HostPort> ports) {
    std::string text;
    for (const HostPort& port : ports) {
        const std::string_view why = obstacle(port);
        text += fmt::format("{} {} is {}{}{}.", text.empty() ? " Of this host's ports," : "", port.name(), port.guid,
                            why.empty() ? "" : ", and ", why);
    }
    return text;
}

}  // namespace

Result<PortChoice> choose_port(std::span<const HostPort> ports, Guid wanted) {
    const auto fits = [wanted](const HostPort& port) {
        return obstacle(port).empty() && (!wanted || port.guid == wanted);
    };
    auto chosen = std::ranges::find_if(ports, [&](const HostPort& port) { return fits(port) && port.link_up; });
    if (chosen == ports.end()) chosen = std::ranges::find_if(ports, fits);
    if (chosen == ports.end() && wanted)
        return Diagnostic{"F1001", fmt::format("No usable InfiniBand port has the GUID {}.{}", wanted, listing(ports)),
                          "Give -g the GUID of a port, as `ibstat -p` lists them, or leave -g out."};
    if (chosen == ports.end())
        return Diagnostic{"F1002", fmt::format("This host has no usable InfiniBand port.{}", listing(ports)),
                          "Check that the adapter's driver and ib_umad are loaded. To try Weft without hardware, run "
                          "`weft demo`."};

    PortChoice choice{*chosen};
    for (auto port = ports.begin(); port != ports.end(); ++port) {
        const std::string_view why = obstacle(*port);
        if (port < chosen && !wanted)
            choice.notes.push_back(
                fmt::format("Passed over {}: {}.", port->name(), why.empty() ? "its link is down" : why));
        else if (port != chosen && why.empty() && port->link_up && !port->has_manager)
            choice.notes.push_back(
                fmt::format("{} has a link but no manager. If it is on another subnet, start a "
                            "second weftd with -g {}.",
                            port->name(), port->guid));
    }
    return choice;
}

}  // namespace weft
