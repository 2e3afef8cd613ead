// One node's audit, as the steps see it: a way to read an attribute back while passes go on, and to say what differs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/task.hpp"
#include "sm/state/subnet.hpp"

namespace weft::sm {

class NodeAudit : public SubnetAccess {
public:
    NodeAudit(Subnet& subnet, NodeId audited) : SubnetAccess(subnet), node(audited) {}

    // Returns the attribute if `is_right` rejects it. A pass may have been writing while the Get was out, so a
    // difference counts only if it is read again with no pass running. The caller may then change FabricState.
    template <class Attribute, class Check>
    Task<std::optional<Attribute>> read_if_wrong(PortRef port, std::uint32_t modifier, Check is_right) {
        const Progress& progress = subnet_.progress;
        while (!is_cut_short && devices_.is_usable(port)) {
            const std::uint64_t passes = progress.passes_begun;
            const bool was_at_rest = is_at_rest();
            const Target target = fabric_.target_of(port);
            ++requests;
            const auto reply = co_await devices_.get<Attribute>(target, modifier, Effort::background);
            if (reply.failure.kind == Failure::Kind::refusal || !fabric_.is_present(port)) break;
            if (!reply) {
                is_cut_short = true;
                agenda_.look_at(target);
                break;
            }
            if (is_right(*reply)) break;
            if (was_at_rest && passes == progress.passes_begun && !progress.in_pass) co_return *reply;
            do co_await sleep_for(loop_, progress.in_pass ? 2ms : 20ms);
            while (!is_at_rest());
        }
        co_return std::nullopt;
    }

    // The table differs. This starts the pass that mends it.
    void note(std::string_view table, PortRef port) {
        differing.push_back(port.port == management_port ? std::string(table)
                                                         : fmt::format("{} of port {}", table, port.port));
        fabric_.dirty.insert(node);
        reporter_.note_change(fmt::format("the {} of {} was mended", table, fabric_.topology.name(node)));
        agenda_.alarm.ring();
    }

    NodeId node;
    std::vector<std::string> differing;  // tables, by name
    std::size_t requests = 0;
    bool is_cut_short = false;         // the node has stopped answering
    bool switch_info_differs = false;  // MulticastFDBTop may have moved, so the MFT must be read again

private:
    [[nodiscard]] bool is_at_rest() const { return !subnet_.progress.in_pass && !fabric_.dirty.contains(node); }
};

}  // namespace weft::sm
