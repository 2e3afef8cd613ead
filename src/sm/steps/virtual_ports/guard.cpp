#include "sm/steps/virtual_ports/guard.hpp"

#include <algorithm>

#include "wire/vendor_port_info.hpp"

namespace weft::sm {
namespace {

using wire::IndexPlace;
using wire::VPortInfo;

constexpr std::array index_places{IndexPlace::high_half, IndexPlace::low_half};
// More than one, since a host may have given one of them the physical port's GUID.
constexpr std::size_t most_indices_tried = 3;

class Guard : public SubnetAccess {
public:
    Guard(Subnet& subnet, PortRef port)
        : SubnetAccess(subnet),
          port_(port),
          target_(fabric_.target_of(port)),
          guid_(fabric_.topology[fabric_.topology[port].end_port].guid) {}

    Task<> run() {
        const auto info = co_await devices_.get<wire::VirtualizationInfo>(target_);
        result.info = *info;
        if (!is_answered(info.failure, "VirtualizationInfo", true)) co_return;
        result.has_shown_info = true;
        if (!result.passed_index_zero) co_await try_index_zero();
        if (!result.passed_index_zero) co_return;

        const Reply<VirtualPortStates> states = co_await read_virtual_port_states(subnet_, port_, info->highest_index);
        if (!is_answered(states.failure, "VPortState", info->enabled)) co_return;
        result.states = *states;
        std::vector<std::uint16_t> up;
        for (std::size_t index = 1; index < states->size() && up.size() < most_indices_tried; ++index)
            if (result.states[index] >= wire::PortState::init) up.push_back(static_cast<std::uint16_t>(index));
        if (!up.empty())
            co_await find_place(up);
        else if (info->highest_index > 0 && !info->enabled)
            co_await try_index_that_is_down();
    }

    GuardResult result;

private:
    // While virtualization is disabled, a device may rightly refuse what belongs to it.
    bool is_answered(Failure failure, std::string_view attribute, bool must_show_it) {
        if (failure.kind != Failure::Kind::refusal)
            result.failure = failure;
        else if (must_show_it)
            result.objection = fmt::format("refuses to show {}", attribute);
        return failure.kind == Failure::Kind::none;
    }

    Task<> try_index_zero() {
        const auto zero = co_await devices_.get<VPortInfo>(target_);
        if (!is_answered(zero.failure, "VPortInfo", result.info.enabled)) co_return;
        result.passed_index_zero = zero->guid == guid_;
        if (!result.passed_index_zero)
            result.objection = fmt::format("shows GUID {} at index 0, and not its own", zero->guid);
    }

    // This proves no place, but spares a device that ignores the index the Set that enables it.
    Task<> try_index_that_is_down() {
        const std::uint16_t index = result.info.highest_index;
        for (const IndexPlace place : index_places) {
            const auto port = co_await devices_.get<VPortInfo>(target_, wire::virtual_port_modifier(place, index));
            if (!is_answered(port.failure, {}, false) || port->guid != guid_) co_return;
        }
        result.objection = fmt::format("shows its own GUID at index {}, in either half of the modifier", index);
    }

    Task<> find_place(const std::vector<std::uint16_t>& up) {
        for (const std::uint16_t index : up)
            for (const IndexPlace place : index_places) {
                const auto port = co_await devices_.get<VPortInfo>(target_, wire::virtual_port_modifier(place, index));
                if (is_answered(port.failure, {}, false) && port->guid != guid_ && port->state == result.states[index])
                    result.place = place;
                if (result.place || result.failure.kind != Failure::Kind::none) co_return;
            }
        const Reply<VirtualPortStates> again =
            co_await read_virtual_port_states(subnet_, port_, result.info.highest_index);
        if (!again || *again != result.states)
            result.failure = again ? Failure{Failure::Kind::nonsense} : again.failure;
        else
            result.objection =
                fmt::format("does not show virtual port {} for that index in either half of the modifier", up.front());
    }

    PortRef port_;
    Target target_;
    Guid guid_;
};

}  // namespace

bool GuardResult::may_have_active_ports() const {
    return info.enabled &&
           (states.empty() || std::ranges::count(std::span(states).subspan(1), wire::PortState::active) > 0);
}

Task<Reply<bool>> has_virtual_ports(Subnet& subnet, PortRef port) {
    using wire::VendorCapabilities;
    const FabricState& fabric = subnet.fabric;
    Reply<bool> has{fabric.capabilities(port).has(wire::Capability::virtual_ports)};
    if (has.value || fabric.topology[port.node].vendor_id != wire::mellanox_vendor_id) co_return has;
    const auto mask =
        co_await subnet.devices.get<VendorCapabilities>(fabric.target_of(port), VendorCapabilities::modifier);
    has.value = mask && (mask->words[0] & VendorCapabilities::virtual_ports) != 0;
    if (mask.failure.kind != Failure::Kind::refusal) has.failure = mask.failure;
    co_return has;
}

Task<Reply<VirtualPortStates>> read_virtual_port_states(Subnet& subnet, PortRef port, std::uint16_t highest_index) {
    const std::size_t count = std::min<std::size_t>(highest_index, most_virtual_ports) + 1;
    const Target target = subnet.fabric.target_of(port);
    Reply<VirtualPortStates> states;
    for (std::uint32_t number = 0; count > 1 && states && states->size() < count; ++number) {
        const auto block = co_await subnet.devices.get<wire::VPortStateBlock>(target, number);
        states.failure = block.failure;
        states.value.insert(states.value.end(), block->states.begin(), block->states.end());
    }
    states.value.resize(count);
    co_return states;
}

Task<GuardResult> run_guard(Subnet& subnet, PortRef port, bool passed_index_zero) {
    Guard guard(subnet, port);
    guard.result.passed_index_zero = passed_index_zero;
    co_await guard.run();
    co_return std::move(guard.result);
}

}  // namespace weft::sm
