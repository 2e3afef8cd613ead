// Which of the host's ports to manage from.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "transport/transport.hpp"

namespace weft {

struct HostPort {
    std::string device;
    PortNum number;
    Guid guid;
    bool infiniband = true;  // not Ethernet
    bool takes_smps = true;  // not a virtual function, nor the device on which an XDR HCA takes its other MADs
    bool link_up = false;
    bool has_manager = false;  // some manager has made it Active

    [[nodiscard]] std::string name() const { return fmt::format("{} port {}", device, number); }
};

struct PortChoice {
    HostPort port;
    std::vector<std::string> notes;  // why others were passed over, and which have no manager
    bool is_a_guess = false;         // several ports would do, and none has a link yet
};

// The port with the wanted GUID; without one, the first that can be used, preferring one whose link is up.
Result<PortChoice> choose_port(std::span<const HostPort> ports, Guid wanted);

}  // namespace weft
