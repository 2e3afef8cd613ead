// Serves the API, the metrics and the web page over HTTP, on a Unix socket and on TCP.
#pragma once

#include <cstdint>
#include <filesystem>
#include <list>

#include "api/responder.hpp"
#include "config/config.hpp"

namespace weft::api {

class Listener;
class SocketFile;

// It has threads of its own, at low priority. Destroy it before its sources.
class Server {
public:
    explicit Server(Sources sources);
    ~Server();

    // Whoever may open the socket may act: its owner, and the members of `group` if one is named.
    // A socket that is removed, or whose folder is not there yet, is made as soon as it can be.
    Result<Done> listen_on_socket(const std::filesystem::path& path, const std::string& group = {});
    // Listens at `options.listen`, whose port may be 0 for any, and returns the port. If the address cannot be had yet,
    // it says why and keeps trying.
    Result<std::uint16_t> listen_on_network(const ApiOptions& options);

private:
    const Log& log_;
    Responder responder_;
    std::list<SocketFile> files_;
    // Each has its own limits, so that a crowd on the network cannot lock the operator out.
    std::list<Listener> listeners_;
};

// Where the Unix socket belongs; empty with `--socket off`.
std::filesystem::path socket_path(const Config& config);

}  // namespace weft::api
