// The simulator's side of the guest's adapters. It turns the module's frames into packets on the simulated fabric, and
// packets and changes of the ports into frames.
#pragma once

#include <functional>
#include <vector>

#include "kernel/module/frame.h"
#include "sim/fabric.hpp"

namespace weft::sim {

class GuestAdapters {
public:
    using Sender = std::function<void(const soft_frame&)>;

    // The adapters have no power until the module is loaded.
    GuestAdapters(EventLoop& loop, Fabric& fabric, std::vector<PortRef> ports, Sender send);

    // False if the frame makes no sense, as when the relay has lost some bytes.
    [[nodiscard]] bool take(const soft_frame& frame);
    // Tells the module of each port that has changed since it was last told.
    void report_ports();

private:
    void set_power(bool on);
    void set_capabilities(PortRef at, soft_capabilities change);
    void ask_sma(const soft_frame& question);
    void send_mad(PortRef from, const soft_packet& packet);
    void send_data(PortRef from, const soft_packet& packet);
    void receive_mad(PortRef at, const Datagram& datagram);
    void deliver(PortRef at, const soft_packet& packet);

    EventLoop& loop_;
    Fabric& fabric_;
    std::vector<PortRef> ports_;
    Sender send_;
    bool loaded_ = false;
    std::vector<soft_port> reported_;
    soft_packet sma_response_{};
};

}  // namespace weft::sim
