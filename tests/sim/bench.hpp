#pragma once

#include <gmock/gmock.h>

#include "sim/fabric.hpp"
#include "support/fabrics.hpp"

namespace weft::test {

// Three switches in a ring, each with a host on port 1; port 2 leads to the next switch. C has an enhanced port 0.
inline constexpr std::string_view triangle = R"(
Hca 2 "a"
[1] "A"[1] # lid 0 4xHDR
[2] "A"[4] # lid 0 2xXDR

Hca 1 "b"
[1] "B"[1]

Hca 1 "c"
[1] "C"[1]

Switch 20 "A"
[1] "a"[1] # lid 0 4xHDR
[2] "B"[3]
[3] "C"[2]
[4] "a"[2] # lid 0 2xXDR

Switch 4 "B"
[1] "b"[1]
[2] "C"[3]
[3] "A"[2]

Switch 4 "C" # "C" enhanced port 0 lid 0 lmc 0
[1] "c"[1]
[2] "A"[3]
[3] "B"[2]
)";

struct Letter {
    Address from;
    std::vector<std::uint8_t> bytes;
    bool timed_out = false;

    [[nodiscard]] wire::Smp smp() const { return wire::decode<wire::Smp>(bytes); }
};

// The triangle, and a hand-driven manager's port on host a.
class Bench : public testing::Test {
protected:
    using Route = std::initializer_list<int>;
    static constexpr RetryPolicy retry_policy{100ms, 0};

    explicit Bench(const sim::Settings& settings = {.keep_lids = true, .watchdog = true})
        : fabric(loop, topology, settings) {
        manager->start(recorder(inbox));
    }

    static Transport::Receiver recorder(std::vector<Letter>& letters) {
        return [&letters](const Incoming& in) {
            letters.push_back({in.from, {in.bytes.begin(), in.bytes.end()}, in.timed_out});
        };
    }

    [[nodiscard]] PortRef port(std::string_view name, unsigned number) const {
        return port_named(topology, name, number);
    }
    [[nodiscard]] NodeId node(std::string_view name) const { return node_named(topology, name); }
    [[nodiscard]] Lid lid(std::string_view name) const { return lid_named(topology, name); }

    wire::Smp request(Route hops, wire::Method method, wire::AttributeId id, std::uint32_t modifier = 0) {
        wire::DirectedRoute route;
        for (const int hop : hops) route = route.then(PortNum{hop});
        wire::Smp smp = wire::directed_request(route, method, id, modifier);
        smp.header.transaction = ++transaction;
        smp.m_key = m_key;
        return smp;
    }

    // None if it timed out.
    std::optional<wire::Smp> ask(const wire::Smp& smp, const Address& to = directed_address,
                                 RetryPolicy wait = retry_policy) {
        inbox.clear();
        EXPECT_TRUE(manager->send(to, wire::to_mad(smp), wait));
        const auto answered = [&] {
            return !inbox.empty() && (inbox.back().timed_out || wire::is_response(inbox.back().smp().header.method));
        };
        EXPECT_TRUE(loop.run_until(answered, 10s));
        return inbox.back().timed_out ? std::nullopt : std::optional(inbox.back().smp());
    }

    template <class Attribute>
    Attribute get(Route hops, std::uint32_t modifier = 0) {
        return wire::decode<Attribute>(ask(request(hops, wire::Method::get, Attribute::id, modifier)).value().payload);
    }

    template <class Attribute>
    wire::Status set(Route hops, std::uint32_t modifier, const Attribute& attribute) {
        wire::Smp smp = request(hops, wire::Method::set, Attribute::id, modifier);
        smp.payload = wire::payload_of(attribute);
        return ask(smp).value().header.status;
    }

    wire::Status change_port(Route hops, std::uint32_t number, const std::function<void(wire::PortInfo&)>& change) {
        wire::PortInfo info = get<wire::PortInfo>(hops, number).unchanged();
        info.sm_lid = lid("a");
        change(info);
        return set(hops, number, info);
    }

    wire::Status set_state(Route hops, std::uint32_t number, wire::PortState state) {
        return change_port(hops, number, [state](auto& info) { info.state = state; });
    }

    // Every switch reaches every other directly.
    void plant_routes() {
        for (const int from : {0, 1, 2}) {
            sim::Device& device = fabric.edit(node(switches[from]));
            device.switch_info.lft_top = Lid{63};
            device.lft.assign(64, no_port);
            for (const int to : {0, 1, 2}) {
                const int ahead = (to - from + 3) % 3;
                device.lft[lid(switches[to]).value()] = PortNum{ahead == 0 ? 0 : ahead + 1};
                device.lft[lid(hosts[to]).value()] = PortNum{ahead + 1};
            }
        }
    }

    void plant_active_links() {
        for (const NodeId id : topology.nodes())
            for (sim::DevicePort& each : fabric.edit(id).ports) {
                if (each.info.link_is_up()) each.info.state = wire::PortState::active;
                if (each.guid) each.info.sm_lid = lid("a");
            }
    }

    static constexpr std::array switches{"A", "B", "C"}, hosts{"a", "b", "c"};
    EventLoop loop{EventLoop::Time::simulated};
    Topology topology = parsed(triangle);
    sim::Fabric fabric;
    std::vector<Letter> inbox;
    std::unique_ptr<Transport> manager = fabric.open_port(port("a", 1));
    std::uint64_t transaction = 0, m_key = 0;
};

}  // namespace weft::test
