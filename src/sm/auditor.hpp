// Passes trust what devices have acknowledged, so a stray Set or a device that forgets would never be noticed. The
// audit reads every table back, and has the next pass mend what differs. It runs beside the passes and behind all their
// requests, so it delays no repair.
#pragma once

#include "sm/alias_programmer.hpp"
#include "sm/context.hpp"
#include "sm/multicast_programmer.hpp"

namespace weft {

class Auditor {
public:
    struct Report {
        Diagnostics differences;
        std::vector<NodeId> nodes;  // where they were found
        std::vector<NodeId> unread;
    };

    Auditor(Context& context, MulticastProgrammer& multicast, AliasProgrammer& aliases)
        : context_(context), fabric_(context.fabric), multicast_(multicast), aliases_(aliases) {}

    // Goes round the fabric for ever, a few nodes with each sweep.
    Task<> patrol();
    Task<Report> audit(std::vector<NodeId> nodes);

private:
    friend FramePool& frames_of(Auditor& self) { return self.context_.frames; }

    // One node's audit.
    struct Visit {
        NodeId node;
        std::vector<std::string> differing;  // tables, by name
        std::size_t requests = 0;
        bool is_cut_short = false;
    };

    template <class Attribute, class Check>
    Task<std::optional<Attribute>> read_if_wrong(Visit& visit, PortRef port, std::uint32_t modifier, Check is_right);

    Task<std::size_t> audit_node(NodeId node, Report& report);
    Task<> audit_switch_info(Visit& visit, SwitchId id);
    Task<> audit_lft(Visit& visit, SwitchId id);
    Task<> audit_mft(Visit& visit, SwitchId id);
    Task<> audit_port_info(Visit& visit, PortRef port);
    Task<> audit_pkeys(Visit& visit, PortRef port);
    Task<> audit_sl2vl(Visit& visit, PortRef port);
    Task<> audit_vl_arbitration(Visit& visit, PortRef port);
    Task<> audit_aliases(Visit& visit, PortRef port);
    void note(Visit& visit, std::string_view table, PortRef port);
    [[nodiscard]] bool is_at_rest(NodeId node) const { return !context_.in_pass && !fabric_.dirty.contains(node); }

    Context& context_;
    FabricState& fabric_;
    MulticastProgrammer& multicast_;
    AliasProgrammer& aliases_;
};

}  // namespace weft
