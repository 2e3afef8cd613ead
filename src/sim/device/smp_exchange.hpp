// One SMP while a device's SMA (subnet management agent) serves it: the request, and the reply as it is being made.
#pragma once

#include <string_view>

#include "sim/world.hpp"

namespace weft::sim {

// As on hardware, the reply holds the attribute's present value even if a Set was refused.
struct SmpExchange {
    World& world;
    PortRef in;  // the port by which the SMP came in
    Device& device;
    const Datagram& datagram;
    const wire::Smp& request;

    wire::SmpPayload payload{};
    wire::Status status = wire::Status::ok;
    std::string_view objection;  // what the sender did wrong, if anything
    bool excused = false;        // the sender could not have known better
    PortRef describes;           // the port whose state the reply reports
    std::uint16_t activated_index = 0;

    [[nodiscard]] bool is_set() const { return request.header.method == wire::Method::set; }
    [[nodiscard]] std::uint32_t modifier() const { return request.header.modifier; }
    // The end port that the SMP addresses: on a switch, port 0.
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

void serve_port_info(SmpExchange& exchange);
// Whether the sender had been told the port's present state when it made its request.
bool knew_state(SmpExchange& exchange, PortRef at);

// Whether a partition that stays in the table changes its index. That would break its queue pairs, which refer to it by
// index.
bool moves_a_pkey(const std::vector<Pkey>& before, const std::vector<Pkey>& after);

// virtualization.cpp
void serve_vendor_capabilities(SmpExchange& exchange);
void serve_virtualization_info(SmpExchange& exchange);
void serve_virtual_port_states(SmpExchange& exchange);
void serve_virtual_port_info(SmpExchange& exchange);
void serve_virtual_node_info(SmpExchange& exchange);
void serve_virtual_description(SmpExchange& exchange);
void serve_virtual_pkey_block(SmpExchange& exchange);

}  // namespace weft::sim
