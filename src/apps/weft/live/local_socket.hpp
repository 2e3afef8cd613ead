// Finds the Unix socket of a weftd on this host, where there may be several, one for each port.
#pragma once

#include <filesystem>
#include <string>

#include "base/result.hpp"

namespace weft::cli {

// The socket in the cache folder, or else that of the only manager. It prints a warning if there are others.
Result<std::filesystem::path> usual_socket();
// That of the manager on the port with this GUID.
Result<std::filesystem::path> socket_of_port(const std::string& guid);

}  // namespace weft::cli
