#include "wire/smp.hpp"

namespace weft::wire {

std::string to_string(const DirectedRoute& route) {
    std::string text = "0";
    for (const PortNum port : route.hops()) text += fmt::format(",{}", port);
    return text;
}

Smp directed_request(const DirectedRoute& route, Method method, AttributeId attribute, std::uint32_t modifier) {
    Smp smp{.header = {.mad_class = MadClass::directed_route,
                       .method = method,
                       .hop_count = static_cast<std::uint8_t>(route.hops().size()),
                       .attribute = attribute,
                       .modifier = modifier},
            .directed_source = permissive_lid,
            .directed_destination = permissive_lid};
    std::ranges::copy(route.hops(), smp.initial_path.begin() + 1);
    return smp;
}

Smp response_to(const Smp& request, Status status, const SmpPayload& payload) {
    Smp response = request;
    response.header.method = Method::get_response;
    response.header.status = status;
    response.header.returning = request.header.mad_class == MadClass::directed_route;
    response.payload = payload;
    return response;
}

Mad to_mad(const Smp& smp) {
    Mad mad{};
    encode(smp, mad);
    return mad;
}

}  // namespace weft::wire
