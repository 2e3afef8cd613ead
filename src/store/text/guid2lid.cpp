#include "store/text/guid2lid.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <iterator>

#include "base/result.hpp"
#include "base/text.hpp"

namespace weft {
namespace {

constexpr std::size_t most_warnings = 20;
constexpr std::uint64_t most_lids_per_port = 128;

// Fails with the cause.
Result<LidEntry, std::string_view> parse_entry(std::span<const std::string_view> fields) {
    using namespace std::string_view_literals;
    if (fields.size() != 3) return "this is not a port GUID and two LIDs"sv;
    const auto guid = parse_number(fields[0], 16);
    const auto first = parse_number(fields[1]);
    const auto last = parse_number(fields[2]);
    if (!guid || *guid == 0 || !first || !last) return "these are not three numbers"sv;
    if (*first == 0 || *last > last_unicast_lid.value() || *last < *first || *last - *first >= most_lids_per_port)
        return "this is not a range of up to 128 unicast LIDs"sv;
    return LidEntry{Guid{*guid}, Lid{*first}, Lid{*last}};
}

}  // namespace

Guid2Lid parse_guid2lid(std::string_view text, const std::string& file) {
    Guid2Lid parsed;
    absl::flat_hash_set<Guid> guids;
    std::vector<bool> taken(last_unicast_lid.value() + 1);

    const auto add = [&](const LidEntry& entry) -> std::string_view {
        const auto first = taken.begin() + entry.first.value();
        const auto end = taken.begin() + entry.last.value() + 1;
        if (std::find(first, end, true) != end) return "an earlier line has one of these LIDs";
        if (!guids.insert(entry.port).second) return "an earlier line has this GUID";
        std::fill(first, end, true);
        parsed.entries.push_back(entry);
        return {};
    };

    for (const Line& line : lines(text)) {
        const auto fields = words(line.text.substr(0, line.text.find('#')));
        if (fields.empty()) continue;
        const auto entry = parse_entry(fields);
        const std::string_view cause = entry ? add(*entry) : entry.error();
        if (!cause.empty() && parsed.warnings.size() < most_warnings)
            parsed.warnings.push_back({"W1010",
                                       fmt::format("{}, so the line is passed over.", cause),
                                       "A line reads like 0x0002c90300001234 0x0010 0x0010. A port with no line keeps "
                                       "the LID that it holds, or gets a new one.",
                                       {file, line.number, 0, std::string(line.text)}});
    }
    return parsed;
}

std::string format_guid2lid(std::span<const LidEntry> entries) {
    std::string text;
    // OpenSM needs the empty line: it ends an entry.
    for (const LidEntry& entry : entries)
        fmt::format_to(std::back_inserter(text), "{} {:#06x} {:#06x}\n\n", entry.port, entry.first, entry.last);
    return text;
}

}  // namespace weft
