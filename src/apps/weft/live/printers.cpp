#include "apps/weft/live/printers.hpp"

#include <fmt/chrono.h>

#include <array>
#include <ctime>

#include "apps/weft/live/client.hpp"
#include "apps/weft/live/health.hpp"
#include "apps/weft/live/maintenance.hpp"
#include "apps/weft/live/table.hpp"
#include "apps/weft/live/virtual_ports.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "wire/counter.hpp"

namespace weft::cli {
namespace {

std::string gigabits(const JsonValue& bytes) { return fmt::format("{:.2f}", bytes.number() * 8 / 1e9); }
std::string whole(const JsonValue& number) { return fmt::format("{:.0f}", number.number()); }

bool lists(const JsonValue& names, const std::string& name) {
    return std::ranges::any_of(names.items(), [&](const JsonValue& each) { return each.raw() == name; });
}

void add_routing(Table& table, const JsonValue& routing) {
    const std::vector<JsonValue> asked = routing["asked"].items();
    table.add({"Routing", fmt::format("{} ({}), {}, {}", routing["engine"], routing["method"],
                                      counted(routing["lanes"].count(), "VL"),
                                      routing["verified"] ? "verified free of credit loops" : "NOT verified")});
    if (!asked.empty()) table.add({"", fmt::format("asked for: {}", fmt::join(asked, ", "))});
    for (const JsonValue& reason : routing["reasons"].items())
        table.add({"", {fmt::format("{} {}", reason["code"], reason["cause"]), Colour::warning}});
}

std::string sweeps_text(const JsonValue& counters, bool is_master) {
    if (!counters["enabled"]) return "off; `weft counters on` or weftd --perfmgr turns them on";
    const std::string interval = fmt::format("read every {} s", counters["interval_seconds"]);
    if (!is_master) return "not read here: only the master reads them";
    if (!counters["sweeps"]) return interval + "; the first sweep has not finished";
    return fmt::format("{}; last {} in {}{}", interval, counted(counters["ports"].count(), "port"),
                       time_span(counters["last_sweep_seconds"]),
                       counters["silent_ports"] ? fmt::format(", {} of them unread", counters["silent_ports"]) : "");
}

void print_members(const JsonValue& members, const char* heading, std::string (*role)(const JsonValue&)) {
    if (members.is_null()) return;
    Table table({"MEMBER", "PORT GUID", heading});
    for (const JsonValue& member : members.items())
        table.add({with_virtual_port(member["node"].raw(), member["virtual_port"]), member["guid"], role(member)});
    fmt::print("\n");
    table.print();
}

std::string membership_text(const JsonValue& member) {
    return fmt::format("{}{}", member["full"] ? "full" : "limited",
                       member["revoked"] ? "; revoked, not yet removed" : "");
}

std::string waiting_text(const JsonValue& member) {
    return fmt::format("{}; {}", membership_text(member), member["present"] ? "has not taken the key" : "absent");
}

std::string tenant_text(const JsonValue& tenant) {
    if (!tenant) return "-";
    return counted(tenant["member_count"].count(), "member") + (tenant["ipoib"] ? ", IPoIB" : "");
}

std::string join_state_text(const JsonValue& member) {
    constexpr std::array names{"full", "non-member", "send-only", "send-only full"};
    std::vector<std::string_view> held;
    for (std::size_t bit = 0; bit < names.size(); ++bit)
        if ((member["join_state"].count() >> bit & 1) != 0) held.emplace_back(names.at(bit));
    return fmt::to_string(fmt::join(held, ", "));
}

void print_cables(const JsonValue& answer, std::string_view if_empty) {
    Table table({"FROM", "TO", "STATE", "RATE", ">MTU", ">LOAD", ">ERRORS/H"});
    for (const JsonValue& link : answer["links"].items())
        table.add({end_text(link["from"]), end_text(link["to"]), state_cell(link["state"]), link["rate"], link["mtu"],
                   load_cell(link["load"]), error_cell(link["errors_per_hour"])});
    print_list(table, answer, "links", if_empty);
}

}  // namespace

Cell load_cell(const JsonValue& load) {
    if (load.is_null()) return "-";
    return {fmt::format("{:.1f}%", load.number() * 100), load.number() >= 0.9 ? Colour::warning : Colour::none};
}

Cell error_cell(const JsonValue& count) { return {count, count ? Colour::warning : Colour::none}; }

std::string time_span(const JsonValue& seconds) {
    const auto all = static_cast<std::uint64_t>(seconds.number());
    if (all < 120)
        return readable(std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds.number())));
    return all < 7200     ? counted(all / 60, "minute")
           : all < 172800 ? counted(all / 3600, "hour")
                          : counted(all / 86400, "day");
}

std::string end_text(const JsonValue& end) {
    if (!end) return "-";
    return end["port"].is_null() ? to_string(end["node"]) : fmt::format("{}:{}", end["node"], end["port"]);
}

Cell state_cell(const JsonValue& state) {
    const std::string name = state.raw();
    if (name == "up" || name == "unused") return {name, name == "up" ? Colour::good : Colour::none};
    return {name, name == "down" || name == "flapping" || name == "failing" ? Colour::bad : Colour::warning};
}

std::string local_time(const JsonValue& time) {
    std::string text = to_string(time);
    std::tm parts{};
    const char* rest = ::strptime(text.c_str(), "%FT%T", &parts);
    if (rest == nullptr) return text;
    return fmt::format("{:%F %T}{:.4}", fmt::localtime(::timegm(&parts)), rest);
}

void print_list(const Table& table, const JsonValue& answer, const char* key, std::string_view if_empty) {
    const std::size_t shown = answer[key].items().size();
    if (shown == 0) return fmt::print("{}\n", if_empty);
    table.print();
    if (answer["total"].count() > shown)
        fmt::print("and {} more; --limit shows them\n", answer["total"].count() - shown);
}

// For a host or a host list, the answers after the first.
void print_others(const JsonValue& answer, Printer* print) {
    for (const JsonValue& other : answer["others"].items()) {
        fmt::print("\n");
        print(other);
    }
}

void print_status(const JsonValue& status) {
    Table table;
    add_health(table, status["health"]);
    for (const JsonValue& each : status["managers"].items())
        table.add({each["is_this_one"] ? "This manager" : "Other manager",
                   fmt::format("{} on {}, priority {}, GUID {}", each["state"], each["node"], each["priority"],
                               each["guid"])});
    for (const JsonValue& each : status["managers"].items())
        if (each["stands_aside"])
            table.add({"Handed over", fmt::format("{} ranks higher, but stands by after `weft handover`, until it "
                                                  "restarts or a priority is set",
                                                  each["node"])});
    for (const JsonValue& peer : status["peers"].items())
        table.add({"Peer",
                   {fmt::format("{}, {}", peer["url"], peer["in_step"] ? "in step" : "not in step"),
                    peer["in_step"] ? Colour::none : Colour::bad}});
    if (const JsonValue fabric = status["fabric"])
        table.add(
            {"Fabric",
             fmt::format(
                 "{}, {}, {}{}", counted(fabric["switches"].count(), "switch", "switches"),
                 counted(fabric["hosts"].count(), "host port"), counted(fabric["cables"].count(), "cable"),
                 fabric["virtual_ports"] ? ", " + counted(fabric["virtual_ports"].count(), "virtual port") : "")});
    if (status["routing"]) add_routing(table, status["routing"]);
    add_planned_work(table, status);
    if (status["changes"])
        table.add({"Changes",
                   fmt::format("{}; the last took {}", status["changes"], time_span(status["last_change_seconds"]))});
    table.add({"Counters", sweeps_text(status["counters"], status["state"].raw() == "master")});
    table.add({"Packets", fmt::format("{}, {} timed out; SA: {} answered, {} refused",
                                      counted(status["smps"]["sent"].count(), "SMP"), status["smps"]["timeouts"],
                                      status["administration"]["answered"], status["administration"]["refused"])});
    table.add({"Process", fmt::format("weftd {}, up for {}, log level {}", status["version"],
                                      time_span(status["uptime_seconds"]), status["log_level"])});
    table.print();
}

void print_nodes(const JsonValue& answer) {
    Table table({"NAME", "TYPE", "GUID", ">LID", ">LINKS", "ATTACHED TO", ""});
    std::vector<JsonValue> named;
    for (const JsonValue& node : answer["nodes"].items()) {
        const std::uint64_t virtual_ports = node["virtual_port_count"].count();
        const std::string remark = virtual_ports > 0 ? counted(virtual_ports, "virtual port") : "";
        table.add({node["name"], node["type"], node["guid"], node["lid"],
                   fmt::format("{}/{}", node["linked_ports"], node["ports"]), end_text(node["attached_to"]),
                   node["present"] ? Cell(remark) : Cell("absent", Colour::bad)});
        if (node["named_virtual_port"]) named.push_back(node["named_virtual_port"]);
    }
    print_list(table, answer, "nodes", "No node matches.");
    print_virtual_ports(named);
}

void print_node(const JsonValue& answer) {
    const JsonValue node = answer["node"];
    fmt::print("{}: {}{}, GUID {}, LID {}, vendor {:#x}, device {:#x}\n\n",
               coloured(to_string(node["name"]), Colour::heading), node["present"] ? "" : "absent ", node["type"],
               node["guid"], node["lid"], answer["vendor_id"].count(), answer["device_id"].count());
    const bool is_switch = node["type"].raw() == "switch";
    Table table({">PORT", "STATE", "PEER", "RATE", ">MTU", ">VLS", ">LOAD", ">ERRORS", is_switch ? "" : "PORT GUID",
                 is_switch ? "" : ">LID"});
    for (const JsonValue& port : answer["ports"].items())
        table.add({port["port"], state_cell(port["state"]), end_text(port["peer"]), port["rate"], port["mtu"],
                   port["lanes"], load_cell(port["counters"]["load"]), error_cell(port["counters"]["errors"]),
                   is_switch ? Cell("") : port["guid"], is_switch ? Cell("") : port["lid"]});
    table.print();
    print_virtual_ports_of(answer["ports"]);
    print_others(answer, print_node);
}

void print_links(const JsonValue& answer) { print_cables(answer, "No cable matches."); }
void print_troubled_links(const JsonValue& answer) { print_cables(answer, "No cable is in trouble."); }

void print_path(const JsonValue& path) {
    Table facts;
    facts.add({"From", fmt::format("{}, LID {}", with_virtual_port(end_text(path["from"]), path["from_virtual_port"]),
                                   path["source_lid"])});
    facts.add({"To", fmt::format("{}, LID {}", with_virtual_port(end_text(path["to"]), path["to_virtual_port"]),
                                 path["destination_lid"])});
    facts.add({"Partition", trimmed(fmt::format("{} (P_Key {})", path["partition"], path["pkey"]))});
    const JsonValue qos = path["qos"];
    facts.add({"QoS rule", !qos          ? "no policy"
                           : qos["line"] ? fmt::format("{}:{}, level {}", qos["file"], qos["line"], qos["level"])
                                         : fmt::format("none matches, so level {}", qos["level"])});
    facts.add({"Path", fmt::format("SL {}, MTU {}, {} Gb/s{}", path["sl"], path["mtu"], path["gigabits"],
                                   path["reversible"] ? "" : ", one way only")});
    facts.print();

    Table hops({">HOP", "FROM", "TO", ">VL", "RATE", ">MTU", "STATE", ">LOAD", ">ERRORS/H"});
    unsigned number = 0;
    for (const JsonValue& hop : path["hops"].items())
        hops.add({fmt::to_string(++number), end_text(hop["from"]), end_text(hop["to"]), hop["lane"], hop["rate"],
                  hop["mtu"], state_cell(hop["state"]), load_cell(hop["load"]), error_cell(hop["errors_per_hour"])});
    fmt::print("\n");
    print_list(hops, path, "hops", "The path crosses no cable.");
    print_others(path, print_path);
    for (const JsonValue& failure : path["failures"].items()) fmt::print("\n{}\n", diagnostic_text(failure));
}

void print_partitions(const JsonValue& answer) {
    Table table({"NAME", "P_KEY", ">SL", ">FULL", ">LIMITED", "TENANT"});
    const std::vector<JsonValue> all = answer["partitions"].items();
    for (const JsonValue& each : all)
        table.add({each["name"], each["pkey"], each["sl"], each["full_members"], each["limited_members"],
                   tenant_text(each["tenant"])});
    table.print();
    for (const JsonValue& each : all) {
        print_members(each["members"], "MEMBERSHIP", membership_text);
        if (!each["waiting"].items().empty()) print_members(each["waiting"], "WAITS FOR", waiting_text);
    }
}

void print_groups(const JsonValue& answer) {
    Table table({"MGID", "MLID", "P_KEY", ">SL", ">MTU", ">Gb/s", ">MEMBERS"});
    for (const JsonValue& group : answer["groups"].items())
        table.add({group["mgid"], fmt::format("{:#x}", group["mlid"].count()), group["pkey"], group["sl"], group["mtu"],
                   group["gigabits"], group["member_count"]});
    print_list(table, answer, "groups", "There is no multicast group.");
    for (const JsonValue& group : answer["groups"].items())
        print_members(group["members"], "JOINED AS", join_state_text);
}

void print_balance(const JsonValue& answer) {
    Table table({"SWITCH", ">LEAST", ">MOST", "HOST LIDS BY PORT"});
    for (const JsonValue& each : answer["switches"].items()) {
        std::string ports;
        for (const auto& [port, count] : each["ports"].fields()) ports += fmt::format("{}:{} ", port, count);
        table.add({each["node"], each["least"], each["most"], ports});
    }
    print_list(table, answer, "switches", "No switch with routes matches.");
}

void print_errors(const JsonValue& answer) {
    Table table({"PORT", "PEER", "STATE", ">LAST HOUR", "TOTALS"});
    for (const JsonValue& port : answer["ports"].items()) {
        const JsonValue reading = port["counters"];
        std::vector<std::string> totals;
        for (const wire::CounterName& each : wire::counters) {
            const std::string name(each.name);
            if (const JsonValue total = reading["totals"][name.c_str()]; total && wire::counts_errors(each.counter))
                totals.push_back(
                    fmt::format("{} {}{}", name, total, lists(reading["saturated"], name) ? " or more" : ""));
        }
        table.add({end_text(port["at"]), end_text(port["peer"]), state_cell(port["state"]),
                   error_cell(reading["errors_per_hour"]), fmt::to_string(fmt::join(totals, ", "))});
    }
    print_list(table, answer, "ports", "No port that has been read has errors.");
}

void print_top(const JsonValue& answer) {
    Table table({"PORT", "TO", ">LOAD", ">SENT Gb/s", ">RECEIVED Gb/s", ">WAIT/S"});
    for (const JsonValue& port : answer["ports"].items()) {
        const JsonValue reading = port["counters"];
        table.add({end_text(port["at"]), end_text(port["peer"]), load_cell(reading["load"]),
                   gigabits(reading["transmit_bytes_per_second"]), gigabits(reading["receive_bytes_per_second"]),
                   whole(reading["wait_per_second"])});
    }
    print_list(table, answer, "ports", "No port counted any traffic or waiting between the last two counter sweeps.");
}

void print_totals(const JsonValue& answer) {
    Table table(
        {"PORT", ">SENT BYTES", ">RECEIVED BYTES", ">SENT PACKETS", ">RECEIVED PACKETS", ">WAIT", ">ERRORS", ""});
    for (const JsonValue& port : answer["ports"].items()) {
        const JsonValue reading = port["counters"], totals = reading["totals"];
        table.add({end_text(port["at"]), totals["transmit_bytes"], totals["receive_bytes"], totals["transmit_packets"],
                   totals["receive_packets"], totals["transmit_wait"], error_cell(reading["errors"]),
                   !reading["answered"]       ? "not read in the last sweep"
                   : reading["redirected_to"] ? fmt::format("redirected to LID {}", reading["redirected_to"])
                                              : ""});
    }
    print_list(table, answer, "ports", "No port has been read yet.");
}

void print_history(const JsonValue& answer) {
    fmt::print("{} to {}\n\n", end_text(answer["at"]), end_text(answer["peer"]));
    Table table({"TIME", ">SENT Gb/s", ">RECEIVED Gb/s", ">WAIT/S", ">ERRORS"});
    for (const JsonValue& sample : answer["samples"].items())
        table.add({local_time(sample["time"]), gigabits(sample["transmit_bytes_per_second"]),
                   gigabits(sample["receive_bytes_per_second"]), whole(sample["wait_per_second"]),
                   error_cell(sample["errors"])});
    print_list(table, answer, "samples", "This port has not been read yet.");
    print_others(answer, print_history);
}

void print_outcome(const JsonValue& outcome) {
    for (const JsonValue& warning : outcome["warnings"].items()) fmt::print(stderr, "{}\n", diagnostic_text(warning));
    fmt::print("{} ({})\n", outcome["message"], time_span(outcome["seconds"]));
}

}  // namespace weft::cli
