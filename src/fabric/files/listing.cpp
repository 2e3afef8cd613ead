// Parses the node records of ibnetdiscover and ibsim. A line of no known form, such as a prompt or a tool's warning, is
// skipped.
#include "fabric/files/listing.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "fabric/files/cable_list.hpp"

namespace weft {
namespace {

// Twice what LIDs allow: a dump may be of a fabric that has outgrown them.
constexpr std::size_t node_limit = 100'000;
constexpr std::size_t port_limit = 1'000'000;

// "lid 12 lmc 0"
StatedLid take_lid(Cursor& cursor) {
    const Lid lid = as_lid(cursor.number_in("lid", "").value_or(0));
    return {lid, static_cast<std::uint8_t>(cursor.number_in("lmc", "").value_or(0) & 7)};
}

// ibsim's masks of what is enabled, as in "w=2 s=7 e=2". A link runs at the best of them.
std::optional<LinkRate> rate_from_masks(std::string_view text) {
    std::optional<LinkRate> rate;
    for (const std::string_view word : words(text)) {
        const std::uint64_t mask = word.find('=') == 1 ? parse_number(word.substr(2)).value_or(0) & 15 : 0;
        if (mask == 0) continue;
        const int best = static_cast<int>(std::bit_width(mask)) - 1;
        if (!rate) rate.emplace();
        if (word[0] == 'w') rate->width = std::array{Width::x1, Width::x4, Width::x8, Width::x12}[best];
        if (word[0] == 's') rate->speed = std::max(rate->speed, static_cast<Speed>(std::min(best, 2)));
        if (word[0] == 'e') rate->speed = static_cast<Speed>(static_cast<int>(Speed::fdr) + best);
    }
    return rate;
}

// A port number may be followed, in any order, by its label on the chassis ("[ext 3]"), by ibdiagnet's label ("(1)" or
// "(1/12/2)"), and by its GUID, also in parentheses. The largest such number is taken as the GUID.
Guid take_port_guid(Cursor& cursor, std::uint64_t port) {
    std::uint64_t guid = 0;
    for (;;) {
        if (cursor.number_in("[ext", "]")) continue;
        if (const auto number = cursor.number_in("(", ")", 16))
            guid = std::max(guid, *number == port ? 0 : *number);
        else if (!cursor.rest().starts_with('(') ||
                 !cursor.take_within(")", std::min<std::size_t>(cursor.rest().find('"'), 32)))
            return Guid{guid};
    }
}

class NodeGrammar {
public:
    explicit NodeGrammar(FileErrors& errors) : errors_(errors) {}

    void read(const Line& line) {
        Cursor cursor(line.text);
        if (Cursor ahead = cursor; const auto port = ahead.number_in("[", "]")) return read_port(line, *port, ahead);
        if (read_setting(cursor)) return;
        const auto type = take_node_type(cursor);
        const auto port_count = cursor.number();
        if (type && port_count) read_header(line, *type, *port_count, cursor);
    }

    std::vector<ListedNode> nodes;

private:
    // Lines like "vendid=0x2c9", which describe the node whose header follows.
    bool read_setting(Cursor cursor) {
        const auto value = [&](std::string_view key) {
            Cursor ahead = cursor;
            const auto number = ahead.take(key) ? ahead.number_in("=", "") : std::nullopt;
            if (number) cursor = ahead;
            return number;
        };
        if (const auto vendor = value("vendid")) return next_.node.vendor_id = *vendor & 0xFF'FFFF, true;
        if (const auto device = value("devid")) return next_.node.device_id = *device, true;
        if (const auto system = value("sysimgguid")) return next_.node.system_guid = Guid{*system}, true;
        for (const std::string_view key : {"switchguid", "caguid", "hcaguids", "rtguid", "routerguid"})
            if (const auto guid = value(key)) {
                next_.node.guid = Guid{*guid};
                next_.management_guid = take_port_guid(cursor, 0);
                return true;
            }
        return false;
    }

    // Take the GUID from an earlier line, or from a name like "S-0002c903007b78b0", or else number the node as ibsim
    // does.
    void settle_guid(ListedNode& listed) {
        Node& node = listed.node;
        if (!node.guid && listed.key.size() == 18 && listed.key[1] == '-')
            node.guid = Guid{parse_number(std::string_view(listed.key).substr(2), 16).value_or(0)};
        std::uint64_t& next = next_guids_[static_cast<std::size_t>(node.type) - 1];
        if (!node.guid) node.guid = Guid{next};
        next = node.guid.value() + 1 + (node.is_switch() ? 0 : listed.port_count);
        if (!node.system_guid) node.system_guid = node.guid;
    }

    void read_header(const Line& line, NodeType type, std::uint64_t port_count, Cursor cursor) {
        if (cursor.rest().find('"') == std::string_view::npos && nodes.empty()) return;  // prose: "Switch 3 is new"
        const auto key = cursor.quoted();
        if (!key) return errors_.garbled(line, R"(Switch 36 "S-0002c90300001000" # "leaf01")");
        ListedNode& listed = nodes.emplace_back(std::exchange(next_, {}));
        listed.line = line;
        listed.key = *key;
        listed.port_count = port_count;
        listed.node.type = type;
        settle_guid(listed);

        cursor.take_through("#");
        listed.node.description = cursor.quoted_greedily().value_or(*key);
        listed.enhanced_port0 = cursor.take_through("enhanced");
        if (cursor.take_through("port")) cursor.number();
        listed.management_lid = take_lid(cursor);
    }

    void read_port(const Line& line, std::uint64_t number, Cursor cursor) {
        if (nodes.empty() && cursor.rest().find("\"[") == std::string_view::npos) return;  // a shell's "[1] 4242"
        ListedPort port{.line = line, .number = number, .guid = take_port_guid(cursor, number)};
        const auto peer = cursor.quoted();
        const auto peer_port = cursor.number_in("[", "]");
        if (!peer || (!peer_port && cursor.rest().starts_with('[')))
            return errors_.garbled(line, R"([1] "leaf01"[12])");
        if (nodes.empty()) return errors_.port_without_node(line);
        port.peer = *peer;
        port.peer_port = peer_port.value_or(1);
        port.rate = rate_from_masks(cursor.rest().substr(0, cursor.rest().find('#')));
        if (cursor.take_through("#")) {
            port.lid = take_lid(cursor);
            cursor.quoted_greedily();
            for (const std::string_view word : words(cursor.rest(), " \t\xC2\xA0\x1B"))
                if (const auto rate = parse_link_rate(word)) port.rate = rate;
        }
        nodes.back().add(std::move(port));
    }

    FileErrors& errors_;
    ListedNode next_;
    std::array<std::uint64_t, 3> next_guids_{0x10'0000, 0x20'0000, 0x30'0000};  // by NodeType
};

}  // namespace

Diagnostics FileErrors::in_order() const {
    Diagnostics sorted = errors_;
    std::ranges::stable_sort(sorted, {}, [](const Diagnostic& error) { return error.place.line; });
    return sorted;
}

void FileErrors::garbled(const Line& line, std::string_view example) {
    add("E4001", line, "this line is cut short or garbled.", fmt::format("It should read like: {}", example));
}

void FileErrors::port_without_node(const Line& line) {
    add("E4002", line, "this port comes before any node that it could belong to.",
        "A part of the file may be missing: capture it again, whole.");
}

std::optional<NodeType> take_node_type(Cursor& cursor) {
    if (cursor.take("switch") || cursor.take("sw")) return NodeType::switch_node;
    if (cursor.take("hca") || cursor.take("ca")) return NodeType::adapter;
    if (cursor.take("router") || cursor.take("rt")) return NodeType::router;
    return std::nullopt;
}

Lid as_lid(std::uint64_t number) { return Lid{std::min<std::uint64_t>(number, permissive_lid.value())}; }

std::vector<ListedNode> list_nodes(std::string_view text, FileErrors& errors) {
    // A terminal's log may hold the output of several tools. Node records carry the most detail, so lists of cables are
    // used only if there are none.
    FileErrors cable_errors = errors;
    NodeGrammar records(errors);
    CableGrammar cables(cable_errors);
    Line last{};
    const auto is_too_large = [&] { return records.nodes.size() > node_limit || cables.lines.size() > port_limit; };
    for_each_line(text, [&](const Line& line) {
        last = line;
        if (!cables.read(line)) records.read(line);
        return !is_too_large() && !errors.full();
    });
    if (records.nodes.empty() && !errors.any() && !is_too_large()) {
        errors = cable_errors;
        records.nodes = nodes_of_cables(std::exchange(cables.lines, {}), errors);
    }
    if (is_too_large())
        errors.add(
            "E4003", last,
            fmt::format("there are more than {} or {}.", counted(node_limit, "node"), counted(port_limit, "port")),
            "A subnet holds at most 49,151 ports with LIDs. Give one subnet at a time.");
    return std::move(records.nodes);
}

}  // namespace weft
