#include "daemon/dry_run/effects.hpp"

#include <algorithm>
#include <set>

#include "snapshot/virtual_ports.hpp"
#include "wire/vendor_port_info.hpp"

namespace weft {
namespace {

using wire::PortInfo;
using wire::PortState;
using wire::SwitchInfo;
using Slot = Overlay::Slot;
using Written = Overlay::Written;

std::string attribute_name(wire::AttributeId id) {
    constexpr std::pair<wire::AttributeId, const char*> names[] = {{PortInfo::id, "PortInfo"},
                                                                   {SwitchInfo::id, "SwitchInfo"},
                                                                   {wire::LftBlock::id, "LinearForwardingTable"},
                                                                   {wire::MftBlock::id, "MulticastForwardingTable"},
                                                                   {wire::PkeyBlock::id, "P_KeyTable"},
                                                                   {wire::Sl2VlTable::id, "SLtoVLMappingTable"},
                                                                   {wire::VlArbitrationBlock::id, "VLArbitrationTable"},
                                                                   {wire::GuidBlock::id, "GUIDInfo"},
                                                                   {wire::VendorPortInfo::id, "ExtendedPortInfo"},
                                                                   {wire::VirtualizationInfo::id, "VirtualizationInfo"},
                                                                   {wire::VPortInfo::id, "VPortInfo"},
                                                                   {wire::VPortPkeyBlock::id, "VPortPKeyTable"}};
    for (const auto& [known, name] : names)
        if (known == id) return name;
    return fmt::format("attribute {:#06x}", id.value());
}

constexpr std::pair<const char*, std::uint8_t PortInfo::*> plain_port_fields[] = {
    {"LMC", &PortInfo::lmc},
    {"M_KeyProtectBits", &PortInfo::m_key_protection},
    {"SubnetTimeOut", &PortInfo::subnet_timeout},
    {"HOQLife", &PortInfo::head_of_queue_life},
    {"VLStallCount", &PortInfo::vl_stall_count},
    {"VLHighLimit", &PortInfo::vl_high_limit},
    {"LocalPhyErrors", &PortInfo::physical_error_threshold},
    {"OverrunErrors", &PortInfo::overrun_threshold},
    {"LinkWidthEnabled", &PortInfo::widths_enabled},
    {"LinkSpeedEnabled", &PortInfo::speeds_enabled},
    {"LinkSpeedExtEnabled", &PortInfo::extended_speeds_enabled}};

std::string_view state_name(PortState state) {
    constexpr std::array names{"unknown", "Down", "Init", "Armed", "Active"};
    return names[state <= PortState::active ? static_cast<std::size_t>(state) : 0];
}

std::string keys_in(const wire::SmpPayload& payload) {
    const auto block = wire::decode<wire::PkeyBlock>(payload);
    std::span<const Pkey> keys = block.keys;
    while (!keys.empty() && !keys.back().is_valid()) keys = keys.first(keys.size() - 1);
    return keys.empty() ? "empty" : fmt::to_string(fmt::join(keys, " "));
}

std::string sl2vl_in(const wire::SmpPayload& payload) {
    return fmt::to_string(fmt::join(wire::decode<wire::Sl2VlTable>(payload).vls, ","));
}

// None if there is no snapshot, or it has no such port.
PortRef find_port(Overlay::NodePort node_port, const Snapshot* snapshot) {
    const auto [guid, number] = node_port;
    const NodeId node = snapshot != nullptr ? snapshot->topology->find_node(guid) : NodeId{};
    return node && (*snapshot->topology)[node].ports.has(number) ? PortRef{node, number} : PortRef{};
}

class Interpreter {
public:
    Interpreter(const Overlay& overlay, const Snapshot* snapshot) : overlay_(overlay), snapshot_(snapshot) {}

    Effects read() && {
        for (const auto& [slot, written] : overlay_.written()) {
            count(slot, written);
            read(slot, written);
        }
        effects_.switches_losing_groups = losing_groups_.size();
        if (snapshot_ != nullptr) read_the_result();
        return std::move(effects_);
    }

private:
    void count(const Slot& slot, const Written& written) {
        const std::string attribute = attribute_name(slot.attribute);
        std::size_t& of_node = effects_.by_node[slot.device.first][attribute];
        effects_.by_attribute[attribute].nodes += of_node == 0 ? 1 : 0;
        effects_.by_attribute[attribute].sets += written.sets;
        of_node += written.sets;
    }

    void read(const Slot& slot, const Written& written) {
        subject_ = slot.device;
        if (slot.attribute == PortInfo::id) return read_port(slot, written);
        if (slot.attribute == wire::LftBlock::id) return read_routes(slot, written);
        if (written.before == written.after) return;
        if (slot.attribute == SwitchInfo::id) {
            read_switch(wire::decode<SwitchInfo>(written.before), wire::decode<SwitchInfo>(written.after));
        } else if (slot.attribute == wire::PkeyBlock::id) {
            read_pkeys(slot, written);
        } else if (slot.attribute == wire::MftBlock::id) {
            const auto is_kept = [](std::uint8_t before, std::uint8_t after) { return (before & ~after) == 0; };
            if (!std::ranges::equal(written.before, written.after, is_kept)) losing_groups_.insert(subject_.first);
        } else if (slot.attribute == wire::Sl2VlTable::id) {
            compare("SL2VL", sl2vl_in(written.before), sl2vl_in(written.after));
        } else if (slot.attribute >= wire::VirtualizationInfo::id) {
            read_virtual_ports(slot, written);
        } else {
            note(effects_.settings, attribute_name(slot.attribute) + " changes");
        }
    }

    void read_port(const Slot& slot, const Written& written) {
        const auto before = wire::decode<PortInfo>(written.before), after = wire::decode<PortInfo>(written.after);
        subject_.second = PortNum{slot.modifier};
        effects_.reregistrations += written.reregistered ? 1 : 0;
        if (subject_ == slot.device) read_addresses(before, after);
        if (written.reset) note(effects_.disturbances, "Link is reset, for a new MTU or VL count");

        compare("PortState", state_name(before.state), state_name(after.state));
        compare("NeighborMTU", bytes_of(before.neighbour_mtu), bytes_of(after.neighbour_mtu));
        compare("OperationalVLs", wire::decode_vl_count(before.operational_vls),
                wire::decode_vl_count(after.operational_vls));
        compare("PartitionEnforcementInbound", before.enforce_inbound, after.enforce_inbound);
        compare("PartitionEnforcementOutbound", before.enforce_outbound, after.enforce_outbound);
        for (const auto& [name, field] : plain_port_fields) compare(name, before.*field, after.*field);
    }

    void read_addresses(const PortInfo& before, const PortInfo& after) {
        if (!before.lid.is_unicast())
            ++effects_.first_lids;
        else if (before.lid != after.lid)
            effects_.lid_changes.push_back(
                fmt::format("{}: {} -> {}", name_of(subject_, snapshot_), before.lid, after.lid));
        if (before.state == PortState::active) {
            if (before.lid != after.lid || before.lmc > after.lmc)
                note(effects_.disturbances, "Loses LIDs that connections may use");
            if (before.subnet_prefix != after.subnet_prefix) note(effects_.disturbances, "Gets a new GID prefix");
        }
        if (before.m_key == 0 && before.m_key_protection != 0)
            note(effects_.disturbances, "May hide an M_Key that is not on record, and would then ignore every write");
        else if (before.m_key != after.m_key)
            note(effects_.settings, after.m_key == 0    ? "M_Key is removed"
                                    : before.m_key == 0 ? "M_Key is set"
                                                        : "M_Key is replaced");
        compare("GidPrefix", Guid{before.subnet_prefix}, Guid{after.subnet_prefix});
        compare("MasterSMLID", before.sm_lid, after.sm_lid);
        compare("MasterSMSL", before.sm_sl, after.sm_sl);
        compare("M_KeyLeasePeriod", before.m_key_lease_seconds, after.m_key_lease_seconds);
    }

    void read_switch(const SwitchInfo& before, const SwitchInfo& after) {
        compare("LinearFDBTop", before.lft_top, after.lft_top);
        compare("MulticastFDBTop", fmt::format("{:#x}", before.mft_top), fmt::format("{:#x}", after.mft_top));
        compare("LifeTimeValue", before.lifetime, after.lifetime);
    }

    void read_pkeys(const Slot& slot, const Written& written) {
        const PortNum facing{slot.modifier >> 16};
        if (facing != management_port) subject_.second = facing;
        compare(fmt::format("P_Keys of block {}", slot.modifier & 0xFFFF), keys_in(written.before),
                keys_in(written.after));
        if (facing == management_port && was_active(subject_)) note_lost_pkeys(written, "Loses");
    }

    void read_virtual_ports(const Slot& slot, const Written& written) {
        if (slot.attribute == wire::VirtualizationInfo::id) {
            const auto before = wire::decode<wire::VirtualizationInfo>(written.before);
            if (before.enabled != wire::decode<wire::VirtualizationInfo>(written.after).enabled)
                note(before.enabled ? effects_.disturbances : effects_.settings,
                     before.enabled ? "Virtual ports are disabled" : "Virtual ports are enabled");
        } else if (slot.attribute == wire::VPortInfo::id) {
            if (wire::decode<wire::VPortInfo>(written.before).state == PortState::active)
                note(effects_.disturbances, "A virtual port loses a LID that connections may use");
            else
                note(effects_.settings, "A virtual port becomes Active");
        } else {
            note(effects_.settings, "A virtual port's P_Keys change");
            // Its VPortInfo has the same modifier, less the half that holds the block.
            const auto is_activated = [&](std::uint32_t half) {
                const auto found = found_in<wire::VPortInfo>({slot.device, wire::VPortInfo::id, slot.modifier & half});
                return found && found->state != PortState::active;
            };
            if (!is_activated(0xFFFF'0000) && !is_activated(0xFFFF)) note_lost_pkeys(written, "A virtual port loses");
        }
    }

    void note_lost_pkeys(const Written& written, std::string_view loses) {
        const auto before = wire::decode<wire::PkeyBlock>(written.before).keys;
        const auto after = wire::decode<wire::PkeyBlock>(written.after).keys;
        for (std::size_t index = 0; index < before.size(); ++index)
            if (before[index].is_valid() && after[index] != before[index] && after[index] != before[index].full())
                note(effects_.disturbances, fmt::format("{} P_Key {}", loses, before[index]));
    }

    // Counts the LFT entries of hosts that would change. Those above the old LinearFDBTop were never in use.
    void read_routes(const Slot& slot, const Written& written) {
        const PortRef at = find_port(subject_, snapshot_);
        if (!at) return;
        const Topology& topology = *snapshot_->topology;
        const auto found = found_in<SwitchInfo>({subject_, SwitchInfo::id});
        const Lid top = found.value_or(snapshot_->records[at.node]->switch_info).lft_top;
        for (std::size_t entry = 0; entry < written.before.size(); ++entry) {
            const Lid lid{(slot.modifier * written.before.size()) + entry};
            const EndPortId owner = topology.owner_of(lid);
            if (lid > top || !owner || !topology.is_host(owner) || written.before[entry] == no_port.value()) continue;
            if ((written.blanked >> entry & 1) != 0) unrouted_.insert(owner);
            if (written.before[entry] == written.after[entry]) continue;
            ++effects_.moved_entries;
            rerouted_.insert(owner);
        }
    }

    void read_the_result() {
        const Topology& topology = *snapshot_->topology;
        for (const EndPortId id : rerouted_) note_if_active(id, "Routes to it move, so packets may be reordered");
        for (const EndPortId id : unrouted_) note_if_active(id, "Some switch has no route to it for a moment");
        for (const NodeId node : topology.nodes())
            for (const PortNum number : topology[node].external_ports()) {
                const PortRef port{node, number};
                const PortInfo& info = (*snapshot_)[port].info;
                subject_ = {topology[node].guid, number};
                if (info.link_is_up() && !topology[port].peer)
                    note(effects_.disturbances, "Leads to a node that is silent or set aside");
                else if (topology[port].peer && !topology[port].held_out && info.state != PortState::active)
                    note(effects_.disturbances, "Does not become Active");
            }
    }

    void note_if_active(EndPortId id, const std::string& what) {
        subject_ = {snapshot_->topology->node_of(id).guid, (*snapshot_->topology)[id].at.port};
        if (was_active(subject_)) note(effects_.disturbances, what);
    }

    // What the fabric really holds, if that would be overwritten.
    template <class Attribute>
    [[nodiscard]] std::optional<Attribute> found_in(const Slot& slot) const {
        const auto found = overlay_.written().find(slot);
        if (found == overlay_.written().end()) return std::nullopt;
        return wire::decode<Attribute>(found->second.before);
    }

    [[nodiscard]] bool was_active(Overlay::NodePort end_port) const {
        if (const auto found = found_in<PortInfo>({end_port, PortInfo::id, end_port.second.value()}))
            return found->state == PortState::active;
        const PortRef at = find_port(end_port, snapshot_);
        return !at || (*snapshot_)[at].info.state == PortState::active;
    }

    void compare(std::string_view field, const auto& before, const auto& after) {
        if (before != after) note(effects_.settings, fmt::format("{} {} -> {}", field, before, after));
    }

    void note(std::map<std::string, Effects::Names>& list, const std::string& what) const {
        Effects::Names& names = list[what];
        std::string name = name_of(subject_, snapshot_);
        if (names.empty() || names.back() != name) names.push_back(std::move(name));
    }

    const Overlay& overlay_;
    const Snapshot* snapshot_;
    Effects effects_;
    Overlay::NodePort subject_;
    std::set<EndPortId> rerouted_, unrouted_;
    std::set<Guid> losing_groups_;
};

}  // namespace

Effects effects_of(const Overlay& overlay, const Snapshot* snapshot) { return Interpreter(overlay, snapshot).read(); }

std::string name_of(Overlay::NodePort node_port, const Snapshot* snapshot) {
    const auto [guid, number] = node_port;
    const PortRef port = find_port(node_port, snapshot);
    if (!port) return number == management_port ? to_string(guid) : fmt::format("{} port {}", guid, number);
    const Topology& topology = *snapshot->topology;
    if (number == management_port) return topology.name(port.node);
    return topology[port].end_port ? topology.name(topology[port].end_port) : topology.name(port);
}

}  // namespace weft
