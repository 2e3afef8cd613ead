#include "sim/traffic.hpp"

#include <cmath>
#include <numbers>
#include <random>

namespace weft::sim {
namespace {

using wire::Counter;

constexpr double bytes_per_packet = 4096;
constexpr double wait_ticks_per_second = 250e6;

double seconds_in(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// Bytes per second.
double capacity_of(const DevicePort& port) {
    return port.info.active_rate({UINT64_MAX}).value_or(port.rate).megabits() * 125e3;
}

double pace_of(const Flow& flow, Instant now) {
    if (flow.period == Duration{}) return flow.bytes_per_second;
    const double turns = seconds_in(now.time_since_epoch()) / seconds_in(flow.period);
    return flow.bytes_per_second * (0.6 + (0.4 * std::sin(2 * std::numbers::pi * turns)));
}

void count_bytes(DevicePort& sender, DevicePort& receiver, double bytes) {
    const std::uint64_t words = std::llround(bytes / 4), packets = std::llround(bytes / bytes_per_packet);
    sender[Counter::transmit_bytes] += words;
    sender[Counter::transmit_packets] += packets;
    sender[Counter::unicast_transmit_packets] += packets;
    receiver[Counter::receive_bytes] += words;
    receiver[Counter::receive_packets] += packets;
    receiver[Counter::unicast_receive_packets] += packets;
}

}  // namespace

Traffic::Traffic(EventLoop& loop, Fabric& fabric, Duration tick)
    : loop_(loop), fabric_(fabric), tick_(tick), advanced_(loop.now()), timer_(loop, [this] { advance(); }) {
    timer_.start_after(tick_);
}

void Traffic::shuffle(std::uint64_t seed, double load) {
    const Topology& topology = fabric_.topology();
    std::vector<PortRef> hosts;
    for (const EndPortId id : topology.end_ports())
        if (topology.is_host(id)) hosts.push_back(topology[id].at);

    constexpr std::array paces{1.0, 0.15, 0.6, 0.0, 0.35};
    std::mt19937_64 random(seed);
    flows_.clear();
    for (std::size_t first = 0, job = 0; first + 1 < hosts.size(); ++job) {
        const std::size_t size =
            std::min(hosts.size() - first, 2 + (hosts.size() / 16) + (random() % (hosts.size() / 4 + 1)));
        const std::span members(hosts.data() + first, size);
        std::ranges::shuffle(members, random);
        const Duration period = 20s + std::chrono::seconds(random() % 70);
        for (std::size_t rank = 0; rank < size; ++rank)
            flows_.push_back({members[rank], members[(rank + 1) % size],
                              load * paces[job % paces.size()] * capacity_of(fabric_[members[rank]]), period});
        first += size;
    }
}

void Traffic::set_error_rate(PortRef at, Counter counter, double per_second) {
    wear_[{at, counter}].per_second = per_second;
}

void Traffic::advance() {
    const Instant now = loop_.now();
    const double seconds = seconds_in(now - std::exchange(advanced_, now));
    carry(seconds);
    for (auto& [where, wear] : wear_) {
        if (!fabric_[where.first].info.link_is_up()) continue;
        double whole = 0;
        wear.owed = std::modf(wear.owed + (wear.per_second * seconds), &whole);
        port(where.first)[where.second] += static_cast<std::uint64_t>(whole);
    }
    timer_.start_after(tick_);
}

void Traffic::carry(double seconds) {
    std::vector<std::pair<double, std::vector<PortRef>>> routed;
    absl::flat_hash_map<PortRef, double> demand;  // as a share of what the link carries
    for (const Flow& flow : flows_) {
        const auto& [pace, route] = routed.emplace_back(pace_of(flow, advanced_), route_of(flow));
        for (const PortRef out : route) demand[out] += pace / capacity_of(fabric_[out]);
    }
    for (const auto& [pace, route] : routed) {
        double crowding = 1;
        for (const PortRef out : route) crowding = std::max(crowding, demand[out]);
        for (const PortRef out : route) count_bytes(port(out), port(fabric_[out].cable), pace * seconds / crowding);
    }
    for (const auto& [out, share] : demand)
        if (share > 1)
            port(out)[Counter::transmit_wait] += std::llround((1 - (1 / share)) * wait_ticks_per_second * seconds);
}

std::vector<PortRef> Traffic::route_of(const Flow& flow) const {
    const Lid destination = fabric_.lid(flow.to);
    std::vector<PortRef> route;
    for (PortRef out = flow.from; route.size() <= wire::most_hops;) {
        if (!fabric_[out.node].ports.has(out.port) || !fabric_[out].cable || !fabric_[out].is_active()) break;
        route.push_back(out);
        const PortRef in = fabric_[out].cable;
        if (in == flow.to) return route;
        out = {in.node, fabric_[in.node].route(destination)};
    }
    return {};
}

}  // namespace weft::sim
