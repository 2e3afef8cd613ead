#include "sm/orders/tenant_checks.hpp"

#include "base/text.hpp"
#include "routing/multicast/mft.hpp"
#include "store/virtual_ports.hpp"

namespace weft::sm {
namespace {

// The end port's own table, or that of the switch port in front of one.
std::string name_of_table(const Topology& topology, PortRef port) {
    const EndPortId id = topology[topology[port].end_port ? port : topology[port].peer].end_port;
    return fmt::format("{}{} with GUID {}", topology[port].end_port ? "" : "the switch port in front of ",
                       topology.name(id), topology[id].guid);
}

std::string name_of_table(const Topology& topology, const VirtualPort& port) {
    return fmt::format("virtual port {} of {} with GUID {}", port.index, topology.name(port.owner), port.guid());
}

bool has_partition(std::span<const Pkey> table, Pkey partition) {
    return std::ranges::count(table, partition, &Pkey::limited) > 0;
}

// The switch port in front of a virtual port, if that enforces partitions and has neither this one nor room for it.
PortRef blocking_switch_port(const FabricState& fabric, const VirtualPort& port, Pkey partition) {
    const PortRef peer = fabric.topology[fabric.topology[port.owner].at].peer;
    if (!peer || fabric.topology[peer].end_port || has_partition(fabric[peer].pkeys, partition)) return {};
    const std::size_t used = std::ranges::count_if(fabric[peer].pkeys, &Pkey::is_valid);
    return used > 0 && used >= pkey_capacity(fabric, peer) ? peer : PortRef{};
}

std::optional<Diagnostic> find_full_table(Master& master, const Tenants& after, const TenantEffect& effect) {
    const FabricState& fabric = master.subnet().fabric;
    PkeyStep& step = master.steps().pkeys();
    const auto is_full = [](const std::string& name, std::size_t capacity) {
        return Diagnostic{
            "E8407", fmt::format("the P_Key table of {} is full: it has room for {}.", name, counted(capacity, "key")),
            "Nothing has changed. Take that port out of another partition first."};
    };
    for (const MemberChange& member : effect.members) {
        if (member.before) continue;
        PortRef full;
        if (const EndPortId id = fabric.topology.find_end_port(member.port)) {
            full = step.lacks_room_under(after, fabric.topology[id].at);
        } else if (const VirtualPort* port = fabric.virtual_ports.find(member.port)) {
            const Entitlement wanted = step.policy().entitlement_of(PortIdentity::of_virtual(member.port), after);
            if (wanted.keys.size() > port->node.partition_capacity)
                return is_full(name_of_table(fabric.topology, *port), port->node.partition_capacity);
            full = blocking_switch_port(fabric, *port, effect.pkey);
        }
        if (full) return is_full(name_of_table(fabric.topology, full), pkey_capacity(fabric, full));
    }
    return std::nullopt;
}

// Hosts make groups of their own, which only the SA knows, so this counts the least that is needed.
std::optional<Diagnostic> check_mlids(Master& master, const Tenants& after) {
    constexpr std::size_t groups_of_an_ip_link = 4;  // broadcast, all hosts, IPv6's all nodes, and solicited nodes
    const auto config = master.steps().pkeys().policy().config_in_force();
    std::size_t standing = std::ranges::count_if(after.all(), &Tenant::has_broadcast_group);
    for (const Partition& partition : partitions_of(*config).partitions()) standing += partition.groups.size();

    const Topology& topology = master.subnet().fabric.topology;
    std::size_t capacity = Mft::offset_of(permissive_lid);
    for (const SwitchId id : topology.switches())
        if (topology[id].present && topology[id].mft_capacity > 0)
            capacity = std::min<std::size_t>(capacity, topology[id].mft_capacity);
    if (standing > capacity)
        return Diagnostic{"E8408",
                          fmt::format("there is no MLID for this tenant's broadcast group: the switches hold {}.",
                                      fmt::group_digits(capacity)),
                          "Nothing has changed. Turn IPoIB off for the tenants that do not need it."};
    if (standing * groups_of_an_ip_link <= capacity) return std::nullopt;
    return Diagnostic{"W8423",
                      fmt::format("Partitions now take {} of the {} that the switches hold, and hosts make three or "
                                  "more groups in each that carries IP.",
                                  fmt::group_digits(standing), counted(capacity, "MLID")),
                      "Turn IPoIB off for the tenants that do not need it."};
}

void warn_of_new_members(Master& master, const Tenants& after, const TenantEffect& effect, Diagnostics& warnings) {
    const FabricState& fabric = master.subnet().fabric;
    const Topology& topology = fabric.topology;
    std::vector<Guid> absent, open, contested;
    for (const MemberChange& member : effect.members) {
        if (!member.after) continue;
        const EndPortId id = topology.find_end_port(member.port);
        const bool is_virtual = fabric.virtual_ports.find(member.port) != nullptr;
        const auto identity = id ? PortIdentity::of(topology, id, fabric.own_end_port())
                                 : PortIdentity{.guid = member.port, .is_virtual = is_virtual};
        const Entitlement keys = master.steps().pkeys().policy().entitlement_of(identity, after);
        const auto asks_too = [&](const Tenants::Grant& one) {
            return one.role.at_index_zero && one.pkey != effect.pkey;
        };
        if (member.after->at_index_zero &&
            (keys.first.limited() != effect.pkey || std::ranges::any_of(after.grants_of(member.port), asks_too)))
            contested.push_back(member.port);
        if (member.before) continue;
        if (!is_virtual && (!id || !topology[id].present)) absent.push_back(member.port);
        if (!identity.is_manager && std::ranges::count(keys.keys, default_pkey) > 0) open.push_back(member.port);
    }
    if (!absent.empty())
        warnings.push_back({"W8420",
                            fmt::format("{} not on the fabric: {}.", counted(absent.size(), "member is", "members are"),
                                        list_ports(absent, topology)),
                            master.subnet().wanted.config->virtual_ports.are_managed()
                                ? "A port gets its key when it arrives, and a virtual one before it is Active. If "
                                  "those ports are up, give the GUIDs that ibstat or `weft vports` shows."
                                : "A port gets its key when it arrives. If those hosts are up, give the port GUIDs "
                                  "that ibstat shows. A virtual port gets none unless virt_enabled is 2."});
    if (!open.empty())
        warnings.push_back({"W8421",
                            fmt::format("The default partition still lets {} talk to every host: {}.",
                                        counted(open.size(), "member"), list_ports(open, topology)),
                            "To keep tenants apart, write `Default=0x7fff, ipoib : ALL=limited, SELF=full;` in the "
                            "partitions file, and reload."});
    if (!contested.empty())
        warnings.push_back(
            {"W8422", fmt::format("Another partition also asks for index 0 of {}.", list_ports(contested, topology)),
             "The partitions file gets it first, and then the tenant with the lowest key."});
}

}  // namespace

std::set<Guid> unread_ports(const Subnet& subnet) {
    const std::vector<Guid> unseen = unseen_hosts(subnet);
    std::set<Guid> ports(unseen.begin(), unseen.end());
    const auto add_virtual_ports_of = [&](Guid host) {
        for (const Guid port : store::read_virtual_ports(subnet.storage.journal(), host)) ports.insert(port);
    };
    for (const Guid host : unseen) add_virtual_ports_of(host);
    for (const EndPortId id : subnet.fabric.unsurveyed) add_virtual_ports_of(subnet.fabric.topology[id].guid);
    return ports;
}

Result<Diagnostics> check_tenant_fits(Master& master, const Tenants& before, const Tenants& after,
                                      const TenantEffect& effect) {
    if (const auto full = find_full_table(master, after, effect)) return *full;
    const Tenant* old = before.find(effect.pkey);
    const bool needs_an_mlid = effect.has_broadcast_group && (old == nullptr || !old->has_broadcast_group());
    const auto shortage = needs_an_mlid ? check_mlids(master, after) : std::nullopt;
    if (shortage && !shortage->code.is_warning()) return *shortage;
    Diagnostics warnings;
    if (shortage) warnings.push_back(*shortage);
    warn_of_new_members(master, after, effect, warnings);
    return warnings;
}

Diagnostics ports_behind_tenant(Master& master, Pkey key, std::set<Guid> ports, bool also_former_members) {
    const FabricState& fabric = master.subnet().fabric;
    const Topology& topology = fabric.topology;
    PkeyStep& step = master.steps().pkeys();
    if (also_former_members) {
        for (const PortRef port : step.revoked_holders_of(key)) ports.insert(topology[topology[port].end_port].guid);
        for (const EndPortId owner : fabric.virtual_ports.owners())
            for (const VirtualPort& port : fabric.virtual_ports.of(owner))
                if (has_partition(port.pkeys, key) && !has_partition(port.granted_pkeys, key))
                    ports.insert(port.guid());
    }

    Diagnostics found;
    const auto is_silent = [&](const std::string& name) {
        found.push_back({"E8410", fmt::format("{} has not acknowledged its P_Keys.", name),
                         "It gets them as soon as it answers again. Until then, disable or unplug it if its old keys "
                         "are not safe."});
    };
    const auto has_no_room = [&](const std::string& name) {
        found.push_back(
            {"E8411", fmt::format("{} has no room for {}.", name, key), "Take that port out of another partition."});
    };
    const auto check = [&](PortRef port) {
        const auto crowded = step.left_out().find(port);
        if (!step.lacked_by(port).empty())
            is_silent(name_of_table(topology, port));
        else if (crowded != step.left_out().end() && has_partition(crowded->second, key))
            has_no_room(name_of_table(topology, port));
    };
    const auto check_virtual = [&](const VirtualPort& port) {
        const VirtualPkeys& tables = master.steps().virtual_ports().pkeys();
        const PortRef peer = topology[topology[port.owner].at].peer;
        if (!tables.is_right(port))
            is_silent(name_of_table(topology, port));
        else if (has_partition(tables.layout_for(port).left_out, key))
            has_no_room(name_of_table(topology, port));
        else if (peer && !topology[peer].end_port && !step.lacked_by(peer).empty())
            is_silent(name_of_table(topology, peer));
        else if (has_partition(port.pkeys, key) && blocking_switch_port(fabric, port, key))
            has_no_room(name_of_table(topology, peer));
    };
    for (const auto& [place, claim] : master.steps().virtual_ports().roster().refused_claims())
        if (claim.has_keys && (ports.contains(claim.guid) || ports.contains(claim.former_guid) ||
                               (also_former_members && has_partition(claim.former_pkeys, key))))
            is_silent(fmt::format("virtual port {} of {}", place.second, topology.name(place.first)));
    std::set<Guid> absent;
    for (const Guid guid : ports) {
        if (const VirtualPort* port = fabric.virtual_ports.find(guid)) {
            check_virtual(*port);
            continue;
        }
        const EndPortId id = topology.find_end_port(guid);
        if (!id || !topology[id].present) {
            absent.insert(guid);
            continue;
        }
        check(topology[id].at);
        if (const PortRef peer = topology[topology[id].at].peer; peer && !topology[peer].end_port) check(peer);
    }
    if (absent.empty()) return found;
    for (const Guid guid : unread_ports(master.subnet()))
        if (absent.contains(guid)) is_silent(fmt::format("the port with GUID {}", guid));
    return found;
}

std::optional<Diagnostic> crowded_members(Master& master) {
    const Topology& topology = master.subnet().fabric.topology;
    std::set<Guid> ports;
    for (const auto& [port, keys] : master.steps().pkeys().left_out()) {
        const PortRef host = topology[port].end_port ? port : topology[port].peer;
        const EndPortId id = host ? topology[host].end_port : EndPortId{};
        if (id && topology[id].present) ports.insert(topology[id].guid);
    }
    if (ports.empty()) return std::nullopt;
    return Diagnostic{
        "W8432",
        fmt::format("{} in more partitions than the P_Key tables hold: {}.",
                    counted(ports.size(), "port is", "ports are"),
                    list_ports(std::vector(ports.begin(), ports.end()), topology)),
        "`weft events --severity warning` names the keys left out. Take those ports out of some tenants."};
}

}  // namespace weft::sm
