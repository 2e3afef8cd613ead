#include "sm/addresses.hpp"

#include "base/text.hpp"

namespace weft {

Addresses::Addresses(Context& context, bool reassign)
    : context_(context),
      fabric_(context.fabric),
      assigner_({.lmc = context.config->lmc,
                 .lmc_on_enhanced_port0 = context.config->lmc_on_enhanced_port0,
                 .keep_held = !reassign,
                 .prefer_remembered = context.config->prefer_stored_lids},
                reassign ? std::span<const LidEntry>{} : context.storage.lids()) {}

bool Addresses::assign() {
    Topology& topology = fabric_.topology;
    if (fabric_.arrived.empty() && fabric_.departed.empty()) return true;
    if (std::ranges::any_of(fabric_.arrived.ids(), [&](EndPortId id) { return topology.node_of(id).is_switch(); }))
        set_aside_small_switches();
    if (!context_.routes && !lmc_fits()) return false;

    for (const EndPortId id : fabric_.departed.take()) assigner_.note_departure(topology[id].guid);
    for (const EndPortId id : unserved_) fabric_.arrived.insert(id);
    fabric_.arrived.insert(fabric_.own_end_port());
    std::vector<LidClaim> claims;
    for (const EndPortId id : fabric_.arrived.take()) {
        const wire::PortInfo& info = fabric_[topology[id].at].info;
        if (topology[id].present)
            claims.push_back({id, info.lid, info.state == wire::PortState::active, id == fabric_.own_end_port()});
    }

    const Topology before = topology;
    unserved_ = assigner_.assign(topology, std::move(claims));
    const bool own_lid_moved = before[fabric_.own_end_port()].lid != topology[fabric_.own_end_port()].lid;
    for (const EndPortId id : topology.end_ports()) {
        if (before[id].lid == topology[id].lid && !own_lid_moved) continue;
        fabric_.dirty.insert(topology[id].at.node);
        fabric_.needs_plan = true;
    }
    if (!unserved_.empty()) report_shortage();
    return true;
}

void Addresses::save() {
    if (auto entries = assigner_.take_changed_entries()) context_.storage.save_lids(std::move(*entries));
}

// One switch with a tiny table must not take the LIDs from a fabric whose other switches have room.
void Addresses::set_aside_small_switches() {
    const Topology& topology = fabric_.topology;
    const std::uint32_t needed = assigner_.needed(topology, context_.routes != nullptr);
    std::uint32_t largest = 0;
    for (const SwitchId id : topology.switches())
        if (topology[id].present) largest = std::max(largest, topology[id].linear_capacity);
    if (largest < needed) return;

    for (const SwitchId id : topology.switches()) {
        const NodeId node = topology[id].node;
        const bool is_ours = node == fabric_.own.node || node == topology[fabric_.own].peer.node;
        if (!topology[id].present || topology[id].linear_capacity >= needed || is_ours) continue;
        context_.warn({node},
                      {"W1140",
                       fmt::format("Switch {} has room for {}, but the fabric needs {}. It is set aside.",
                                   topology.name(id), counted(topology[id].linear_capacity - 1, "LID"), needed - 1),
                       "Check its firmware, replace it, or lower the LMC."});
        context_.set_aside_switch(node);
    }
}

bool Addresses::lmc_fits() {
    const std::uint32_t limit = LidAssigner::limit(fabric_.topology);
    const std::uint32_t needed = assigner_.needed(fabric_.topology, true);
    if (context_.config->lmc == 0 || needed <= limit) return true;
    context_.warn({}, {"E1141",
                       fmt::format("LMC {} does not fit: it needs {}, and the smallest switch forwards {}. Nothing is "
                                   "written.",
                                   context_.config->lmc, counted(needed - 1, "LID"), limit - 1),
                       "Lower -l (lmc): each step down halves the need."});
    return false;
}

void Addresses::report_shortage() {
    const Topology& topology = fabric_.topology;
    context_.warn({}, {"E1142",
                       fmt::format("No LID is left for {}{}: the switches forward {}, and all are in use. The rest of "
                                   "the fabric works.",
                                   topology.name(unserved_.front()),
                                   unserved_.size() > 1 ? " and " + counted(unserved_.size() - 1, "other port") : "",
                                   counted(LidAssigner::limit(topology) - 1, "LID")),
                       "Such a port comes up as soon as another leaves. Lower the LMC, or split the subnet."});
}

}  // namespace weft
