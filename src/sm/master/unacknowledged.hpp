// A pass works round devices that do not answer. These functions say what it has therefore left undone, so that no
// order and no status calls that done. They send nothing.
#pragma once

#include "sm/steps/steps.hpp"

namespace weft::sm {

// Each port that carries traffic, and has not acknowledged the P_Keys, settings or QoS tables that are wanted.
Diagnostics ports_behind_policy(const Subnet& subnet, const Steps& steps);
// The same in one message. It looks only at faulty devices, so it is cheap enough for every pass.
std::optional<Diagnostic> summary_of_ports_behind_policy(const Subnet& subnet, const Steps& steps);

// Each switch that has not acknowledged its LFT.
Diagnostics switches_behind_routing(const Subnet& subnet);
// Each switch that may still forward onto what this drain covers.
Diagnostics switches_behind_drain(const Subnet& subnet, Drain drain);

// Each device that is left alone, since it fails requests or cannot be used.
Diagnostics faulty_devices(const Subnet& subnet);

// Each host whose link is up, and has not been made Active.
Diagnostics inactive_hosts(const Subnet& subnet);

}  // namespace weft::sm
