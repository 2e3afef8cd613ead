// One SMP as a device's subnet management agent serves it.
#pragma once

#include <string_view>

#include "sim/world.hpp"

namespace weft::sim {

// The reply's payload is the attribute's present value, whether or not a Set was refused.
struct Exchange {
    World& world;
    PortRef in;  // where it came in
    Device& device;
    const Datagram& datagram;
    const wire::Smp& request;

    wire::SmpPayload payload{};
    wire::Status status = wire::Status::ok;
    std::string_view objection;
    bool excused = false;
    PortRef describes;

    [[nodiscard]] bool is_set() const { return request.header.method == wire::Method::set; }
    [[nodiscard]] std::uint32_t modifier() const { return request.header.modifier; }
    // The end port that it reached.
    [[nodiscard]] DevicePort& self() const { return device.ports[device.end_port(in.port)]; }
    [[nodiscard]] bool has(wire::Capability capability) const { return self().info.capabilities().has(capability); }
    [[nodiscard]] bool is_base_port0(PortNum port) const {
        return port == management_port && !device.switch_info.enhanced_port0;
    }

    template <class Attribute>
    [[nodiscard]] Attribute wanted() const {
        return wire::decode<Attribute>(request.payload);
    }
    void answer(const auto& attribute) { payload = wire::payload_of(attribute); }
    void refuse(std::string_view why, wire::Status with = wire::Status::invalid_field) {
        objection = why;
        status = with;
    }
};

void serve_port_info(Exchange& exchange);

}  // namespace weft::sim
