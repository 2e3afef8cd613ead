#include "sm/auditor.hpp"

#include "base/text.hpp"
#include "sm/pkey_blocks.hpp"
#include "sm/port_settings.hpp"

namespace weft {
namespace {

using wire::PortInfo;

// With the sweeps, this keeps an idle daemon below 1% of a core.
constexpr std::ptrdiff_t patrol_requests_per_second = 30;
constexpr std::size_t audits_at_once = 128;
constexpr std::size_t tables_named = 6;

// The settings that `read` would need written, apart from the widths and speeds, which operators pin by hand.
bool has_its_settings(const Context& context, PortRef port, const PortInfo& read) {
    PortInfo wanted = read.unchanged();
    apply_settings(context, port, wanted);
    return wanted.unchanged() == read.unchanged();
}

bool is_the_same_up_to(Lid top, std::size_t index, const ForwardingTable::Block& read, const ForwardingTable& known) {
    const std::size_t first = index * ForwardingTable::block_size;
    const std::size_t count =
        std::min(ForwardingTable::block_size, top.value() + 1 - std::min<std::size_t>(first, top.value() + 1));
    return std::ranges::equal(std::span(read).first(count), known.view(index).first(count));
}

}  // namespace

Task<> Auditor::patrol() {
    std::ptrdiff_t allowance = 0;
    for (std::size_t next = 0;;) {
        const std::chrono::seconds interval = std::max(context_.config->sweep_interval, 1s);
        co_await sleep_for(context_.loop, interval);
        if (context_.config->sweep_interval == 0s || !context_.subnet_is_up) continue;
        // A switch may cost more than a sweep allows. Later sweeps then pay for it.
        allowance = std::min<std::ptrdiff_t>(allowance, 0) + (patrol_requests_per_second * interval.count());
        Report report;
        const std::size_t nodes = fabric_.topology.nodes().size();
        for (std::size_t visited = 0; visited < nodes && allowance > 0; ++visited)
            allowance -= static_cast<std::ptrdiff_t>(co_await audit_node(NodeId{next++ % nodes}, report));
    }
}

Task<Auditor::Report> Auditor::audit(std::vector<NodeId> nodes) {
    Report report;
    co_await for_each_concurrently(nodes, audits_at_once, [&](NodeId node) { return audit_node(node, report); });
    co_return report;
}

// Returns the number of requests.
Task<std::size_t> Auditor::audit_node(NodeId node, Report& report) {
    Visit visit{.node = node};
    if (const SwitchId id = fabric_.topology[node].switch_id) {
        co_await audit_switch_info(visit, id);
        co_await audit_lft(visit, id);
        co_await audit_mft(visit, id);
    }
    for (const PortNum number : fabric_.topology[node].ports.ids()) {
        const PortRef port{node, number};
        if (!fabric_.topology[port].peer && !fabric_.topology[port].end_port) continue;
        co_await audit_port_info(visit, port);
        co_await audit_pkeys(visit, port);
        co_await audit_sl2vl(visit, port);
        co_await audit_vl_arbitration(visit, port);
        co_await audit_aliases(visit, port);
    }
    if (visit.is_cut_short) report.unread.push_back(node);
    if (visit.differing.empty()) co_return visit.requests;

    const std::size_t count = visit.differing.size();
    visit.differing.resize(std::min(count, tables_named));
    report.nodes.push_back(node);
    report.differences.push_back(
        {"W1178",
         fmt::format("The audit found that {} did not hold what it had acknowledged, and mends it: {}{}.",
                     fabric_.topology.name(node), fmt::join(visit.differing, ", "),
                     count > tables_named ? fmt::format(" and {} more", count - tables_named) : ""),
         "Look for a tool or a second manager that writes to the fabric. An M_Key keeps those out."});
    context_.warn({node}, report.differences.back());
    co_return visit.requests;
}

// A pass may have been writing while the request was out, so a difference counts only if it is read again at rest. The
// caller can then change the acknowledged state.
template <class Attribute, class Check>
Task<std::optional<Attribute>> Auditor::read_if_wrong(Visit& visit, PortRef port, std::uint32_t modifier,
                                                      Check is_right) {
    while (!visit.is_cut_short && context_.is_usable(port)) {
        const std::uint64_t passes = context_.passes_begun;
        const bool was_at_rest = is_at_rest(visit.node);
        const Target target = fabric_.target_of(port);
        ++visit.requests;
        const auto reply = co_await context_.smps.get<Attribute>(target, modifier, Effort::background);
        if (reply.failure.kind == Failure::Kind::refusal || !fabric_.is_present(port)) break;
        if (!reply) {
            visit.is_cut_short = true;
            context_.agenda.look_at(target);
            break;
        }
        if (is_right(*reply)) break;
        if (was_at_rest && passes == context_.passes_begun && !context_.in_pass) co_return *reply;
        do co_await sleep_for(context_.loop, context_.in_pass ? 2ms : 20ms);
        while (!is_at_rest(visit.node));
    }
    co_return std::nullopt;
}

void Auditor::note(Visit& visit, std::string_view table, PortRef port) {
    visit.differing.push_back(port.port == management_port ? std::string(table)
                                                           : fmt::format("{} of port {}", table, port.port));
    fabric_.dirty.insert(visit.node);
    context_.note_change(fmt::format("the {} of {} was mended", table, fabric_.topology.name(visit.node)));
    context_.agenda.alarm.ring();
}

Task<> Auditor::audit_switch_info(Visit& visit, SwitchId id) {
    const PortRef self{visit.node, management_port};
    const auto is_right = [this, id](const wire::SwitchInfo& read) {
        const wire::SwitchInfo& known = fabric_.switch_info(id);
        return read.linear_top == known.linear_top && read.lifetime == known.lifetime &&
               read.multicast_top == known.multicast_top;
    };
    const auto wrong = co_await read_if_wrong<wire::SwitchInfo>(visit, self, 0, is_right);
    if (!wrong) co_return;
    // It may have restarted, which discovery knows how to tell.
    context_.agenda.look_at({visit.node});
    multicast_.doubt(id);
    if (!wrong->port_state_changed) note(visit, "SwitchInfo", self);
}

Task<> Auditor::audit_lft(Visit& visit, SwitchId id) {
    const PortRef self{visit.node, management_port};
    for (std::size_t index = 0; index < fabric_.knowledge[id].known_blocks; ++index) {
        const auto is_right = [this, id, index](const wire::LinearBlock& read) {
            return !fabric_.knowledge[id].current ||
                   is_the_same_up_to(fabric_.switch_info(id).linear_top, index, read.ports, fabric_.installed[id]);
        };
        const auto wrong = co_await read_if_wrong<wire::LinearBlock>(visit, self, index, is_right);
        if (!wrong) continue;
        fabric_.knowledge[id].current = false;
        co_return note(visit, "LFT", self);
    }
}

Task<> Auditor::audit_mft(Visit& visit, SwitchId id) {
    const PortRef self{visit.node, management_port};
    const std::vector<MulticastTable::Address> blocks = multicast_.acknowledged_blocks(id);
    for (const MulticastTable::Address address : blocks) {
        const auto is_right = [this, id, address](const wire::MulticastBlock& read) {
            return read.masks == multicast_.installed()[id].block(address) ||
                   multicast_.acknowledged_blocks(id).empty();
        };
        const std::uint32_t modifier = wire::MulticastBlock::modifier(address.position, address.block);
        const auto wrong = co_await read_if_wrong<wire::MulticastBlock>(visit, self, modifier, is_right);
        if (!wrong) continue;
        multicast_.doubt(id);
        co_return note(visit, "MFT", self);
    }
}

Task<> Auditor::audit_port_info(Visit& visit, PortRef port) {
    const auto completed = [this, port](const PortInfo& read) {
        return context_.echoes.completed(port.node, read, fabric_[port].info);
    };
    // A link that has changed is discovery's business, and a port that is not in use has been given nothing.
    const auto is_right = [&](const PortInfo& read) {
        return read.state != fabric_[port].info.state || !has_its_settings(context_, port, fabric_[port].info) ||
               has_its_settings(context_, port, completed(read));
    };
    const auto wrong = co_await read_if_wrong<PortInfo>(visit, port, fabric_.port_info_modifier(port), is_right);
    if (!wrong) co_return;
    fabric_.store(port, completed(*wrong));
    note(visit, "PortInfo", port);
}

Task<> Auditor::audit_pkeys(Visit& visit, PortRef port) {
    constexpr std::size_t per_block = wire::PkeyBlock{}.keys.size();
    const bool is_end_port = static_cast<bool>(fabric_.topology[port].end_port);
    const std::size_t capacity = pkey_capacity(fabric_, port);
    const auto is_known = [this, port] {
        return fabric_[port].pkey_state == PkeyState::acknowledged && !fabric_[port].pkeys.empty();
    };
    for (std::size_t first = 0; first < capacity && is_known(); first += per_block) {
        const auto is_right = [&](const wire::PkeyBlock& read) {
            const std::vector<Pkey>& known = fabric_[port].pkeys;
            for (std::size_t index = first; index < std::min(capacity, first + per_block); ++index) {
                const Pkey held = read.keys[index - first], wanted = index < known.size() ? known[index] : Pkey{};
                if (held != wanted && (held.is_valid() || wanted.is_valid())) return !is_known();
            }
            return true;
        };
        const std::uint32_t modifier =
            wire::PkeyBlock::modifier(is_end_port ? management_port : port.port, first / per_block);
        const auto wrong = co_await read_if_wrong<wire::PkeyBlock>(visit, port, modifier, is_right);
        if (!wrong) continue;
        fabric_.doubt_pkeys(port);
        co_return note(visit, "P_Key table", port);
    }
}

Task<> Auditor::audit_sl2vl(Visit& visit, PortRef port) {
    const auto known = [this, port] {
        const PortTables* tables = fabric_[port].tables.get();
        const bool is_ours = context_.config->routing.qos && tables != nullptr && !tables->refused_lane_maps;
        return is_ours ? std::span<const wire::SlToVl>(tables->lane_maps) : std::span<const wire::SlToVl>();
    };
    const bool is_switch = fabric_.topology[port.node].is_switch();
    for (std::size_t input = 0; input < known().size(); ++input) {
        const auto is_right = [&](const wire::SlToVl& read) {
            return input >= known().size() || read == known()[input];
        };
        const std::uint32_t modifier = is_switch ? wire::SlToVl::modifier(PortNum{input}, port.port) : 0;
        const auto wrong = co_await read_if_wrong<wire::SlToVl>(visit, port, modifier, is_right);
        if (!wrong) continue;
        fabric_.edit(port).tables.reset();
        co_return note(visit, "SL2VL table", port);
    }
}

Task<> Auditor::audit_vl_arbitration(Visit& visit, PortRef port) {
    const PortNum number = fabric_.topology[port.node].is_switch() ? port.port : management_port;
    for (std::size_t block = 0; block < PortTables{}.arbitration.size(); ++block) {
        const auto known = [this, port, block] {
            const PortTables* tables = fabric_[port].tables.get();
            const bool is_ours = context_.config->routing.qos && tables != nullptr && !tables->refused_arbitration;
            return is_ours ? tables->arbitration[block] : std::nullopt;
        };
        if (!known()) continue;
        const auto is_right = [&](const wire::ArbitrationBlock& read) { return read == known().value_or(read); };
        const std::uint32_t modifier = wire::ArbitrationBlock::modifier(number, block + 1);
        const auto wrong = co_await read_if_wrong<wire::ArbitrationBlock>(visit, port, modifier, is_right);
        if (!wrong) continue;
        fabric_.edit(port).tables.reset();
        co_return note(visit, "VL arbitration table", port);
    }
}

Task<> Auditor::audit_aliases(Visit& visit, PortRef port) {
    const EndPortId id = fabric_.topology[port].end_port;
    if (!id) co_return;
    const auto blocks = aliases_.acknowledged(id);
    for (const auto& block : blocks) {
        const auto is_right = [&](const wire::GuidBlock& read) {
            return read == block.second || aliases_.acknowledged(id) != blocks;
        };
        const auto wrong = co_await read_if_wrong<wire::GuidBlock>(visit, port, block.first, is_right);
        if (!wrong) continue;
        aliases_.doubt(id);
        co_return note(visit, "GUID table", port);
    }
}

}  // namespace weft
