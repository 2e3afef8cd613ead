#include "sm/state/fabric_state.hpp"

namespace weft::sm {

void FabricState::store(PortRef ref, const wire::PortInfo& info) {
    if (info.state == wire::PortState::init && (*this)[ref].info.state != info.state) ++edit(ref).trainings;
    if ((*this)[ref].info != info) edit(ref).info = info;
    const EndPortId id = topology[ref].end_port;
    if (!id || ref == own) return;
    if (info.capabilities().has(wire::Capability::is_sm))
        managers.insert(id);
    else
        managers.erase(id);
}

void FabricState::forget_tables(PortRef ref) {
    ++incarnations[ref.node];
    const SwitchId id = topology[ref.node].switch_id;
    for (const PortNum port : topology[ref.node].ports.ids()) {
        if (!id && port != ref.port) continue;
        PortRecord& record = edit({ref.node, port});
        record.pkey_state = PkeyState::unread;
        record.tables.reset();
        ++record.resets;
    }
    if (!id) return;
    lfts[id] = {};
    lft_knowledge[id].known_blocks = 0;
    doubt_lft(id);
}

void FabricState::doubt_lft(SwitchId id) {
    lft_knowledge[id].current = false;
    needs_plan = true;
}

void FabricState::doubt_pkeys(PortRef ref) {
    edit(ref).pkey_state = PkeyState::in_doubt;
    dirty.insert(ref.node);
}

bool FabricState::is_present(PortRef ref) const {
    const SwitchId id = topology[ref.node].switch_id;
    return id ? topology[id].present : ref == own || static_cast<bool>(topology[ref].peer);
}

bool FabricState::is_in_service(PortRef ref) const {
    if (ref.port == management_port) return is_present(ref);
    const auto is_active = [this](PortRef end) { return (*this)[end].info.state == wire::PortState::active; };
    return topology[ref].peer && is_active(ref) && is_active(topology[ref].peer);
}

Target FabricState::target_of(PortRef ref) const {
    return ref == own || topology[ref.node].is_switch() ? Target{ref.node} : beyond(topology[ref].peer);
}

PortRef FabricState::port_at(Target target) const {
    if (!target.via) return own;
    if (target.exit != management_port) return topology[PortRef{target.via, target.exit}].peer;
    return target.via == own.node ? own : PortRef{target.via, management_port};
}

std::string FabricState::name(Target target) const {
    const PortRef port = port_at(target);
    if (port) return topology[port].end_port ? topology.name(topology[port].end_port) : topology.name(port.node);
    if (!target.via) return "The local port";
    return fmt::format("The node at {}", topology.name(PortRef{target.via, target.exit}));
}

wire::Capabilities FabricState::capabilities(PortRef ref) const {
    return (*this)[topology[ref.node].is_switch() ? PortRef{ref.node, management_port} : ref].info.capabilities();
}

std::uint32_t FabricState::port_info_modifier(PortRef ref) const {
    return sm::port_info_modifier(ref.port, capabilities(ref));
}

bool FabricState::forwards_to(SwitchPort out) const {
    for (std::size_t block = 0; block < lfts[out.id].block_count(); ++block)
        if (std::ranges::count(lfts[out.id].view(block), out.port) > 0) return true;
    return false;
}

bool FabricState::is_live(SwitchId id) const {
    const NodeId node = topology[id].node;
    for (const PortNum port : topology[node].external_ports())
        if (topology[node].ports[port].peer && records[node]->ports[port].info.state >= wire::PortState::armed)
            return true;
    return false;
}

std::uint32_t port_info_modifier(PortNum port, wire::Capabilities device) {
    return port.value() | (device.has(wire::Capability::extended_speeds) ? wire::understands_extended_speeds : 0);
}

}  // namespace weft::sm
