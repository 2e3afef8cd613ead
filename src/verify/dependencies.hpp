// The verifier's graph of which receive buffer waits for which. A packet holds its buffer until the next switch has
// room for it, so a cycle in this graph is a credit loop: once all its buffers are full, none can empty.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "verify/wiring.hpp"

namespace weft {

// The receive buffer of one VL of a switch port.
struct Buffer {
    SwitchPort at;
    Vl vl;

    bool operator==(const Buffer&) const = default;
};

// Waits are stored by each switch's own input and output ports, so the graph stays valid when cables change.
class BufferDependencies {
public:
    BufferDependencies(const Wiring& wiring, unsigned vls) : vls_(vls) { grow(wiring); }

    // Makes room for new switches.
    void grow(const Wiring& wiring);

    // By output port: a mask of the VLs on which this buffer's packets leave. On one VL any number but 0 means a wait,
    // so the caller may keep a count there.
    std::span<std::uint16_t> exits(const Wiring& wiring, Buffer buffer) {
        return std::span(cells_).subspan(first_cell(wiring, buffer), wiring.ports(buffer.at.id).size());
    }

    // A cycle, or nothing. It is the shortest through the first buffer that is found to be on any.
    [[nodiscard]] std::vector<Buffer> find_cycle(const Wiring& wiring) const;

    // A depth for each buffer, such that each waits only for deeper ones. That proves that there is no cycle. Empty if
    // there is one.
    using Depths = std::vector<std::uint64_t>;
    [[nodiscard]] Depths find_depths(const Wiring& wiring) const;
    // Updates the depths after the buffers in `changed` have got new waits. False if there is a cycle now.
    [[nodiscard]] bool deepen(const Wiring& wiring, std::vector<Buffer> changed, Depths& depths) const;

private:
    [[nodiscard]] std::size_t first_cell(const Wiring& wiring, Buffer buffer) const {
        const std::size_t row = (std::size_t{buffer.at.port.value()} * vls_) + buffer.vl.value();
        return first_cells_[buffer.at.id] + (row * wiring.ports(buffer.at.id).size());
    }
    [[nodiscard]] std::size_t number(const Wiring& wiring, Buffer buffer) const {
        return (wiring.slot(buffer.at) * vls_) + buffer.vl.value();
    }
    void for_each_successor(const Wiring& wiring, Buffer buffer, auto&& visit) const;
    [[nodiscard]] std::vector<Buffer> shortest_cycle_through(const Wiring& wiring, Buffer start) const;

    unsigned vls_;
    Indexed<SwitchId, std::size_t> first_cells_;
    std::vector<std::uint16_t> cells_;
};

}  // namespace weft
