// Parses one line of `ibnetdiscover -p`, iblinkinfo or opensm-subnet.lst. A node description may hold any punctuation,
// so its end is found by checking that the rest of the line parses.
#include "fabric/files/cable_list.hpp"

namespace weft {
namespace {

// The speed of one physical lane: "2.5", "14", "53.125 Gbps" or "10.0 Gbps (FDR10)". Some tools print the signalling
// rate and some the data rate, so take the fastest speed that the number reaches.
std::optional<LinkRate> take_lane_speed(Cursor cursor, std::optional<std::uint64_t> width) {
    std::optional<LinkRate> rate = parse_link_rate(fmt::format("{}xSDR", width.value_or(0)));
    if (!rate) return std::nullopt;
    if (Cursor(cursor).take_through("fdr10")) return LinkRate{rate->width, Speed::fdr10};
    const auto gigabits = cursor.number();
    if (!gigabits) return std::nullopt;
    for (const Speed speed : {Speed::ddr, Speed::qdr, Speed::fdr, Speed::edr, Speed::hdr, Speed::ndr, Speed::xdr})
        if (LinkRate{Width::x1, speed}.megabits() / 1000 <= *gigabits) rate->speed = speed;
    return rate;
}

// "SW 18 17 0x00066a00ec002dd9"
std::optional<CableEnd> take_reported_end(Cursor& cursor) {
    const auto type = take_node_type(cursor);
    const auto lid = cursor.number();
    const auto port = cursor.number();
    const auto guid = cursor.number_in("0x", "", 16);
    if (!type || !lid || !port || !guid) return std::nullopt;
    return CableEnd{
        .type = type, .node_guid = Guid{*guid}, .port_guid = Guid{*guid}, .port = *port, .lid = as_lid(*lid)};
}

// "( 'node1' - 'leaf01' )", or at a port that is down "'leaf01'".
void take_reported_names(std::string_view text, CableLine& cable) {
    if (text.find('\'') == std::string_view::npos) return;
    text.remove_prefix(text.find('\'') + 1);
    text = text.substr(0, text.rfind('\''));
    cable.near.description = text;
    if (!cable.far) return;
    for (std::size_t close = text.find('\''); close != std::string_view::npos; close = text.find('\'', close + 1))
        if (Cursor after(text.substr(close + 1)); after.take("-") && after.take("'")) {
            cable.near.description = text.substr(0, close);
            cable.far->description = after.rest();
            return;
        }
}

// "{ CA-SM Ports:02 SystemGUID:... NodeGUID:... PortGUID:... VenID:0002C9 DevID:1017 Rev:00000000 "
std::optional<CableEnd> take_subnet_node(Cursor& cursor) {
    const auto type = cursor.take("{") ? take_node_type(cursor) : std::nullopt;
    if (!type) return std::nullopt;
    cursor.take("-sm");
    std::vector<std::uint64_t> values;
    for (const char* key : {"ports:", "systemguid:", "nodeguid:", "portguid:", "venid:", "devid:", "rev:"}) {
        const auto value = cursor.number_in(key, "", 16);
        if (!value) return std::nullopt;
        values.push_back(*value);
    }
    // Some versions print the device ID in the upper half of 32 bits.
    const std::uint64_t device = values[5] > 0xFFFF ? values[5] >> 16U : values[5];
    return CableEnd{.type = type,
                    .node_guid = Guid{values[2]},
                    .port_guid = Guid{values[3]},
                    .system_guid = Guid{values[1]},
                    .vendor_id = static_cast<std::uint32_t>(values[4] & 0xFF'FFFF),
                    .device_id = static_cast<std::uint16_t>(device),
                    .port_count = values[0]};
}

// What take_subnet_node() reads, and then "{leaf01} LID:0004 PN:01 }". The description ends at the first closing brace
// after which the rest parses.
std::optional<CableEnd> take_subnet_end(Cursor& cursor, bool is_last) {
    std::optional<CableEnd> end = take_subnet_node(cursor);
    const std::string_view text = cursor.rest();
    if (!end || !text.starts_with('{')) return std::nullopt;
    for (std::size_t close = text.find('}'); close != std::string_view::npos; close = text.find('}', close + 1)) {
        cursor = Cursor(text.substr(close + 1));
        const auto lid = cursor.number_in("lid:", "", 16);
        const auto port = cursor.number_in("pn:", "}", 16);
        if (Cursor next = cursor; !lid || !port || !(is_last ? next.take("phy=") : take_subnet_node(next).has_value()))
            continue;
        end->description = text.substr(1, close - 1);
        end->lid = as_lid(*lid);
        end->port = *port;
        return end;
    }
    return std::nullopt;
}

// "4   12[  ]": a LID, a port, and in brackets the port's label on its chassis, if any.
bool take_link_address(Cursor& cursor, CableEnd& end) {
    const auto lid = cursor.number();
    const auto port = cursor.number();
    if (!lid || !port || !cursor.take("[") || !cursor.take_within("]", 16)) return false;
    end.lid = as_lid(*lid);
    end.port = *port;
    return true;
}

// The part of an iblinkinfo line before "==(". With -l the line begins with a GUID and a description, and so needs no
// heading. Otherwise only an adapter's line begins with a GUID.
std::optional<CableEnd> take_link_start(Cursor& cursor, bool& needs_no_heading) {
    CableEnd end{.port_guid = Guid{cursor.number_in("0x", "", 16).value_or(0)}};
    const auto takes_rest = [&] { return take_link_address(cursor, end) && cursor.take("==("); };
    const std::string_view text = cursor.rest();
    needs_no_heading = end.port_guid && text.starts_with('"');
    if (!needs_no_heading) return takes_rest() ? std::optional(end) : std::nullopt;
    for (std::size_t close = text.find('"', 1); close != std::string_view::npos; close = text.find('"', close + 1)) {
        cursor = Cursor(text.substr(close + 1));
        end.description = Cursor(text.substr(1, close - 1)).rest();
        if (takes_rest()) return end;
    }
    return std::nullopt;
}

}  // namespace

bool CableGrammar::read(const Line& line) {
    const Cursor cursor(line.text);
    return read_port_report(line, cursor) || read_subnet_line(line, cursor) || read_link_heading(cursor) ||
           read_link(line, cursor);
}

// A line of `ibnetdiscover -p`. It gives port GUIDs but no node GUIDs, so each port of an adapter becomes a node of its
// own.
bool CableGrammar::read_port_report(const Line& line, Cursor cursor) {
    const auto near = take_reported_end(cursor);
    if (!near) return false;
    std::string rate(cursor.word());
    rate += cursor.word();
    // Word processors turn the hyphen into a dash.
    const bool cabled = cursor.take("-") || cursor.take("\u2013") || cursor.take("\u2014");
    CableLine cable{line, *near, cabled ? take_reported_end(cursor) : std::nullopt, parse_link_rate(rate)};
    if (cabled && !cable.far) {
        errors_.garbled(line, "CA 5 1 0x11 4x QDR - SW 2 18 0x20 ( 'node1' - 'leaf01' )");
        return true;
    }
    take_reported_names(cursor.rest(), cable);
    lines.push_back(cable);
    return true;
}

// A line of opensm-subnet.lst.
bool CableGrammar::read_subnet_line(const Line& line, Cursor cursor) {
    if (Cursor ahead = cursor; !ahead.take("{") || !take_node_type(ahead) || !ahead.take_within("ports:", 8))
        return false;
    const auto near = take_subnet_end(cursor, false);
    const auto far = near ? take_subnet_end(cursor, true) : std::nullopt;
    if (!far) {
        errors_.garbled(line, "{ CA Ports:01 ... {node1} LID:0005 PN:01 } { SW Ports:24 ... PN:12 } PHY=4x LOG=ACT");
        return true;
    }
    const auto width = cursor.number_in("phy=", "x");
    if (Cursor(cursor).take_through("log=dwn")) return true;
    lines.push_back({line, *near, far, cursor.take_through("spd=") ? take_lane_speed(cursor, width) : std::nullopt});
    return true;
}

// "Switch: 0x0002c90300001000 leaf01:" or "CA: node1 HCA-1:". Old versions have no colon after "Switch".
bool CableGrammar::read_link_heading(Cursor cursor) {
    const auto type = take_node_type(cursor);
    const bool has_colon = cursor.take(":");
    const Guid guid{type == NodeType::switch_node ? cursor.number_in("0x", "", 16).value_or(0) : 0};
    const std::string_view text = cursor.rest();
    const std::size_t end = text.rfind(':');
    if (!type || !(type == NodeType::switch_node ? bool(guid) : has_colon) || end == std::string_view::npos)
        return false;
    heading_ = {.type = type, .node_guid = guid, .port_guid = guid, .description = trimmed(text.substr(0, end))};
    return true;
}

bool CableGrammar::read_link(const Line& line, Cursor cursor) {
    bool needs_no_heading = false;
    const auto start = take_link_start(cursor, needs_no_heading);
    if (!start) return false;
    CableLine cable{line, *start};
    if (needs_no_heading) {
        cable.near.node_guid = start->port_guid;
    } else if (!heading_.type || (heading_.type == NodeType::switch_node) == bool(start->port_guid)) {
        errors_.port_without_node(line);
        return true;
    } else {
        // An adapter's own GUID is not printed, so that of its first port stands for it.
        if (!heading_.node_guid) heading_.node_guid = start->port_guid;
        cable.near.type = heading_.type;
        cable.near.node_guid = heading_.node_guid;
        cable.near.description = heading_.description;
    }

    Cursor state(cursor.rest().substr(0, cursor.rest().find("==>")));
    const auto width = state.number_in("", "x");
    cable.rate = take_lane_speed(state, width);
    const bool has_arrow = cursor.take_through("==>");
    const bool is_unplugged =
        cursor.rest().starts_with('[') || cursor.rest().starts_with('"') || state.take_through("down");
    const Guid guid{cursor.number_in("0x", "", 16).value_or(0)};
    if (CableEnd far{.node_guid = guid, .port_guid = guid}; has_arrow && take_link_address(cursor, far)) {
        far.description = trimmed(cursor.quoted_greedily().value_or(""));
        cable.far = far;
    } else if (!has_arrow || !is_unplugged) {
        errors_.garbled(line, R"(2 18[  ] ==( 4X 10.0 Gbps Active/ LinkUp)==> 5 1[  ] "node1" ( ))");
        return true;
    }
    lines.push_back(cable);
    return true;
}

}  // namespace weft
