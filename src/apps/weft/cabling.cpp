// `weft cabling` and `weft diff`: hold a fabric, from a file or the running daemon, against a plan or another fabric.
// The comparison runs in this process, so a plan needs no token and costs the manager nothing.
#include "api/endpoints/cabling.hpp"

#include <algorithm>

#include "apps/weft/inputs.hpp"
#include "apps/weft/live/client.hpp"
#include "apps/weft/live/table.hpp"
#include "base/text.hpp"
#include "config/cabling/plan_file.hpp"
#include "config/files/lists.hpp"
#include "fabric/descriptions.hpp"

namespace weft::cli {
namespace {

struct NamedFabric {
    Topology topology;
    OwnDescriptions own;
};

NamedFabric fetch_named_fabric(const Invocation& invocation) {
    const JsonValue answer = ask(invocation, {"/v1/cabling/fabric"});
    NamedFabric fabric{value_or_stop(read_fabric(answer["fabric"].raw(), "weftd's fabric")).topology};
    for (const auto& [guid, description] : answer["own_descriptions"].fields())
        if (const NodeId node = fabric.topology.find_node(parse_guid(guid)))
            fabric.own.emplace_back(node, description.raw());
    return fabric;
}

void apply_node_name_map(const std::string& path, NamedFabric& fabric) {
    const std::string text = read_input(path, policy_file_limit);
    Diagnostics found;
    Source source(path, text, found);
    for (const auto& [guid, name] : read_node_names(source))
        if (const NodeId node = fabric.topology.find_node(guid)) {
            fabric.own.emplace_back(node, fabric.topology[node].description);
            fabric.topology.describe(node, name);
        }
    if (has_errors(found)) throw Stop{refuse(found)};
    report(found);
}

// From the file that `argument` names, or else from the daemon.
NamedFabric load_named_fabric(const Invocation& invocation, const std::string& argument) {
    const bool is_file = invocation.has(argument);
    const auto is_given = [&](const Parameter& flag) { return invocation.has(flag.names); };
    if (is_file ? std::ranges::any_of(with_daemon_flags({}), is_given) : invocation.has("--node-name-map"))
        throw Stop{
            refuse({{"E3125", "--node-name-map is for a fabric's file, and the flags that say where weftd is are not.",
                     "Give a file, or leave it out for the running fabric, which has weftd's node name map."}})};
    if (!is_file) return fetch_named_fabric(invocation);
    NamedFabric fabric{load_fabric(invocation.text(argument))};
    if (invocation.has("--node-name-map")) apply_node_name_map(invocation.text("--node-name-map"), fabric);
    return fabric;
}

CablingReport compare(const Invocation& invocation, const std::string& plan_path, const std::string& fabric_argument,
                      FasterCables faster) {
    const CablingPlan plan = value_or_stop(read_cabling_plan(read_input(plan_path, fabric_file_limit), plan_path));
    const NamedFabric fabric = load_named_fabric(invocation, fabric_argument);
    CablingReport found = check_cabling(plan, fabric.topology, fabric.own, faster);
    if (!found.errors.empty()) throw Stop{refuse(found.errors)};
    return found;
}

void print_labelled(std::string_view label, Colour colour, std::string_view text) {
    fmt::print("{}{}\n", coloured(fmt::format("{:<12}", printable(label)), colour), printable(text));
}

// "2 missing, 1 slow"
std::string tally_of_kinds(const std::vector<JsonValue>& items) {
    std::vector<std::string> parts;
    for (auto first = items.begin(); first != items.end();) {
        const std::string kind = to_string((*first)["kind"]);
        const auto end =
            std::find_if(first, items.end(), [&](const JsonValue& each) { return to_string(each["kind"]) != kind; });
        parts.push_back(fmt::format("{} {}", end - first, kind));
        first = end;
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

void print_cabling_check(const JsonValue& answer) {
    constexpr std::size_t most_notes = 10;
    const std::vector<JsonValue> differences = answer["differences"].items(), notes = answer["notes"].items();
    for (const JsonValue& each : differences) {
        print_labelled(each["kind"].raw(), Colour::bad, each["text"].raw());
        if (!each["moves"].items().empty()) print_labelled("", Colour::none, each["remedy"].raw());
    }
    for (std::size_t at = 0; at < std::min(notes.size(), most_notes); ++at)
        print_labelled("note", Colour::warning, notes[at]["text"].raw());
    if (notes.size() > most_notes)
        print_labelled("note", Colour::warning,
                       fmt::format("There are {} more; --json lists them.", notes.size() - most_notes));
    const std::string cables = counted(answer["planned_cables"].count(), "cable");
    if (differences.empty())
        fmt::print("The fabric agrees with the plan: {}.\n", cables);
    else
        fmt::print("{}: {}. Right: {} of {}.\n", counted(differences.size(), "difference"), tally_of_kinds(differences),
                   fmt::group_digits(answer["right_cables"].count()), cables);
}

void print_fabric_changes(const JsonValue& answer) {
    std::vector<JsonValue> changes = answer["differences"].items();
    std::ranges::move(answer["notes"].items(), std::back_inserter(changes));
    for (const JsonValue& each : changes) print_labelled(each["kind"].raw(), Colour::warning, each["text"].raw());
    if (changes.empty())
        fmt::print("The fabrics are the same: {}.\n", counted(answer["planned_cables"].count(), "cable"));
    else
        fmt::print("{}: {}.\n", counted(changes.size(), "difference"), tally_of_kinds(changes));
}

void print_cabling(const Invocation& invocation, const JsonValue& answer, void (*print)(const JsonValue&)) {
    if (invocation.has("--json"))
        fmt::print("{}\n", answer.json(2));
    else
        print(answer);
}

JsonValue check_by_daemon(const Invocation& invocation) {
    JsonValue answer = invocation.has("--node-name-map") ? JsonValue() : ask(invocation, {"/v1/cabling"});
    if (answer["plan"].is_null())
        throw Stop{refuse({{"E3126", "there is no plan to check against.",
                            "Give one, or set weftd's cabling_plan_file. `weft cabling export` writes a first one."}})};
    for (const JsonValue& error : answer["errors"].items()) fmt::print(stderr, "{}\n", diagnostic_text(error));
    if (!answer["errors"].items().empty()) throw Stop{Exit::bad_input};
    return answer;
}

Exit run_cabling_check(const Invocation& invocation) {
    const JsonValue answer = invocation.has("PLAN")
                                 ? JsonValue::parse(api::cabling_json(
                                       compare(invocation, invocation.text("PLAN"), "FABRIC", FasterCables::ignored)))
                                 : check_by_daemon(invocation);
    print_cabling(invocation, answer, print_cabling_check);
    return answer["agrees"] ? Exit::fine : Exit::found_trouble;
}

Exit run_cabling_export(const Invocation& invocation) {
    fmt::print("{}", write_cabling_plan(plan_of(load_named_fabric(invocation, "FABRIC").topology)));
    return Exit::fine;
}

Exit run_diff(const Invocation& invocation) {
    const CablingReport found = compare(invocation, invocation.text("A"), "B", FasterCables::noted);
    print_cabling(invocation, JsonValue::parse(api::cabling_json(found)), print_fabric_changes);
    return found.agrees() && found.notes.empty() ? Exit::fine : Exit::found_trouble;
}

// The command's `own` parameters, followed by those that say which fabric is meant.
std::vector<Parameter> with_fabric_or_daemon(std::vector<Parameter> own, const char* name) {
    own.push_back({name, "FILE", fabric_parameter().help + ". Without it, the running fabric", false, true});
    own.push_back({"--node-name-map", "FILE", "Names for that file's nodes, by GUID"});
    return with_daemon_flags(std::move(own));
}

}  // namespace

std::vector<Command> cabling_commands() {
    const Parameter plan{"PLAN", "FILE",
                         "CSV with the columns From, From Port, To, To Port and perhaps Rate, or a fabric's file. "
                         "Without it, weftd's cabling_plan_file",
                         false, true};
    return {{"cabling check", "Show the cables that are missing, miswired, unexpected or slow",
             with_fabric_or_daemon({plan, json_parameter()}, "FABRIC"), run_cabling_check,
             "The exit status is 0 if the fabric agrees with the plan, and 1 if not."},
            {"cabling export", "Print the cables as CSV, for a spreadsheet or as a plan",
             with_fabric_or_daemon({}, "FABRIC"), run_cabling_export},
            {"diff", "Show what has changed from one fabric to another",
             with_fabric_or_daemon({{"A", "FILE", "The earlier fabric"}, json_parameter()}, "B"), run_diff,
             "The exit status is 1 if a cable, a rate, a device or a name differs."}};
}

}  // namespace weft::cli
