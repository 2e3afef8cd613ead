#include "apps/weft/live/virtual_ports.hpp"

#include "apps/weft/live/live_command.hpp"

namespace weft::cli {
namespace {

// The description comes last, where a tenant's text cannot pass for another column.
Table virtual_port_table(const std::vector<JsonValue>& ports) {
    Table table({"PORT", ">VPORT", "STATE", "PORT GUID", ">LID", "", "P_KEYS", "DESCRIPTION"});
    for (const JsonValue& port : ports) {
        const std::vector<JsonValue> keys = port["pkeys"].items();
        table.add({end_text(port["at"]),
                   port["index"],
                   {port["state"], port["state"].raw() == "active" ? Colour::good : Colour::warning},
                   port["guid"],
                   port["lid"],
                   port["own_lid"] ? "own" : "shared",
                   keys.empty() ? "-" : fmt::to_string(fmt::join(keys, ",")),
                   port["description"]});
    }
    return table;
}

void print_virtual_port_list(const JsonValue& answer) {
    const std::uint64_t mode = answer["virt_enabled"].count();
    print_list(virtual_port_table(answer["virtual_ports"].items()), answer, "virtual_ports",
               mode == 0   ? "Virtual ports are left alone, since virt_enabled is 0. With 2, they are managed."
               : mode == 1 ? "Virtual ports are disabled, since virt_enabled is 1. With 2, they are managed."
                           : "No virtual port matches.");
    Table failed({"FAILED THE GUARD, AND IS LEFT UNTOUCHED", "WHY"});
    for (const JsonValue& each : answer["failed_guards"].items()) failed.add({end_text(each["at"]), each["reason"]});
    if (answer["failed_guards"].items().empty()) return;
    fmt::print("\n");
    failed.print();
}

}  // namespace

void print_virtual_ports(const std::vector<JsonValue>& ports) {
    if (ports.empty()) return;
    fmt::print("\n");
    virtual_port_table(ports).print();
}

void print_virtual_ports_of(const JsonValue& physical_ports) {
    std::vector<JsonValue> all;
    for (const JsonValue& port : physical_ports.items())
        std::ranges::copy(port["virtual_ports"].items(), std::back_inserter(all));
    print_virtual_ports(all);
}

std::string with_virtual_port(const std::string& name, const JsonValue& index) {
    return index.is_null() ? name : fmt::format("virtual port {} of {}", index, name);
}

std::vector<Command> virtual_port_commands() {
    return {query(
        "vports", "List the virtual ports of SR-IOV adapters",
        {optional_word("SEARCH", "A host or host list; or a virtual port's GUID, LID or part of its description"),
         limit_flag()},
        [](const Invocation& in) {
            return tell(in, {"/v1/virtual-ports", {"SEARCH", "--limit"}}, print_virtual_port_list);
        },
        "They are managed only with virt_enabled 2, which is unproven on hardware.")};
}

}  // namespace weft::cli
