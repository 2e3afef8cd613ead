// SMPs (subnet management packets), and the directed routes by which they reach ports that have no LID yet.
#pragma once

#include "wire/mad.hpp"

namespace weft::wire {

inline constexpr std::size_t most_hops = 63;
using SmpPayload = std::array<std::uint8_t, 64>;

// A LID-routed SMP has the same layout, with the directed-route fields zero.
struct Smp {
    MadHeader header{};
    std::uint64_t m_key = 0;
    Lid directed_source;
    Lid directed_destination;
    SmpPayload payload{};
    std::array<PortNum, 64> initial_path{};  // from index 1
    std::array<PortNum, 64> return_path{};

    using Layout = Fields<Field<&Smp::header, 0, 192>,                 //
                          Field<&Smp::m_key, 192, 64>,                 //
                          Field<&Smp::directed_source, 256, 16>,       //
                          Field<&Smp::directed_destination, 272, 16>,  //
                          Field<&Smp::payload, 512, 512>,              //
                          Field<&Smp::initial_path, 1024, 512>,        //
                          Field<&Smp::return_path, 1536, 512>>;
};

// The exit port at each hop, starting at the manager's own node. The empty route addresses that node itself.
class DirectedRoute {
public:
    [[nodiscard]] std::span<const PortNum> hops() const { return {ports_.data(), size_}; }
    [[nodiscard]] bool is_full() const { return size_ == most_hops; }

    // This route with one more hop. It must not be full.
    [[nodiscard]] DirectedRoute then(PortNum port) const {
        DirectedRoute longer = *this;
        longer.ports_.at(longer.size_++) = port;
        return longer;
    }

    bool operator==(const DirectedRoute&) const = default;

private:
    std::array<PortNum, most_hops> ports_{};
    std::uint8_t size_ = 0;
};

// "0,1,17", as smpquery -D takes it.
std::string to_string(const DirectedRoute& route);

template <HasLayout Attribute>
SmpPayload payload_of(const Attribute& attribute) {
    SmpPayload payload{};
    encode(attribute, payload);
    return payload;
}

// A request that is directed all the way: DrSLID and DrDLID are permissive, and the hop pointer is 0.
Smp directed_request(const DirectedRoute& route, Method method, AttributeId attribute, std::uint32_t modifier);

// The GetResp to a directed-route or LID-routed request. It keeps the request's transaction and route.
Smp response_to(const Smp& request, Status status, const SmpPayload& payload);

Mad to_mad(const Smp& smp);

}  // namespace weft::wire
