#include "wire/port_info.hpp"

namespace weft::wire {
namespace {

// Active widths and speeds are codes with one bit set. The number of that bit picks the meaning.
template <class T, std::size_t N>
std::optional<T> pick(std::uint8_t code, const std::array<T, N>& meanings) {
    if (!std::has_single_bit(code) || code >= 1U << N) return std::nullopt;
    return meanings[std::countr_zero(code)];
}

std::optional<Speed> active_speed(const PortInfo& port, Capabilities device) {
    if (device.has(Capability::extended_speeds2) && port.extended_speed2_active != 0) return Speed::xdr;
    if (device.has(Capability::extended_speeds) && port.extended_speed_active != 0)
        return pick(port.extended_speed_active, std::array{Speed::fdr, Speed::edr, Speed::hdr, Speed::ndr});
    return pick(port.speed_active, std::array{Speed::sdr, Speed::ddr, Speed::qdr});
}

}  // namespace

Capabilities PortInfo::capabilities() const {
    Capabilities all{capability_mask};
    if (all.has(Capability::capability_mask2)) all.bits |= std::uint64_t{capability_mask2} << 32;
    return all;
}

std::optional<LinkRate> PortInfo::active_rate(Capabilities device) const {
    const auto width = pick(width_active, std::array{Width::x1, Width::x4, Width::x8, Width::x12, Width::x2});
    const auto speed = active_speed(*this, device);
    if (!width || !speed) return std::nullopt;
    return LinkRate{*width, *speed};
}

PortInfo PortInfo::unchanged() const {
    PortInfo set = *this;
    set.state = PortState::no_change;
    set.physical_state = PhysicalState::no_change;
    set.link_down_default_state = 0;
    set.widths_enabled = 0;
    set.speeds_enabled = 0;
    set.extended_speeds_enabled = 0;
    set.extended_speeds2_enabled = 0;
    set.client_reregister = false;
    return set;
}

}  // namespace weft::wire
