#include "sm/addresses/addresses.hpp"

#include <map>

#include "base/text.hpp"
#include "sm/state/loose_ends.hpp"

namespace weft::sm {

Addresses::Addresses(Subnet& subnet, TopologyEditor& editor, bool reassign)
    : SubnetAccess(subnet),
      editor_(editor),
      assigner_({.lmc = subnet.wanted.config->lmc,
                 .lmc_on_enhanced_port0 = subnet.wanted.config->lmc_on_enhanced_port0,
                 .keep_held = !reassign,
                 .prefer_remembered = subnet.wanted.config->prefer_stored_lids},
                reassign ? std::span<const LidEntry>{} : subnet.storage.lids()) {}

bool Addresses::assign() {
    Topology& topology = editor_.topology();
    if (fabric_.arrived.empty() && fabric_.departed.empty()) return true;
    if (std::ranges::any_of(fabric_.arrived.ids(), [&](EndPortId id) { return topology.node_of(id).is_switch(); }))
        set_aside_small_switches();
    if (!wanted_.routes && !lmc_fits()) return false;

    for (const EndPortId id : fabric_.departed.take()) assigner_.note_departure(topology[id].guid);
    std::vector<LidClaim> claims = take_claims();
    const Topology before = topology;
    release_stand_ins(claims);
    UnseenLids unseen = unseen_lids(claims);
    unserved_ = assign_beside_virtual_ports(std::move(claims), std::move(unseen));
    const bool own_lid_moved = before[fabric_.own_end_port()].lid != topology[fabric_.own_end_port()].lid;
    for (const EndPortId id : topology.end_ports()) {
        if (before[id].lid == topology[id].lid && !own_lid_moved) continue;
        fabric_.dirty.insert(topology[id].at.node);
        fabric_.needs_plan = true;
    }
    if (!unserved_.empty()) report_shortage();
    return true;
}

// A virtual port gives way to a port that holds or had its LID. One that has left gives way to any that needs it.
std::vector<EndPortId> Addresses::assign_beside_virtual_ports(std::vector<LidClaim> claims, UnseenLids unseen) {
    Topology& topology = editor_.topology();
    const std::map<Lid, Lid>& virtual_lids = fabric_.virtual_routes.models();
    const auto needs_a_lid = [&](const LidClaim& claim) { return topology[claim.port].lid == Lid{}; };
    if (!virtual_lids.empty() && std::ranges::any_of(claims, needs_a_lid)) {
        UnseenLids with_all = unseen;
        for (const auto& [lid, model] : virtual_lids) {
            with_all.passing.insert(lid);
            if (fabric_.virtual_ports.with_own_lid(lid) != nullptr) unseen.passing.insert(lid);
        }
        const std::vector<EndPortId> unserved =
            assigner_.assign(topology, std::exchange(claims, {}), std::move(with_all));
        if (unserved.empty()) return {};
        for (const EndPortId id : unserved) claims.push_back({.port = id, .is_own = id == fabric_.own_end_port()});
    }
    return assigner_.assign(topology, std::move(claims), std::move(unseen));
}

bool Addresses::keep_lids_of(const std::vector<PortRef>& ports) {
    const Topology& topology = fabric_.topology;
    const std::vector<EndPortId> arrived = fabric_.arrived.take();
    for (const PortRef port : ports) fabric_.arrived.insert(topology[port].end_port);
    const bool are_assigned = assign();
    for (const EndPortId id : arrived) fabric_.arrived.insert(id);
    return are_assigned && std::ranges::all_of(ports, [&](PortRef port) {
               const EndPort& given = topology[topology[port].end_port];
               return given.present && given.lid == fabric_[port].info.lid && given.lmc == fabric_[port].info.lmc;
           });
}

std::vector<LidClaim> Addresses::take_claims() {
    const Topology& topology = fabric_.topology;
    for (const EndPortId id : unserved_) fabric_.arrived.insert(id);
    fabric_.arrived.insert(fabric_.own_end_port());
    std::vector<LidClaim> claims;
    for (const EndPortId id : fabric_.arrived.take()) {
        if (!topology[id].present) continue;
        const wire::PortInfo& info = fabric_[topology[id].at].info;
        // A base port 0 has no PortState of its own.
        const SwitchId of_switch = topology.node_of(id).switch_id;
        const bool active = info.state == wire::PortState::active || (of_switch && fabric_.is_live(of_switch));
        claims.push_back({id, info.lid, active, id == fabric_.own_end_port()});
    }
    return claims;
}

void Addresses::add_stand_ins() {
    Topology& topology = editor_.topology();
    const Config& config = *wanted_.config;
    for (const LooseEnd& end : ends_of_absent_hosts(fabric_, config.lmc, !config.reassign_lids)) {
        if (end.unowned.back().value() >= LidAssigner::limit(topology)) continue;
        const wire::NodeInfo info{.node_type = static_cast<std::uint8_t>(NodeType::adapter), .port_count = 1};
        const PortRef port{editor_.add_node(info, "unknown host"), PortNum{1}};
        const EndPortId id = topology.add_end_port(port, Guid{});
        topology.connect(topology.port_of(end.at), port);
        // Its GUIDs are not known, so it is retired at once, and no look-up by GUID finds it.
        topology.retire(port.node);
        topology.set_lid(id, end.unowned.front(), config.lmc);
        fabric_.needs_plan = true;
    }
}

// A stand-in gives up its LIDs when a port comes to its place, or turns up elsewhere with them.
void Addresses::release_stand_ins(std::vector<LidClaim>& claims) {
    Topology& topology = editor_.topology();
    std::map<SwitchPort, LidClaim*> by_place;
    for (LidClaim& claim : claims)
        if (topology[claim.port].lid == Lid{}) by_place[topology[claim.port].attachment] = &claim;
    if (by_place.empty()) return;

    for (const EndPortId id : topology.end_ports()) {
        const Lid lid = topology[id].lid;
        if (!is_stand_in(topology, id) || lid == Lid{} || topology[id].attachment) continue;
        for (const SwitchId at : topology.switches())
            if (const auto successor = by_place.find({at, fabric_.lfts[at][lid]}); successor != by_place.end())
                successor->second->routed_here = lid;
        topology.set_lid(id, Lid{});
    }
    for (const auto& [place, claim] : by_place)
        for (const Lid lid : {claim->held, assigner_.remembered_for(topology[claim->port].guid)}) {
            const EndPortId owner = topology.owner_of(lid);
            if (is_stand_in(topology, owner) && !is_silent_end(fabric_, topology[owner].attachment))
                topology.set_lid(owner, Lid{});
        }
}

UnseenLids Addresses::unseen_lids(const std::vector<LidClaim>& claims) const {
    const Topology& topology = fabric_.topology;
    const auto needs_a_lid = [&](const LidClaim& claim) { return topology[claim.port].lid == Lid{}; };
    const std::vector<LooseEnd> ends =
        std::ranges::any_of(claims, needs_a_lid) ? silent_ends(fabric_) : std::vector<LooseEnd>{};
    if (ends.empty()) return {};

    // At a start, no LID has an owner yet.
    std::map<Lid, EndPortId> users;
    for (const LidClaim& claim : claims)
        for (unsigned offset = 0; claim.active && offset < 1U << fabric_[topology[claim.port].at].info.lmc; ++offset)
            users[claim.held + offset] = claim.port;
    const auto is_of_a_host = [&](Lid lid) { return users.contains(lid) && topology.is_host(users.at(lid)); };

    UnseenLids unseen;
    for (const LooseEnd& end : ends) {
        const bool passes_on = end.passes_on || std::ranges::any_of(end.unowned, is_of_a_host);
        for (const Lid lid : end.unowned)
            if (!users.contains(lid)) (passes_on ? unseen.passing : unseen.ending).insert(lid);
    }
    return unseen;
}

void Addresses::save() {
    if (auto entries = assigner_.take_changed_entries()) subnet_.storage.save_lids(std::move(*entries));
}

// One switch with a tiny table must not take the LIDs from a fabric whose other switches have room.
void Addresses::set_aside_small_switches() {
    const Topology& topology = fabric_.topology;
    const std::uint32_t needed = assigner_.needed(topology, wanted_.routes != nullptr);
    std::uint32_t largest = 0;
    for (const SwitchId id : topology.switches())
        if (topology[id].present) largest = std::max(largest, topology[id].lft_capacity);
    if (largest < needed) return;

    for (const SwitchId id : topology.switches()) {
        const NodeId node = topology[id].node;
        const bool is_ours = node == fabric_.own.node || node == topology[fabric_.own].peer.node;
        if (!topology[id].present || topology[id].lft_capacity >= needed || is_ours) continue;
        reporter_.warn(
            {node},
            {"W1140",
             fmt::format("Switch {} has room for {}, but the fabric needs {}. It is set aside.", topology.name(id),
                         counted(topology[id].lft_capacity - 1, "LID"), needed - 1),
             "Check its firmware, or replace it. A lower lmc needs fewer LIDs, but takes those that jobs use."});
        editor_.set_aside_switch(node);
    }
}

bool Addresses::lmc_fits() {
    const std::uint32_t limit = LidAssigner::limit(fabric_.topology);
    const std::uint32_t needed = assigner_.needed(fabric_.topology, true);
    if (wanted_.config->lmc == 0 || needed <= limit) return true;
    reporter_.warn({}, {"E1141",
                        fmt::format("LMC {} does not fit: it needs {}, and the smallest switch forwards {}. Nothing is "
                                    "written.",
                                    wanted_.config->lmc, counted(needed - 1, "LID"), limit - 1),
                        "Lower -l (lmc): each step down halves the need."});
    return false;
}

void Addresses::report_shortage() {
    const Topology& topology = fabric_.topology;
    reporter_.warn({}, {"E1142",
                        fmt::format("No LID is left for {}{}: the switches forward {}, and all are in use. The rest of "
                                    "the fabric works.",
                                    topology.name(unserved_.front()),
                                    unserved_.size() > 1 ? " and " + counted(unserved_.size() - 1, "other port") : "",
                                    counted(LidAssigner::limit(topology) - 1, "LID")),
                        "Such a port comes up as soon as another leaves. Split the subnet, or lower lmc between jobs: "
                        "ports lose the LIDs that they no longer get."});
}

}  // namespace weft::sm
