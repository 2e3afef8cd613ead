#include "transport/umad/port_choice.hpp"

#include <algorithm>

namespace weft {
namespace {

// Why the port cannot be used. Empty if it can.
std::string_view obstacle(const HostPort& port) {
    if (!port.infiniband) return "it is an Ethernet port";
    if (!port.takes_smps) return "it has no QP0 for subnet management, as is usual for a virtual function";
    return {};
}

std::string listing(std::span<const HostPort> ports) {
    constexpr std::size_t most_listed = 8;
    std::vector<HostPort> usable_first(ports.begin(), ports.end());
    std::ranges::stable_partition(usable_first, [](const HostPort& port) { return obstacle(port).empty(); });
    std::string text;
    for (const HostPort& port : std::span(usable_first).first(std::min(ports.size(), most_listed))) {
        const std::string_view why = obstacle(port);
        text += fmt::format("{} {} is {}{}{}.", text.empty() ? " Of this host's ports," : "", port.name(), port.guid,
                            why.empty() ? "" : ", and ", why);
    }
    if (ports.size() > most_listed) text += fmt::format(" There are {} more.", ports.size() - most_listed);
    return text;
}

Diagnostic no_such_port(std::span<const HostPort> ports, Guid wanted) {
    const auto named = std::ranges::find(ports, wanted, &HostPort::guid);
    const std::string cause =
        named == ports.end() ? fmt::format("No port of this host has the GUID {}", wanted)
                             : fmt::format("{}, GUID {}, cannot be used: {}", named->name(), wanted, obstacle(*named));
    return {"F1001", fmt::format("{}.{}", cause, listing(ports)),
            "Give -g the GUID of an InfiniBand port on the subnet to manage, as `ibstat -p` lists them. If the port is "
            "missing there, check its adapter and driver."};
}

}  // namespace

Result<PortChoice> choose_port(std::span<const HostPort> ports, Guid wanted) {
    const auto fits = [wanted](const HostPort& port) {
        return obstacle(port).empty() && (!wanted || port.guid == wanted);
    };
    auto chosen = std::ranges::find_if(ports, [&](const HostPort& port) { return fits(port) && port.link_up; });
    if (chosen == ports.end()) chosen = std::ranges::find_if(ports, fits);
    if (chosen == ports.end() && wanted) return no_such_port(ports, wanted);
    if (chosen == ports.end())
        return Diagnostic{"F1002", fmt::format("This host has no usable InfiniBand port.{}", listing(ports)),
                          "Check that the adapter's driver and ib_umad are loaded. To try Weft without hardware, run "
                          "`weft demo`."};

    PortChoice choice{.port = *chosen,
                      .is_a_guess = !wanted && !chosen->link_up && std::ranges::count_if(ports, fits) > 1};
    for (auto port = ports.begin(); port != ports.end(); ++port) {
        const std::string_view why = obstacle(*port);
        if (port < chosen && !wanted)
            choice.notes.push_back(
                fmt::format("Passed over {}: {}.", port->name(), why.empty() ? "its link is down" : why));
        else if (port != chosen && why.empty() && port->link_up && !port->has_manager)
            choice.notes.push_back(
                fmt::format("{} has a link but no manager. If it is on another subnet, that needs a "
                            "weftd of its own, with -g {}.",
                            port->name(), port->guid));
    }
    return choice;
}

}  // namespace weft
