#pragma once

#include <memory>

#include "base/log.hpp"
#include "transport/transport.hpp"

namespace weft {

// Opens the port with this GUID, or the first usable one, through libibumad. Its receiver runs on a thread of its own.
Result<std::unique_ptr<Transport>> open_umad_transport(Guid port, const Log& log);

// The same for directed-route requests and their responses alone. It claims nothing, so a manager may hold the port.
Result<std::unique_ptr<Transport>> open_umad_client(Guid port, const Log& log);

}  // namespace weft
