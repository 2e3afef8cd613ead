#include "dumps/readers.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <optional>

#include "base/text.hpp"
#include "fabric/files/cursor.hpp"

namespace weft {
namespace {

// A line of a few bytes can claim a table of 48 KB, so the count of tables needs a limit of its own.
constexpr std::size_t switch_limit = 16'384;

// What is wrong with a line, as a clause; nothing if it is fine.
using Complaint = std::optional<std::string>;

// Dumps of LFTs and of hop counts have the same form: a heading for each switch, and under it lines that start with a
// LID.
template <class Dump>
class SectionReader {
public:
    using Contents = decltype(Dump::Section::contents);
    using ReadRow = Complaint (*)(Contents&, Lid, Cursor&);

    SectionReader(const std::string& file, ReadRow row_reader) : row_reader_(row_reader) { dump_.file = file; }

    Result<Dump> read(std::string_view text, std::string_view expected) && {
        std::optional<Diagnostic> error;
        for_each_line(text, [&](const Line& line) {
            if (const Complaint complaint = read_line(Cursor(line.text), line.number))
                error = {"E4301",
                         *complaint + ".",
                         "Correct the line, or capture the dump again.",
                         {dump_.file, line.number, 0, std::string(line.text)}};
            return !error;
        });
        if (error) return *error;
        if (!any_row_)
            return Diagnostic{"E4302", "holds no switch's table.", fmt::format("Give {}.", expected), {dump_.file}};
        return std::move(dump_);
    }

private:
    Complaint read_line(Cursor cursor, std::size_t number) {
        if (Cursor row = cursor; row.take("0x")) return in_multicast_ ? Complaint{} : read_row(cursor);
        // Word by word, since any blanks may stand between.
        if (Cursor ahead = cursor; ahead.take("multicast") && ahead.take("mlids")) {
            in_multicast_ = true;
        } else if ((cursor.take("unicast") && cursor.take("lids")) || cursor.take("switch:")) {
            return start_section(cursor.take_through("guid") ? cursor.number(16) : std::nullopt, number);
        } else if (cursor.take("dump_ucast_routes:") || cursor.take("osm_ucast_mgr_dump_ucast_routes:") ||
                   cursor.take("__osm_ucast_mgr_dump_ucast_routes:")) {
            return start_section(cursor.number_in("switch", "", 16), number);
        }
        return {};
    }

    // ibroute may be run on one switch several times, for different ranges of LIDs.
    Complaint start_section(std::optional<std::uint64_t> guid, std::size_t line) {
        if (!guid) return "this heading does not give the switch's GUID";
        const auto [known, is_new] = sections_.try_emplace(Guid{*guid}, dump_.switches.size());
        if (is_new) dump_.switches.push_back({Guid{*guid}, line});
        if (dump_.switches.size() > switch_limit)
            return fmt::format("there are more than {}", counted(switch_limit, "switch", "switches"));
        current_ = known->second;
        in_multicast_ = false;
        return {};
    }

    Complaint read_row(Cursor cursor) {
        const auto number = cursor.number();
        if (number && Lid{*number}.value() == *number && Lid{*number}.is_multicast())
            return "this entry is for a multicast group, and not for a unicast LID";
        if (dump_.switches.empty()) return "this entry comes before any switch's heading";
        if (!number || *number > last_unicast_lid.value()) return "this entry does not start with a unicast LID";
        const Lid lid{*number};
        cursor.take(":");
        if (Complaint complaint = row_reader_(dump_.switches[current_].contents, lid, cursor)) return complaint;
        any_row_ = true;
        if (!dump_.holders.has(lid)) dump_.holders.resize(lid.value() + 1);
        if (!dump_.holders[lid] && cursor.take_through("portguid"))
            dump_.holders[lid] = Guid{cursor.number(16).value_or(0)};
        return {};
    }

    ReadRow row_reader_;
    Dump dump_;
    absl::flat_hash_map<Guid, std::size_t> sections_;
    std::size_t current_ = 0;
    bool in_multicast_ = false;
    bool any_row_ = false;
};

Complaint read_entry(Lft& table, Lid lid, Cursor& cursor) {
    if (cursor.take("unreachable")) return {};
    const std::string_view word = cursor.word();
    const auto port = parse_number(word.substr(0, word.find_first_of(":#")));
    if (!port || *port > no_port.value()) return "this entry has no port number from 0 to 255";
    if (table[lid] != no_port && table[lid] != PortNum{*port})
        return fmt::format("an earlier line gives this switch port {} for LID {}; the file may hold two dumps",
                           table[lid], lid);
    table.set(lid, PortNum{*port});
    return {};
}

// Hop counts in hexadecimal, for port 0 and on. Port 0 holds the least, and ff means "no way".
Complaint read_hops(NearestPorts& nearest, Lid lid, Cursor& cursor) {
    std::vector<std::uint64_t> hops;
    while (const auto count = cursor.number(16)) hops.push_back(*count);
    if (hops.empty() || hops.size() > no_port.value() || std::ranges::max(hops) > 0xFF ||
        !(cursor.rest().empty() || cursor.rest().starts_with('#')))
        return "this row is not a hop count from 00 to ff for each port";
    const std::uint64_t least =
        std::min<std::uint64_t>(0xFE, hops.size() > 1 ? *std::min_element(hops.begin() + 1, hops.end()) : 0);
    NearestPorts::Row& row =
        nearest.rows.emplace_back(NearestPorts::Row{lid, 0, static_cast<std::uint32_t>(nearest.ports.size())});
    for (std::size_t port = 1; port < hops.size(); ++port)
        if (hops[port] == least) nearest.ports.emplace_back(port);
    row.count = nearest.ports.size() - row.first;
    return {};
}

}  // namespace

Result<StoredTables> read_tables(std::string_view text, const std::string& file) {
    return SectionReader<StoredTables>(file, read_entry)
        .read(text, "opensm-lfts.dump, or the output of dump_fts or ibroute");
}

Result<StoredHops> read_hop_matrix(std::string_view text, const std::string& file) {
    return SectionReader<StoredHops>(file, read_hops).read(text, "opensm-lid-matrix.dump");
}

}  // namespace weft
