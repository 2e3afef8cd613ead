// The server's side of one connection from the stand-in for libibumad. It plays the part of an open umad or issm
// device.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <string>

#include "sim/fabric.hpp"
#include "sim/served/protocol.hpp"

namespace weft::sim {

class Session {
public:
    using Sessions = std::map<int, std::unique_ptr<Session>>;  // by number, which is also the handle

    Session(Fabric& fabric, const Sessions& all, int number, FileDescriptor connection);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

    // Neither blocks. Each is false once the connection is over.
    bool read();
    bool write();

    [[nodiscard]] int descriptor() const { return connection_.get(); }
    [[nodiscard]] bool has_output() const { return written_ < output_.size(); }
    // Its line for the console's Attached command. Empty unless it has opened a port.
    [[nodiscard]] std::string describe() const;

private:
    int serve(const protocol::Request& request, std::string_view body, std::string& reply);
    int take_port(std::uint32_t number, std::string_view node);
    int add_agent(std::string_view body);
    int send(std::uint32_t agent, std::string_view body);
    void deliver(std::uint32_t agent, const Incoming& incoming) const;

    Fabric& fabric_;
    const Sessions& all_;
    int number_;
    FileDescriptor connection_;
    std::string input_, output_;
    std::size_t written_ = 0;

    PortRef at_;
    bool holds_is_sm_ = false;
    int listener_ = -1;  // the session on which this one's deliveries go out
    std::array<std::unique_ptr<Agent>, UMAD_CA_MAX_AGENTS> agents_;
};

}  // namespace weft::sim
