#include "daemon/dry_run/overlay.hpp"

#include "wire/tables.hpp"
#include "wire/vendor_port_info.hpp"
#include "wire/virtual_ports.hpp"

namespace weft {
namespace {

using wire::Method;
using wire::PortInfo;
using wire::PortState;

constexpr RetryPolicy sm_info_retries{200ms, 3};

// An SL2VL modifier with a wildcard is only valid in a Set, so the first table that it covers is read.
std::uint32_t modifier_to_read(const wire::MadHeader& header) {
    if (header.attribute != wire::Sl2VlTable::id) return header.modifier;
    return (header.modifier & wire::Sl2VlTable::all_outputs) != 0 ? 1 : header.modifier & 0xFFFF;
}

// What a port holds after a Set, but for its state. Zero means no change, and all ones all that it supports.
PortInfo as_accepted(PortInfo asked, const PortInfo& held) {
    for (const auto field :
         {&PortInfo::link_down_default_state, &PortInfo::operational_vls, &PortInfo::widths_enabled,
          &PortInfo::speeds_enabled, &PortInfo::extended_speeds_enabled, &PortInfo::extended_speeds2_enabled})
        if (asked.*field == 0) asked.*field = held.*field;
    if (asked.widths_enabled == 255) asked.widths_enabled = held.widths_supported;
    if (asked.speeds_enabled == 15) asked.speeds_enabled = held.speeds_supported;
    if (asked.extended_speeds_enabled == 31) asked.extended_speeds_enabled = held.extended_speeds_supported;
    asked.state = held.state;
    asked.physical_state = held.physical_state;
    asked.client_reregister = false;
    return asked;
}

std::uint64_t entries_blanked(const wire::SmpPayload& before, const wire::SmpPayload& after) {
    std::uint64_t entries = 0;
    for (std::size_t entry = 0; entry < before.size(); ++entry)
        if (before[entry] != no_port.value() && after[entry] == no_port.value()) entries |= std::uint64_t{1} << entry;
    return entries;
}

}  // namespace

Overlay::Overlay(EventLoop& loop, Transport& wire, std::function<void()> lft_written)
    : wire_(wire), lft_written_(std::move(lft_written)), received_(loop, [this](ReceivedMad& mad) { take(mad); }) {}

void Overlay::start(Receiver receiver) {
    receiver_ = std::move(receiver);
    wire_.start([this](const Incoming& incoming) { received_.post(ReceivedMad(incoming)); });
}

// The port at which a request arrives after so many hops. Many directed routes lead to one device, so this follows the
// cables that the NodeInfo replies have shown.
std::optional<Overlay::NodePort> Overlay::end_of(const wire::Smp& request, std::size_t hops) const {
    std::optional<NodePort> at = own_port_;
    for (std::size_t hop = 1; at && hop <= hops; ++hop) {
        const auto cable = cables_.find(NodePort{at->first, request.initial_path.at(hop)});
        at = cable == cables_.end() ? std::nullopt : std::optional(cable->second);
    }
    return at;
}

Overlay::NodePort Overlay::device_at(NodePort node_port) const {
    return {node_port.first, is_switch_.at(node_port.first) ? management_port : node_port.second};
}

bool Overlay::send(const Address& /*to*/, wire::Bytes mad, RetryPolicy retry_policy) {
    if (mad.size() != wire::mad_size) return false;
    const auto request = wire::decode<wire::Smp>(mad);
    const wire::MadHeader& header = request.header;
    return header.mad_class == wire::MadClass::directed_route && header.hop_count <= wire::most_hops &&
           (header.method == Method::get || header.method == Method::set) && ask(request, retry_policy);
}

// This is the only function that sends, and it sends only Gets.
bool Overlay::ask(wire::Smp request, RetryPolicy retry_policy) {
    awaited_[static_cast<std::uint32_t>(request.header.transaction)] = request;
    request.header.method = Method::get;
    request.header.modifier = modifier_to_read(request.header);
    request.payload = {};
    if (const auto end = end_of(request, request.header.hop_count))
        if (const auto key = real_keys_.find(device_at(*end)); key != real_keys_.end()) request.m_key = key->second;
    return wire_.send(directed_address, wire::to_mad(request), retry_policy);
}

void Overlay::take(ReceivedMad& mad) {
    auto reply = wire::decode<wire::Smp>(mad.bytes);
    if (reply.header.mad_class != wire::MadClass::directed_route) return;
    if (!mad.timed_out && reply.header.method != Method::get_response) return;
    const auto found = awaited_.extract(static_cast<std::uint32_t>(reply.header.transaction));
    if (!found) return;

    const wire::Smp& request = found.mapped();
    if (!mad.timed_out && mad.size == wire::mad_size && reply.header.attribute == request.header.attribute) {
        if (reply.header.status == wire::Status::ok)
            reply.payload = answer(request, reply.payload);
        else
            answer_as_if_enabled(request, reply);
        reply.header.modifier = request.header.modifier;
        wire::encode(reply, mad.bytes);
    }
    if (request.header.attribute != wire::SmInfo::id) receiver_({mad.from, mad.received(), mad.timed_out});
}

wire::SmpPayload Overlay::answer(const wire::Smp& request, const wire::SmpPayload& real) {
    const wire::MadHeader& header = request.header;
    if (header.attribute == wire::NodeInfo::id) learn_cable(request, wire::decode<wire::NodeInfo>(real));
    const auto end = end_of(request, header.hop_count);
    if (!end) return real;
    Slot slot{device_at(*end), header.attribute, header.modifier};
    if (header.attribute == wire::SmInfo::id) managers_[slot.device] = wire::decode<wire::SmInfo>(real);

    const bool is_port = header.attribute == PortInfo::id;
    if (is_port) slot.modifier = is_switch_.at(end->first) ? header.modifier & 0xFF : end->second.value();
    if (header.method == Method::set) return write(slot, request, real);
    const auto written = written_.find(slot);
    const wire::SmpPayload& shown = written == written_.end() ? real : written->second.after;
    if (!is_port) return shown;

    const NodePort port{end->first, PortNum{slot.modifier}};
    auto info = wire::decode<PortInfo>(shown);
    if (port == slot.device && info.capabilities().has(wire::Capability::is_sm)) ask_manager(port, request);
    if (const auto state = states_.find(port); state != states_.end()) info.state = state->second;
    return wire::payload_of(info);
}

// An adapter whose virtual ports are enabled only here may rightly refuse to show them. None of them is up.
void Overlay::answer_as_if_enabled(const wire::Smp& request, wire::Smp& reply) const {
    const auto end = end_of(request, request.header.hop_count);
    const auto written = end ? written_.find({*end, wire::VirtualizationInfo::id}) : written_.end();
    if (written == written_.end() || wire::decode<wire::VirtualizationInfo>(written->second.before).enabled) return;
    if (request.header.attribute == wire::VPortStateBlock::id) {
        wire::VPortStateBlock block;
        block.states.fill(PortState::down);
        reply.payload = wire::payload_of(block);
    } else if (request.header.attribute == wire::VPortInfo::id && request.header.modifier == 0) {
        reply.payload = wire::payload_of(wire::VPortInfo{.guid = port_guids_.at(*end)});
    } else {
        return;
    }
    reply.header.status = wire::Status::ok;
}

void Overlay::learn_cable(const wire::Smp& request, const wire::NodeInfo& far) {
    const std::size_t hops = request.header.hop_count;
    const NodePort node_port{far.node_guid, far.local_port};
    is_switch_.try_emplace(far.node_guid, far.node_type == 2);
    port_guids_.try_emplace(node_port, far.port_guid);
    if (hops == 0) {
        own_port_ = node_port;
    } else if (const auto before = end_of(request, hops - 1)) {
        const NodePort near{before->first, request.initial_path.at(hops)};
        cables_[near] = node_port;
        // A node with another's GUID must not take over that one's cable.
        cables_.try_emplace(node_port, near);
    }
}

void Overlay::ask_manager(NodePort device, wire::Smp request) {
    if (!managers_.try_emplace(device).second) return;
    request.header.attribute = wire::SmInfo::id;
    request.header.modifier = 0;
    request.header.transaction = ~request.header.transaction;  // an id that none of the manager's requests has
    ask(request, sm_info_retries);
}

wire::SmpPayload Overlay::write(const Slot& slot, const wire::Smp& request, const wire::SmpPayload& real) {
    Written& written = written_.try_emplace(slot, Written{real, real}).first->second;
    ++written.sets;
    if (slot.attribute == PortInfo::id) {
        if (slot.modifier == slot.device.second.value()) real_keys_.try_emplace(slot.device, request.m_key);
        return wire::payload_of(write_port(slot, wire::decode<PortInfo>(request.payload), written));
    }
    const wire::SmpPayload held = std::exchange(written.after, request.payload);
    if (slot.attribute == wire::LftBlock::id) {
        lft_written_();
        written.blanked |= entries_blanked(held, request.payload);
    } else if (slot.attribute == wire::SwitchInfo::id) {
        auto info = wire::decode<wire::SwitchInfo>(request.payload);
        info.port_state_changed = !info.port_state_changed && wire::decode<wire::SwitchInfo>(held).port_state_changed;
        written.after = wire::payload_of(info);
    } else if (slot.attribute == wire::VendorPortInfo::id) {
        auto info = wire::decode<wire::VendorPortInfo>(held);
        info.fdr10_enabled = wire::decode<wire::VendorPortInfo>(request.payload).fdr10_enabled;
        written.after = wire::payload_of(info);
    } else if (slot.attribute == wire::VirtualizationInfo::id) {
        auto info = wire::decode<wire::VirtualizationInfo>(real);
        info.enabled = wire::decode<wire::VirtualizationInfo>(request.payload).enabled;
        info.state_changed = false;
        written.after = wire::payload_of(info);
    } else if (slot.attribute == wire::VPortInfo::id) {
        auto info = wire::decode<wire::VPortInfo>(request.payload);
        if (info.state == PortState::no_change) info.state = wire::decode<wire::VPortInfo>(held).state;
        written.after = wire::payload_of(info);
    }
    return written.after;
}

// A link that is sent Down trains again at once.
PortInfo Overlay::write_port(const Slot& slot, const PortInfo& asked, Written& written) {
    const NodePort port{slot.device.first, PortNum{slot.modifier}};
    PortInfo info = as_accepted(asked, wire::decode<PortInfo>(written.after));
    written.reregistered |= asked.client_reregister;
    if (asked.state == PortState::down) {
        written.reset = true;
        states_[port] = PortState::init;
        if (const auto cable = cables_.find(port); cable != cables_.end()) states_[cable->second] = PortState::init;
    } else if (asked.state != PortState::no_change) {
        states_[port] = asked.state;
    }
    if (const auto state = states_.find(port); state != states_.end()) info.state = state->second;
    written.after = wire::payload_of(info);
    if (asked.state == PortState::down) info.state = PortState::down;
    return info;
}

}  // namespace weft
