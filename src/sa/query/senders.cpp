#include "sa/query/senders.hpp"

namespace weft::sa {

AnyPort sender_of(const SaState& state, const Address& from) {
    const Topology& topology = state.topology();
    if (from.global)
        if (const AnyPort named = state.port_named(from.global->gid.guid);
            named && answers_to(topology, named, from.lid))
            return named;
    const AnyPort holder = any_port_at(*state.snapshot, from.lid);
    if (!from.global || !holder) return holder;
    // A router passes on the GIDs of other subnets.
    return !holder.is_virtual() && topology.node_of(holder.physical).type == NodeType::router ? holder : AnyPort();
}

void warn_of_unknown_sender(SaState& state, const Address& from) {
    const AnyPort holder = any_port_at(*state.snapshot, from.lid);
    if (!holder || !from.global) return;
    const Topology& topology = state.topology();
    if (const AnyPort named = state.port_named(from.global->gid.guid))
        state.warn(holder, {"W1450",
                            fmt::format("A query from the LID of {} bears the GID of {}, and gets no answer.",
                                        name_of(topology, holder), name_of(topology, named)),
                            "Unless a virtual machine has just moved, look on the first host for one that was given "
                            "another's GUID, or that forges packets."});
    else if (!state.config().virtual_ports.are_managed())
        state.warn(holder, {"W1451",
                            fmt::format("A query from the LID of {} bears the unknown GID {}, and gets no answer.",
                                        name_of(topology, holder), from.global->gid),
                            "It may be a virtual port that another manager activated. Set virt_enabled to 2 to manage "
                            "those, or to 1 to disable them."});
}

Source source_of(const Address& from, const VirtualPorts* virtual_ports, unsigned lmc) {
    const Lid base{from.lid.value() >> lmc << lmc};
    if (virtual_ports == nullptr) return {base, Guid{}};
    const VirtualPort* holder = virtual_ports->with_own_lid(from.lid);
    const Lid lid = holder != nullptr ? from.lid : base;
    if (!from.global) return {lid, holder != nullptr ? holder->guid() : Guid{}};
    const VirtualPort* named = virtual_ports->find(from.global->gid.guid);
    constexpr Guid any_other{UINT64_MAX};
    return {lid, named != nullptr && named->lid == lid ? named->guid() : any_other};
}

}  // namespace weft::sa
