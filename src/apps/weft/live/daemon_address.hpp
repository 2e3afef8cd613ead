// Reads from the flags and the environment which weftd a command is for.
#pragma once

#include <optional>

#include "apps/weft/command.hpp"
#include "config/options/listen_address.hpp"

namespace weft::cli {

struct DaemonAddress {
    std::string text;                  // the socket's path, or the URL
    std::optional<ListenAddress> tcp;  // none for a socket
    bool has_tls = false;
    std::string token, ca_file;  // each may be empty
};

// One socket, or one or more URLs. It prints what is wrong with the flags, and throws Stop.
std::vector<DaemonAddress> named_daemons(const Invocation& invocation);

}  // namespace weft::cli
