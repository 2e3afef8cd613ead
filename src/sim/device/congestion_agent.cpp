// The congestion control agent of every simulated device. It checks and stores settings, and no traffic follows them.
#include "sim/world.hpp"
#include "wire/sa.hpp"

namespace weft::sim {
namespace {

constexpr wire::AttributeId congestion_log{0x0013}, switch_port_congestion_setting{0x0015}, congestion_clock{0x0018};

// A port without a key takes any. A wrong key may still read, unless the protect bit is set.
bool admits_cc_key(CongestionState& state, const wire::CongestionHeader& header, Instant now) {
    wire::CongestionKeyInfo& info = state.key_info;
    if (state.lease_ends && now >= *state.lease_ends) {
        info.protects_gets = false;
        state.lease_ends.reset();
    }
    if (info.key == 0 || header.key == info.key) {
        state.lease_ends.reset();
        return true;
    }
    if (header.common.method == wire::Method::get && !info.protects_gets) return true;
    if (info.violations < UINT16_MAX) ++info.violations;
    if (!state.lease_ends && info.lease_seconds > 0) state.lease_ends = now + std::chrono::seconds(info.lease_seconds);
    return false;
}

// One request that has passed the check of its key. Each function leaves the reply in `payload`.
struct CongestionExchange {
    using Status = wire::Status;

    const Device& device;
    CongestionState& state;
    const wire::MadHeader& header;
    wire::MutableBytes payload;

    [[nodiscard]] bool is_set() const { return header.method == wire::Method::set; }

    Status show(const wire::HasLayout auto& attribute) {
        std::ranges::fill(payload, 0);
        wire::encode(attribute, payload);
        return Status::ok;
    }

    Status key_info() {
        if (is_set()) state.key_info = wire::decode<wire::CongestionKeyInfo>(payload);
        return show(state.key_info);
    }

    Status switch_setting() {
        const auto asked = wire::decode<wire::SwitchCongestionSetting>(payload);
        if (is_set() && asked.control_map > wire::SwitchCongestionSetting::selects_all) return Status::invalid_field;
        if (is_set())
            state.switch_setting = with_ports_below(device.ports.size(), after_set(state.switch_setting, asked));
        return show(state.switch_setting);
    }

    Status adapter_setting() {
        const auto asked = wire::decode<wire::CaCongestionSetting>(payload);
        if (is_set() && asked.port_control > 1) return Status::invalid_field;
        if (is_set()) state.adapter_setting = after_set(state.adapter_setting, asked);
        return show(state.adapter_setting);
    }

    Status table() {
        constexpr std::size_t size = wire::CctBlock::size;
        const std::size_t blocks = device.congestion.table_blocks, first = header.modifier * size;
        auto block = wire::decode<wire::CctBlock>(payload);
        if (header.modifier >= blocks || (is_set() && block.ccti_limit >= blocks * size)) return Status::invalid_field;
        if (is_set()) {
            state.table.resize(std::max(state.table.size(), first + size));
            std::ranges::copy(block.entries, &state.table[first]);
            state.ccti_limit = block.ccti_limit;
        }
        block = {.ccti_limit = state.ccti_limit};
        if (first < state.table.size()) std::copy_n(&state.table[first], size, block.entries.begin());
        return show(block);
    }

    Status serve() {
        const wire::AttributeId id = header.attribute;
        const bool is_switch = device.is_switch();
        if (header.class_version != wire::congestion_class_version) return Status::bad_version;
        if (!is_set() && header.method != wire::Method::get) return Status::unsupported_method;
        if (id == wire::CongestionKeyInfo::id) return key_info();
        if (id == wire::SwitchCongestionSetting::id && is_switch) return switch_setting();
        if (id == wire::CaCongestionSetting::id && !is_switch) return adapter_setting();
        if (id == wire::CctBlock::id && !is_switch) return table();
        if (is_set()) return Status::unsupported_attribute;
        if (id == wire::ClassPortInfo::id) return show(wire::ClassPortInfo{1, wire::congestion_class_version});
        if (id == wire::CongestionInfo::id)
            return show(wire::CongestionInfo{0, is_switch ? std::uint8_t{} : device.congestion.table_blocks});
        // Nothing is ever congested, no port has settings of its own, and the clock stands still.
        const bool is_empty =
            id == congestion_log || id == congestion_clock || (id == switch_port_congestion_setting && is_switch);
        if (is_empty) std::ranges::fill(payload, 0);
        return is_empty ? Status::ok : Status::unsupported_attribute;
    }
};

}  // namespace

void serve_congestion_control(World& world, PortRef at, const Datagram& request) {
    using Kind = CongestionAgent::Kind;
    const PortRef self = world.end_port(at);
    CongestionAgent& agent = world[at.node].congestion;
    if (request.bytes.size() != wire::mad_size || request.destination_qp != 1) return;
    const auto asked = wire::decode<wire::CongestionHeader>(request.bytes);
    const bool is_set = asked.common.method == wire::Method::set;
    ++agent.requests;
    agent.sets += is_set ? 1 : 0;
    CongestionState& state = agent.ports[self.port];
    if (agent.kind == Kind::silent) return;
    if (agent.kind != Kind::absent && !admits_cc_key(state, asked, world.events.now())) return;

    Datagram reply = request.reply(request.bytes);
    if (const auto index = world[self].pkey_index(request.pkey)) reply.pkey = world[self].pkeys[*index];
    wire::MadHeader header = asked.common;
    if (agent.kind == Kind::absent ||
        (agent.kind == Kind::fixed_table && is_set && header.attribute == wire::CctBlock::id)) {
        header.status = wire::Status::unsupported_attribute;
    } else if (agent.kind == Kind::refusing && is_set) {
        header.status = wire::Status::invalid_field;
    } else {
        CongestionState copy = state;
        const auto payload = wire::MutableBytes(reply.bytes).subspan(wire::congestion_payload_at);
        header.status =
            CongestionExchange{world[at.node], agent.kind == Kind::forgetful ? copy : state, asked.common, payload}
                .serve();
        if (header.status != wire::Status::ok)
            world.refuse(fmt::format("{}, congestion control attribute {:#06x}: status {:#x}",
                                     world.topology.name(self), header.attribute.value(),
                                     static_cast<int>(header.status)));
    }
    header.method = wire::Method::get_response;
    wire::encode(header, reply.bytes);
    world.events.after(world[at.node].latency.value_or(world.settings.device_latency),
                       [&world, self, ready = std::move(reply)] { transmit(world, self, ready); });
}

}  // namespace weft::sim
