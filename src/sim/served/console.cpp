#include "sim/served/console.hpp"

#include "base/text.hpp"
#include "sim/served/names.hpp"
#include "wire/counter.hpp"

namespace weft::sim {
namespace {

// A command with its arguments read: first the nodes, then the plain words.
struct Call {
    Fabric& fabric;
    std::vector<Target> targets;
    std::vector<std::string_view> words;

    [[nodiscard]] NodeId node() const { return targets[0].node; }
    // The port that was named, or else all external ports of the node.
    [[nodiscard]] std::vector<PortRef> ports() const {
        if (targets[0].port) return {{node(), *targets[0].port}};
        std::vector<PortRef> all;
        for (const PortNum port : fabric.topology()[node()].external_ports()) all.push_back({node(), port});
        return all;
    }
    [[nodiscard]] PortRef end_port() const {
        return {node(), fabric[node()].end_port(targets[0].port.value_or(PortNum{1}))};
    }
    // The word at `index` as a number, or `absent` if there is no such word. None if it is not a number up to `most`.
    [[nodiscard]] std::optional<std::uint64_t> number(std::size_t index, std::uint64_t most,
                                                      std::uint64_t absent = 0) const {
        const auto value = index < words.size() ? parse_number(words[index]) : absent;
        return value && *value <= most ? value : std::nullopt;
    }
};

// What to print, or none if the arguments are wrong.
using Outcome = std::optional<std::string>;

Outcome unlink(Call& call) {
    for (const PortRef port : call.ports()) call.fabric.cut(port);
    return "";
}

Outcome relink(Call& call) {
    for (const PortRef port : call.ports()) call.fabric.restore(port);
    return "";
}

Outcome link(Call& call) {
    const PortRef near{call.node(), call.targets[0].port.value_or(management_port)};
    const PortRef far{call.targets[1].node, call.targets[1].port.value_or(management_port)};
    if (near.port == management_port || far.port == management_port || near == far) return std::nullopt;
    const LinkRate a = call.fabric[near].rate, b = call.fabric[far].rate;
    call.fabric.connect(near, far, {std::min(a.width, b.width), std::min(a.speed, b.speed)});
    return "";
}

Outcome clear(Call& call) {
    unlink(call);
    for (const PortNum port : call.fabric[call.node()].ports.ids())
        if (call.targets[0].port.value_or(port) == port) call.fabric.edit(call.node()).ports[port].info.lid = Lid{};
    return "";
}

Outcome flap(Call& call) {
    const auto period = call.number(0, 3'600'000), times = call.number(1, 1'000'000, 1);
    if (!period || *period == 0 || !times) return std::nullopt;
    for (const PortRef port : call.ports()) call.fabric.flap(port, std::chrono::milliseconds(*period), *times);
    return "";
}

Outcome reboot(Call& call) {
    call.fabric.reboot(call.node());
    return "";
}

Outcome silence(Call& call) {
    const auto silent = call.number(0, 1, 1);
    if (!silent) return std::nullopt;
    call.fabric.silence(call.node(), *silent != 0);
    return "";
}

Outcome set_error_rate(Call& call) {
    const auto percent = call.number(0, 100), attribute = call.number(1, UINT16_MAX);
    if (!percent || !attribute) return std::nullopt;
    for (const PortRef at : call.ports()) {
        DevicePort& port = call.fabric.edit(at.node).ports[at.port];
        port.loss = static_cast<double>(*percent) / 100;
        port.lossy_attribute = wire::AttributeId{*attribute};
    }
    return "";
}

Outcome set_counter(Call& call) {
    const auto names = std::span(wire::counters).first(index_of(wire::Counter::transmit_wait) + 1);
    const auto parts = words(call.words[0], ".=");
    if (parts.size() != 3 || !lower_case(parts[0]).starts_with("portcounters")) return std::nullopt;
    const auto name =
        std::ranges::find_if(names, [&](auto known) { return equal_ignoring_case(known.standard_name, parts[1]); });
    const auto value = parse_number(parts[2]);
    if (name == names.end() || !value) return std::nullopt;
    for (const PortRef at : call.ports())
        call.fabric.edit(at.node).ports[at.port].counters[name - names.begin()] = *value;
    return "";
}

Outcome set_congestion_agent(Call& call) {
    constexpr std::array<std::string_view, 5> kinds{"working", "absent", "silent", "refusing", "forgetful"};
    const auto* kind = std::ranges::find(kinds, lower_case(call.words[0]));
    const auto blocks = call.number(1, UINT8_MAX, CongestionAgent{}.table_blocks);
    if (kind == kinds.end() || !blocks) return std::nullopt;
    CongestionAgent& agent = call.fabric.edit(call.node()).congestion;
    agent.kind = static_cast<CongestionAgent::Kind>(kind - kinds.begin());
    agent.table_blocks = *blocks;
    return "";
}

Outcome set_lid(Call& call) {
    const auto lid = call.number(0, UINT16_MAX), lmc = call.number(1, 7);
    if (!lid || !lmc) return std::nullopt;
    wire::PortInfo& info = call.fabric.edit(call.node()).ports[call.end_port().port].info;
    info.lid = Lid{*lid};
    info.lmc = *lmc;
    return "";
}

Outcome set_guid(Call& call) {
    const auto guid = call.number(0, UINT64_MAX);
    if (!guid) return std::nullopt;
    if (call.targets[0].port)
        call.fabric.edit(call.node()).ports[call.end_port().port].guid = Guid{*guid};
    else
        call.fabric.set_guid(call.node(), Guid{*guid});
    return "";
}

// The port, if it is one of an adapter.
PortRef adapter_port_of(const Call& call) {
    const PortRef at = call.end_port();
    return call.fabric[at.node].is_switch() || at.port == management_port ? PortRef{} : at;
}

Outcome set_virtual_port(Call& call) {
    const PortRef at = adapter_port_of(call);
    const auto index = call.number(0, Virtualization::capacity - 1), guid = call.number(1, UINT64_MAX);
    const bool needs_lid = call.words.size() == 3;
    if (!at || !index || *index == 0 || (needs_lid && !equal_ignoring_case(call.words[2], "lid"))) return std::nullopt;
    if (guid)
        call.fabric.add_virtual_port(
            at, *index,
            {Guid{*guid}, needs_lid, fmt::format("{} VF {}", call.fabric[at.node].description.text(), *index)});
    else if (equal_ignoring_case(call.words[1], "off") && !needs_lid)
        call.fabric.remove_virtual_port(at, *index);
    else
        return std::nullopt;
    return "";
}

Outcome set_modifier_reading(Call& call) {
    // In the order of ModifierReading.
    constexpr std::array<std::string_view, 5> names{"high", "low", "byte", "one", "ignored"};
    const PortRef at = adapter_port_of(call);
    const auto* name = std::ranges::find(names, lower_case(call.words[0]));
    if (!at || name == names.end()) return std::nullopt;
    call.fabric.edit(at.node).ports[at.port].virtualization.reading =
        static_cast<ModifierReading>(name - names.begin());
    return "";
}

std::string describe(const Fabric& fabric, NodeId node) {
    constexpr std::array states{"", "Down", "Init", "Armed", "Active"};
    const Topology& topology = fabric.topology();
    std::string text = fmt::format("\"{}\" {}\n", printable(topology.name(node)), fabric[node].node_info.node_guid);
    for (const PortNum number : fabric[node].ports.ids()) {
        const DevicePort& port = fabric[{node, number}];
        if (!port.guid && !port.cable) continue;
        text += fmt::format("  [{}] {}", number, states.at(static_cast<std::size_t>(port.info.state)));
        if (port.guid) text += fmt::format(" lid {} lmc {} smlid {}", port.info.lid, port.info.lmc, port.info.sm_lid);
        if (port.cable)
            text += fmt::format(" {} \"{}\"[{}] {}", port.cut ? "cut from" : "to",
                                printable(topology.name(port.cable.node)), port.cable.port, port.rate);
        text += '\n';
        for (const auto& [index, function] : port.virtualization.ports)
            text += fmt::format("    vport {} {} {} lid {} pkeys {}\n", index, function.info.guid,
                                states.at(static_cast<std::size_t>(function.info.state)), port.lid_of(index),
                                fmt::join(function.pkeys, ","));
    }
    return text;
}

Outcome dump(Call& call) {
    if (!call.targets.empty()) return describe(call.fabric, call.node());
    std::string text;
    for (const NodeId node : call.fabric.topology().nodes()) text += describe(call.fabric, node);
    return text;
}

PortRef holder_of(const Fabric& fabric, Lid lid) {
    for (const NodeId node : fabric.topology().nodes())
        for (const PortNum port : fabric[node].ports.ids())
            if (fabric[{node, port}].answers_to(lid)) return {node, port};
    return {};
}

Outcome route(Call& call) {
    const auto from = call.number(0, last_unicast_lid.value()), to = call.number(1, last_unicast_lid.value());
    if (!from || !to) return std::nullopt;
    const Fabric& fabric = call.fabric;
    const Lid destination{*to};
    PortRef at = holder_of(fabric, Lid{*from});
    if (!at) return fmt::format("no port holds LID {}\n", *from);

    std::string text;
    for (std::size_t hop = 0; hop <= wire::most_hops; ++hop) {
        const Device& device = fabric[at.node];
        const std::string name = printable(fabric.topology().name(at.node));
        if (device.ports[device.end_port(at.port)].answers_to(destination))
            return text + fmt::format("\"{}\" arrived\n", name);
        const PortNum out = device.is_switch() ? device.route(destination) : hop == 0 ? at.port : no_port;
        if (!device.ports.has(out) || !device.ports[out].cable || !device.ports[out].info.link_is_up())
            return text + fmt::format("\"{}\" has no route to it\n", name);
        text += fmt::format("\"{}\"[{}]\n", name, out);
        at = device.ports[out].cable;
    }
    return text + "the route loops\n";
}

Outcome status(Call& call) {
    const Statistics& count = call.fabric.statistics();
    const std::string loop = call.fabric.find_loop();
    return fmt::format(
        "smps {}\nsets {}\nlft_sets {}\nmft_sets {}\ncc_mads {}\ncc_sets {}\ntraps {}\nlost {}\nunroutable {}\n"
        "overflows {}\nexcused {}\nrefused {}\nloop {}\n",
        count.smps, count.sets, count.lft_sets, count.mft_sets, count.congestion_mads, count.congestion_sets,
        count.traps, count.lost, count.unroutable, count.overflows, count.excused, count.refused,
        loop.empty() ? "none" : printable(loop));
}

Outcome set_description(Call& call) {
    std::string text = fmt::format("{}", fmt::join(call.words, " "));
    for (std::size_t at = text.find("\\x"); at != std::string::npos; at = text.find("\\x", at + 1)) {
        const auto byte = parse_number(std::string_view(text).substr(at + 2, 2), 16);
        if (!byte) return std::nullopt;
        text.replace(at, 4, 1, static_cast<char>(*byte));
    }
    if (text.size() > 64) return std::nullopt;
    call.fabric.set_description(call.node(), text);
    return "";
}

Outcome help(Call& call);

struct Command {
    std::string_view name, arguments, meaning;
    Outcome (*run)(Call&);
    std::size_t targets = 1, fewest_words = 0, most_words = 0;
};
constexpr std::array commands{
    Command{"Unlink", "NODE[PORT]", "cut that cable, or with no port all the node's", unlink},
    Command{"ReLink", "NODE[PORT]", "restore it", relink},
    Command{"Link", "NODE[PORT] NODE[PORT]", "plug in a cable, replacing any on either port", link, 2},
    Command{"Clear", "NODE[PORT]", "cut, and wipe the LID", clear},
    Command{"Flap", "NODE[PORT] MILLISECONDS [TIMES]", "cut and restore, once in each period", flap, 1, 1, 2},
    Command{"Reboot", "NODE", "lose power, and all that a manager wrote", reboot},
    Command{"Silence", "NODE [0|1]", "forward, but answer nothing", silence, 1, 0, 1},
    Command{"Error", "NODE[PORT] PERCENT [ATTRIBUTE]", "lose MADs that come in there", set_error_rate, 1, 1, 2},
    Command{"PerformanceSet", "NODE[PORT] PortCounters.NAME=VALUE", "set a counter", set_counter, 1, 1, 1},
    Command{"Congestion", "NODE KIND [BLOCKS]", "its agent is working, absent, silent, refusing or forgetful",
            set_congestion_agent, 1, 1, 2},
    Command{"Baselid", "NODE[PORT] LID [LMC]", "set a port's LID", set_lid, 1, 1, 2},
    Command{"Guid", "NODE[PORT] GUID", "set a port's GUID, or with no port the node's", set_guid, 1, 1, 1},
    Command{"Describe", "NODE TEXT", "set up to 64 bytes of description; \\xNN is any byte", set_description, 1, 1, 32},
    Command{"VPort", "NODE[PORT] INDEX GUID [lid] | off", "make or end a virtual port; with lid, it asks for its own",
            set_virtual_port, 1, 2, 3},
    Command{"VPortIndex", "NODE[PORT] high|low|byte|one|ignored", "where it reads that index in a modifier",
            set_modifier_reading, 1, 1, 1},
    Command{"Dump", "[NODE]", "show ports, states, LIDs and cables", dump},
    Command{"Route", "LID LID", "follow the tables from one to the other", route, 0, 2, 2},
    Command{"Status", "", "count packets and refusals, and look for loops", status, 0},
    Command{"Help", "", "show this", help, 0}};

Outcome help(Call&) {
    std::string text;
    const auto add = [&](std::string_view name, std::string_view arguments, std::string_view meaning) {
        text += fmt::format("{:<51}{}\n", fmt::format("{} {}", name, arguments), meaning);
    };
    for (const Command& command : commands) add(command.name, command.arguments, command.meaning);
    add("Attached", "", "list the clients");
    add("X", "CLIENT", "disconnect one");
    add("Wait", "SECONDS", "read no command for that long");
    add("Quit", "", "stop the simulator");
    return text;
}

}  // namespace

Result<std::string> run_command(Fabric& fabric, std::string_view line) {
    line = trimmed(line);
    if (line.empty() || line.starts_with('#')) return std::string();
    const std::string_view name = line.substr(0, line.find_first_of(" \t\""));
    const auto* command =
        std::ranges::find_if(commands, [&](const Command& known) { return equal_ignoring_case(known.name, name); });
    if (command == commands.end())
        return Diagnostic{"E6005", fmt::format("\"{}\" is not a command", abridged(name)), "Help lists them."};

    Call call{fabric};
    std::string_view rest = trimmed(line.substr(name.size()));
    while (call.targets.size() < command->targets && !rest.empty()) {
        const Result<Target> target = take_target(fabric.topology(), rest);
        if (!target) return target.error();
        call.targets.push_back(*target);
    }
    call.words = words(rest.substr(0, rest.find('#')));
    const bool complete = call.targets.size() == command->targets || command->run == dump;
    if (complete && call.words.size() >= command->fewest_words && call.words.size() <= command->most_words)
        if (Outcome outcome = command->run(call)) return std::move(*outcome);
    return Diagnostic{"E6006", fmt::format("\"{}\" has the wrong arguments", abridged(line)),
                      fmt::format("Write: {} {}", command->name, command->arguments)};
}

}  // namespace weft::sim
