// The Transport on real hardware. It outlives a reset of the HCA, by opening the port again.
#pragma once

#include <functional>
#include <memory>

#include "base/log.hpp"
#include "transport/transport.hpp"

namespace weft {

// Lets a moment pass, and returns whether to look for a link again.
using AwaitLink = std::function<bool()>;

// Opens the port with this GUID, or the first usable one, through libibumad. Its receiver runs on a thread of its own.
// While several ports could be meant and none has a link, it calls `await_link`, and returns null if that gives up.
Result<std::unique_ptr<Transport>> open_umad_transport(Guid port, const Log& log, const AwaitLink& await_link = {});

// The same for directed-route requests and their responses alone. It claims nothing, so a manager may hold the port.
Result<std::unique_ptr<Transport>> open_umad_client(Guid port, const Log& log);

}  // namespace weft
