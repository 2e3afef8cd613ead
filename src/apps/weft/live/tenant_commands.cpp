// `weft partitions create`, `add`, `remove`, `set` and `delete`: the partitions that are made at run time.
#include "apps/weft/inputs.hpp"
#include "apps/weft/live/client.hpp"
#include "apps/weft/live/printers.hpp"
#include "apps/weft/live/table.hpp"
#include "apps/weft/live/virtual_ports.hpp"
#include "base/text.hpp"

namespace weft::cli {
namespace {

std::string path_of_partition(const Invocation& invocation) {
    const std::string name = invocation.text("PARTITION");
    if (name.empty()) throw Stop{refuse({{"E8449", "the partition's name is empty.", "Give its name or its P_Key."}})};
    return "/v1/partitions/" + path_segment(name);
}

// The daemon checks each value. `list` is the field that gets the members.
std::string tenant_body(const Invocation& invocation, const char* list) {
    std::vector<std::string> fields;
    const auto add = [&](std::string_view name, std::string_view json) {
        fields.push_back(fmt::format("\"{}\":{}", name, json));
    };
    for (const char* name : {"NAME", "--pkey", "--mtu", "--rate"})
        if (invocation.has(name)) add(lower_case(words(name, "-")[0]), json_string(invocation.text(name)));
    if (invocation.has("--limited")) add("membership", json_string("limited"));
    if (invocation.has("--index0")) add("index0", "true");
    if (const std::string state = lower_case(invocation.text("--ipoib")); invocation.has("--ipoib")) {
        const bool is_on = state == "on" || state == "true", is_off = state == "off" || state == "false";
        add("ipoib", is_on ? "true" : is_off ? "false" : json_string(state));
    }
    if (invocation.has("MEMBER")) {
        std::vector<std::string> members;
        for (const std::string& member : invocation.values.at("MEMBER")) members.push_back(json_string(member));
        add(list, fmt::format("[{}]", fmt::join(members, ",")));
    }
    return fmt::format("{{{}}}", fmt::join(fields, ","));
}

void print_member_changes(const JsonValue& changes) {
    Table table({"MEMBER", "PORT GUID", "NOW", "WOULD BE"});
    for (const JsonValue& change : changes.items())
        table.add({change["present"] ? with_virtual_port(change["node"].raw(), change["virtual_port"]) : "(absent)",
                   change["guid"], change["before"], change["after"].raw() + (change["index0"] ? ", at index 0" : "")});
    if (!changes.items().empty()) table.print();
}

Exit order_tenant(const Invocation& invocation, Question question) {
    question.is_action = true;
    if (invocation.has("--dry-run")) question.fixed.emplace("dry_run", "true");
    const JsonValue answer = ask(invocation, question);
    if (invocation.has("--json")) {
        fmt::print("{}\n", answer.json(2));
        return Exit::fine;
    }
    if (answer["dry_run"]) print_member_changes(answer["changes"]);
    print_outcome(answer);
    return Exit::fine;
}

decltype(Command::run) changes_members(const char* list) {
    return [list](const Invocation& in) {
        return order_tenant(in, {.path = path_of_partition(in), .body = tenant_body(in, list)});
    };
}

Command tenant_command(const char* verb, const char* summary, const std::vector<std::vector<Parameter>>& groups,
                       decltype(Command::run) run, const char* footer) {
    std::vector<Parameter> own;
    for (const auto& group : groups) own.insert(own.end(), group.begin(), group.end());
    own.insert(own.end(),
               {{"--dry-run", "", "Only show who would gain and lose"},
                {"--timeout", "SECONDS", "How long to wait for the members to acknowledge it; 60 by default"},
                json_parameter()});
    return {fmt::format("partitions {}", verb), summary, with_daemon_flags(std::move(own)), std::move(run), footer};
}

}  // namespace

std::vector<Command> tenant_commands() {
    const Parameter partition{"PARTITION", "TEXT", "The tenant's name or P_Key"};
    const Parameter members{"MEMBER", "TEXT", "Hosts or port GUIDs", true};
    const Parameter any_members{"MEMBER", "TEXT", "All its members: hosts or port GUIDs", true, true};
    const std::vector<Parameter> role{{"--limited", "", "These members can talk only to full ones"},
                                      {"--index0", "", "Put the key at index 0 of their P_Key tables"}};
    const std::vector<Parameter> ipoib{{"--ipoib", "on|off", "Whether it has a broadcast group; at first on"},
                                       {"--mtu", "BYTES", "That group's MTU; at first 2048"},
                                       {"--rate", "CODE", "That group's rate, as in partitions.conf; at first 3"}};
    constexpr const char* member_naming = "A host's name means all its ports. A member may end in =full or =limited.";
    const auto create = [](const Invocation& in) {
        return order_tenant(in, {.path = "/v1/partitions", .body = tenant_body(in, "members")});
    };
    const auto erase = [](const Invocation& in) {
        return order_tenant(in, {.path = path_of_partition(in), .method = "DELETE"});
    };
    return {
        tenant_command("create", "Make a tenant: a partition that needs no file",
                       {{{"NAME", "TEXT", "Its name"}, any_members, {"--pkey", "PKEY", "By default, one that is free"}},
                        role,
                        ipoib},
                       create, member_naming),
        tenant_command("add", "Add members to a tenant, or change their membership", {{partition, members}, role},
                       changes_members("add"), member_naming),
        tenant_command("remove", "Take members out of a tenant", {{partition, members}}, changes_members("remove"), ""),
        tenant_command("set", "Replace a tenant's members, or change its IPoIB",
                       {{partition, any_members}, role, ipoib}, changes_members("members"),
                       "With no MEMBER, the members stay."),
        tenant_command("delete", "Delete a tenant, and take its key from every port", {{partition}}, erase, ""),
    };
}

}  // namespace weft::cli
