// The calls to libibumad: listing this host's ports, and sending and receiving on one of them.
#pragma once

#include <array>
#include <functional>
#include <list>
#include <span>
#include <thread>
#include <vector>

#include "base/file_descriptor.hpp"
#include "transport/umad/port_choice.hpp"

namespace weft {

// In the order of their devices' names.
std::vector<HostPort> list_host_ports();

// A client sends directed-route requests and claims nothing, so a manager may hold the same port.
enum class PortUse { manager, client };

// One umad descriptor, its agents, and the thread that does nothing but receive from it. After a reset of the adapter
// it is useless for good.
class UmadChannel {
public:
    // Called once with the errno, on the receiving thread, if receiving fails.
    using OnFailure = std::function<void(int)>;

    explicit UmadChannel(const HostPort& port);
    ~UmadChannel();

    // Registers an agent for requests with these methods. With none, it receives only responses.
    Result<Done> serve(wire::MadClass mad_class, std::initializer_list<wire::Method> methods);
    // Whether serve() failed because the port lacks that queue pair, as a virtual function lacks QP0.
    [[nodiscard]] bool lacks_queue_pair() const { return lacks_queue_pair_; }

    void start(const Transport::Receiver& receiver, OnFailure on_failure);
    void stop() { thread_ = {}; }
    [[nodiscard]] bool send(const Address& to, wire::Bytes mad, RetryPolicy retry_policy) const;
    // Asks the kernel, and sends nothing. Old kernels do not tell a reader that its device has gone.
    [[nodiscard]] bool has_lost_device() const;

private:
    // Returns the errno that ended it, or 0 if it was stopped.
    [[nodiscard]] int receive(const std::stop_token& stop, const Transport::Receiver& receiver) const;

    std::string name_;
    int handle_ = -1;
    int open_error_ = 0;
    bool lacks_queue_pair_ = false;
    std::array<int, 256> agents_{};  // by class
    std::jthread thread_;
};

// All that is held open on a port. An XDR HCA takes SMPs on one device, and all other MADs on a second device
// with the same port GUID, here called its twin.
class UmadPort {
public:
    // `all` is searched for the twin.
    UmadPort(const HostPort& port, std::span<const HostPort> all);

    Result<Done> register_agents(PortUse use);
    [[nodiscard]] bool lacks_qp0() const { return channels_.front().lacks_queue_pair(); }
    [[nodiscard]] bool has_twin() const { return channels_.size() > 1; }
    [[nodiscard]] const HostPort& host_port() const { return port_; }

    // The receiver must stay until stop().
    void start(const Transport::Receiver& receiver, const UmadChannel::OnFailure& on_failure);
    void stop();
    Result<Done> set_is_sm(bool is_sm);
    [[nodiscard]] bool send(const Address& to, wire::Bytes mad, RetryPolicy retry_policy) const;
    [[nodiscard]] bool has_lost_device() const;

private:
    HostPort port_;
    std::list<UmadChannel> channels_;  // SMPs take the first, and other MADs the last; without a twin there is only one
    FileDescriptor is_sm_;
};

}  // namespace weft
