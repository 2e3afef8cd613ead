#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/result.hpp"
#include "verify/verifier.hpp"
#include "verify/wiring.hpp"

namespace weft {

// One lane of a switch port's receive side.
struct Buffer {
    SwitchPort at;
    Vl lane;

    bool operator==(const Buffer&) const = default;
};

// Which buffer waits for which. It is kept by the switch's own ports, so it outlives changes of cabling.
class Dependencies {
public:
    Dependencies(const Wiring& wiring, unsigned lanes) : lanes_(lanes) { grow(wiring); }

    // Makes room for new switches.
    void grow(const Wiring& wiring);

    // By output port: a mask of the lanes on which this buffer's packets leave. On one lane, any number but 0 will do.
    std::span<std::uint16_t> exits(const Wiring& wiring, Buffer buffer) {
        return std::span(cells_).subspan(first_cell(wiring, buffer), wiring.ports(buffer.at.id).size());
    }

    // A cycle that can be reached from one of `starts`: the shortest through the first buffer found on any.
    [[nodiscard]] std::vector<Buffer> find_cycle(const Wiring& wiring, std::span<const Buffer> starts) const;
    [[nodiscard]] std::vector<Buffer> find_cycle(const Wiring& wiring) const;

    // A depth for each buffer that every wait increases: the proof that there is no cycle. Empty if there is one.
    using Depths = std::vector<std::uint64_t>;
    [[nodiscard]] Depths find_depths(const Wiring& wiring) const;
    // Mends that proof after the buffers in `changed` have got new waits. False if there is a cycle now.
    [[nodiscard]] bool deepen(const Wiring& wiring, std::vector<Buffer> changed, Depths& depths) const;

private:
    [[nodiscard]] std::size_t first_cell(const Wiring& wiring, Buffer buffer) const {
        const std::size_t row = (std::size_t{buffer.at.port.value()} * lanes_) + buffer.lane.value();
        return first_cells_[buffer.at.id] + (row * wiring.ports(buffer.at.id).size());
    }
    [[nodiscard]] std::size_t number(const Wiring& wiring, Buffer buffer) const {
        return (wiring.slot(buffer.at) * lanes_) + buffer.lane.value();
    }
    void for_each_successor(const Wiring& wiring, Buffer buffer, auto&& visit) const;
    [[nodiscard]] std::vector<Buffer> shortest_cycle_through(const Wiring& wiring, Buffer start) const;

    unsigned lanes_;
    Indexed<SwitchId, std::size_t> first_cells_;
    std::vector<std::uint16_t> cells_;
};

// A switch at which the backbone is no spanning tree of its piece; none if it is whole.
SwitchId find_break(const Wiring& wiring, const SpanningTree& backbone);
// Appends the turns that multicast may take on a whole backbone at one switch.
void add_backbone_turns(const Wiring& wiring, const SpanningTree& backbone, SwitchId at, Sl sl,
                        std::vector<Turn>& turns);

// The turns that multicast may take on the backbones, or else a switch at which one is no spanning tree of its piece.
Result<std::vector<Turn>, SwitchId> backbone_turns(const Wiring& wiring, std::span<const SpanningTree> backbones,
                                                   Sl sl);

}  // namespace weft
