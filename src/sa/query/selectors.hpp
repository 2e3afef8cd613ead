// Path and multicast requests may ask for an MTU, a rate and a packet lifetime that is greater than, less than or
// exactly some value. This compares values with those selectors, and finds the best that they accept.
#pragma once

#include "sa/query/query.hpp"

namespace weft::sa {

// The code of the fastest rate that is at most this. A quicker wire::rate_within(), for hosts that know every code.
wire::Rate rate_code_within(std::uint32_t megabits);

// What a request says of MTU, rate and packet lifetime. A value without its selector says nothing.
struct Selectors {
    wire::Selected<Mtu> mtu{wire::Selector::best};
    wire::Selected<wire::Rate> rate{wire::Selector::best};
    wire::Selected<std::uint8_t> packet_life{wire::Selector::best};

    template <class Record>
    static Selectors of(const Query& query, const Record& record) {
        Selectors selectors;
        if (query.has(wire::mask_of(&Record::mtu))) selectors.mtu = record.mtu;
        if (query.has(wire::mask_of(&Record::rate))) selectors.rate = record.rate;
        if (query.has(wire::mask_of(&Record::packet_life))) selectors.packet_life = record.packet_life;
        return selectors;
    }

    [[nodiscard]] bool accept(const Limits& values) const;
    // The greatest values within the limits that are accepted, if any are.
    [[nodiscard]] std::optional<Limits> fit(Limits limits, const Config& config) const;
};

}  // namespace weft::sa
