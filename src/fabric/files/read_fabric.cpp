// The second stage of read_fabric(): checks that the listed nodes and cables agree with each other, and builds the
// Topology.
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "fabric/fabric_file.hpp"
#include "fabric/files/listing.hpp"

namespace weft {
namespace {

class Assembler {
public:
    explicit Assembler(FileErrors& errors) : errors_(errors) {}

    void add_node(const ListedNode& listed) {
        if (listed.port_count < 1 || listed.port_count >= no_port.value())
            return errors_.add("E4004", listed.line, fmt::format("a node cannot have {} ports.", listed.port_count),
                               "Give a number from 1 to 254.");
        if (!listed.node.guid)
            return errors_.add("E4016", listed.line, "a node cannot have the GUID 0.",
                               "Give it the GUID that ibstat shows.");
        const Guid management = listed.management_guid ? listed.management_guid : listed.node.guid;
        if (const auto same = by_key_.find(listed.key); same != by_key_.end())
            return duplicate(listed.line, fmt::format("node \"{}\"", abridged(listed.key)), node_lines_[same->second]);
        if (const NodeId same = topology().find_node(listed.node.guid))
            return duplicate(listed.line, fmt::format("node GUID {}", listed.node.guid), node_lines_[same]);
        if (listed.node.is_switch() && !claim_port_guid(management, listed.line)) return;

        const NodeId id = topology().add_node(listed.node, listed.port_count, management);
        by_key_[listed.key] = id;
        node_lines_.add(listed.line.number);
        if (const SwitchId added = topology()[id].switch_id) {
            topology().edit(added).enhanced_port0 = listed.enhanced_port0;
            fabric.stated_lids.add(listed.management_lid);
        }
        for (const ListedPort& port : listed.ports) add_port(id, port);
    }

    void connect_all() {
        for (const PortRef near : cabled_) {
            const ListedPort& listed = *ports_.at(near);
            const PortRef far = far_end(listed);
            if (!far || !agrees(near, listed, far) || far < near) continue;
            const LinkTraits link{slower(listed.rate, ports_.at(far)->rate)};
            topology().connect(near, far, link);
            // The file does not give the rate of a switch's port 0. That of its fastest cable is the best guess.
            for (const NodeId node : {near.node, far.node}) {
                LinkRate& own = topology().edit(node).ports[management_port].link.rate;
                if (topology()[node].is_switch() && own.megabits() < link.rate.megabits()) own = link.rate;
            }
        }
    }

    void take_valid_lids() {
        for (const EndPortId id : topology().end_ports()) {
            const auto [lid, lmc] = fabric.stated_lids[id];
            bool valid = lid.is_unicast() && lid.value() % (1U << lmc) == 0;
            for (const Lid each : EndPort{.lid = lid, .lmc = lmc}.lids()) valid = valid && !topology().owner_of(each);
            if (valid) topology().set_lid(id, lid, lmc);
        }
    }

    FabricFile fabric;

private:
    Topology& topology() { return fabric.topology; }

    static LinkRate slower(std::optional<LinkRate> a, std::optional<LinkRate> b) {
        if (a && b) return {std::min(a->width, b->width), std::min(a->speed, b->speed)};
        return a.value_or(b.value_or(LinkRate{}));
    }

    void duplicate(const Line& line, std::string_view what, std::size_t first_line) {
        errors_.add("E4005", line, fmt::format("{} is already on line {}.", what, first_line),
                    "Remove one of the two. If the file holds two dumps, keep one.");
    }

    bool claim_port_guid(Guid guid, const Line& line) {
        const auto [first, is_new] = port_guid_lines_.try_emplace(guid, line.number);
        if (!is_new) duplicate(line, fmt::format("port GUID {}", guid), first->second);
        return is_new;
    }

    bool has_port(NodeId id, std::uint64_t port, const Line& line) {
        const std::size_t count = topology()[id].external_ports().size();
        if (port >= 1 && port <= count) return true;
        errors_.add("E4006", line, fmt::format("{} has no port {}.", topology().name(id), port),
                    fmt::format("Line {} gives it {}.", node_lines_[id], counted(count, "port")));
        return false;
    }

    void add_port(NodeId id, const ListedPort& listed) {
        if (!has_port(id, listed.number, listed.line)) return;
        const PortRef at{id, PortNum{listed.number}};
        if (const auto [first, is_new] = ports_.try_emplace(at, &listed); !is_new)
            return duplicate(listed.line, topology().name(at), first->second->line.number);
        cabled_.push_back(at);
        if (topology()[id].is_switch()) return;
        const Guid guid = listed.guid ? listed.guid : Guid{topology()[id].guid.value() + listed.number};
        if (!claim_port_guid(guid, listed.line)) return;
        topology().add_end_port(at, guid);
        fabric.stated_lids.add(listed.lid);
    }

    PortRef far_end(const ListedPort& listed) {
        const auto found = by_key_.find(listed.peer);
        if (found == by_key_.end()) {
            errors_.add(
                "E4007", listed.line,
                fmt::format("the cable leads to \"{}\", which the file does not describe.", abridged(listed.peer)),
                "Correct the name, add the node, or remove this line. The file may have been cut short.");
            return {};
        }
        if (!has_port(found->second, listed.peer_port, listed.line)) return {};
        return {found->second, PortNum{listed.peer_port}};
    }

    bool agrees(PortRef near, const ListedPort& listed, PortRef far) {
        std::string trouble;
        if (const auto back = ports_.find(far); back == ports_.end()) {
            trouble = "that port lists no cable";
        } else if (far == near) {
            trouble = "that is the same port";
        } else {
            const ListedPort& other = *back->second;
            const auto peer = by_key_.find(other.peer);
            if (peer != by_key_.end() && peer->second == near.node && other.peer_port == near.port.value()) return true;
            trouble = fmt::format("line {} leads from there to \"{}\" port {}", other.line.number, abridged(other.peer),
                                  other.peer_port);
        }
        errors_.add("E4008", listed.line,
                    fmt::format("one-sided cable: {} leads to {}, but {}.", topology().name(near), topology().name(far),
                                trouble),
                    "List the cable at both ends or at neither. If the fabric changed during the dump, take another.");
        return false;
    }

    FileErrors& errors_;
    absl::flat_hash_map<std::string, NodeId> by_key_;
    Indexed<NodeId, std::size_t> node_lines_;
    absl::flat_hash_map<Guid, std::size_t> port_guid_lines_;
    absl::flat_hash_map<PortRef, const ListedPort*> ports_;
    std::vector<PortRef> cabled_;  // in the order of the file
};

}  // namespace

Result<FabricFile, Diagnostics> read_fabric(std::string_view text, const std::string& file) {
    FileErrors errors(file);
    const std::vector<ListedNode> nodes = list_nodes(text, errors);
    if (nodes.empty() && !errors.any())
        errors.add("E4009", {}, "describes no switch and no adapter, in any form that gives their cables.",
                   "Give the output of `ibnetdiscover` or `iblinkinfo`, opensm-subnet.lst, ibdiagnet2.lst, "
                   "ibdiagnet2.ibnetdiscover, or an ibsim net file.");

    // Stop after the first stage that finds errors, or one mistake would be reported again for every cable that it
    // touches.
    Assembler assembler(errors);
    if (!errors.any())
        for (const ListedNode& node : nodes) assembler.add_node(node);
    if (!errors.any()) assembler.connect_all();
    if (errors.any()) return errors.in_order();
    assembler.take_valid_lids();
    return std::move(assembler.fabric);
}

}  // namespace weft
