// SMInfo fills only a third of its SMP. In the rest, Weft's managers tell each other what the election has no field
// for. Other managers leave those bytes at 0, and do not look at them.
#pragma once

#include <array>
#include <cstdint>

#include "wire/node.hpp"

namespace weft::sm {

// It promises that the manager answers however busy it is, so a standby may take a short silence for its death.
inline constexpr std::array<std::uint8_t, 4> weft_mark{'W', 'e', 'f', 't'};

struct MarkedSmInfo {
    wire::SmInfo info;
    std::array<std::uint8_t, weft_mark.size()> mark{};
    // New whenever the manager starts or its priority is set. 0 from a release that has no handover on purpose.
    std::uint32_t candidacy = 0;
    // In a HANDOVER: it is on purpose. In a master's response: it got the fabric so, and keeps it whatever its rank.
    bool is_chosen = false;
    bool is_serving = false;  // its SA answers, and the hosts have been told of it

    [[nodiscard]] bool is_weft() const { return mark == weft_mark; }
    // If the mark is missing, the bytes after it mean nothing.
    [[nodiscard]] MarkedSmInfo checked() const { return is_weft() ? *this : MarkedSmInfo{info}; }

    static constexpr wire::AttributeId id = wire::SmInfo::id;
    using Layout = wire::Fields<wire::Field<&MarkedSmInfo::info, 0, 168>,        //
                                wire::Field<&MarkedSmInfo::mark, 192, 32>,       //
                                wire::Field<&MarkedSmInfo::candidacy, 224, 32>,  //
                                wire::Field<&MarkedSmInfo::is_chosen, 256, 1>,   //
                                wire::Field<&MarkedSmInfo::is_serving, 257, 1>>;
};

}  // namespace weft::sm
