// The Transport on real hardware. It outlives a reset of the HCA, by opening the port again.
#pragma once

#include <functional>
#include <memory>

#include "base/log.hpp"
#include "transport/transport.hpp"
#include "transport/umad/umad_port.hpp"

namespace weft {

// Lets a moment pass, and returns whether to look for a link again.
using AwaitLink = std::function<bool()>;

// Opens the port with this GUID, or the first usable one, through libibumad. Its receiver runs on a thread of its own.
// While several ports could be meant and none has a link, it calls `await_link`, and returns null if that gives up.
Result<std::unique_ptr<Transport>> open_umad_transport(Guid wanted, const Log& log, const AwaitLink& await_link = {},
                                                       PortUse use = PortUse::manager);

}  // namespace weft
