#include "config/lists.hpp"

#include <absl/container/flat_hash_map.h>

namespace weft {
namespace {

constexpr std::string_view column_separators = " \t,;";

// Without 0x, sixteen digits or a letter can only be hexadecimal.
std::optional<Guid> read_guid(Source& source, std::string_view word) {
    word = unquoted(word);
    std::optional<std::uint64_t> number =
        word.size() == 16 || !parse_c_number(word) ? parse_number(word, 16) : std::nullopt;
    if (number.value_or(0) == 0) number = source.number(word, "a GUID", 1, UINT64_MAX);
    return number ? std::optional(Guid{*number}) : std::nullopt;
}

std::vector<std::uint64_t> read_columns(Source& source, std::span<const std::string_view> row, GuidColumns columns) {
    std::vector<std::uint64_t> numbers;
    const auto read = [&](std::string_view what, std::uint64_t least, std::uint64_t most) {
        const std::size_t at = numbers.size() + 1;
        const std::string_view word = at < row.size() ? row[at] : row.back().substr(row.back().size());
        numbers.push_back(source.number(word, what, least, most).value_or(0));
    };
    if (columns == GuidColumns::none) return numbers;
    if (columns == GuidColumns::id)
        read("an ID", 0, UINT64_MAX);
    else
        read("a port number", columns == GuidColumns::ports ? 1 : 0, 254);
    if (columns == GuidColumns::port_and_weight) read("a weight", 1, 255);
    while (columns == GuidColumns::ports && numbers.size() + 1 < row.size()) read("a port number", 1, 254);
    return numbers;
}

}  // namespace

std::vector<GuidEntry> read_guid_list(Source& source, GuidColumns columns) {
    std::vector<GuidEntry> entries;
    absl::flat_hash_map<std::pair<Guid, std::uint64_t>, std::size_t> first_lines;
    const bool by_port = columns == GuidColumns::port || columns == GuidColumns::port_and_weight;
    for (const Line& line : source.statements()) {
        const auto row = words(line.text, column_separators);
        if (row.empty() || source.is_hopeless()) continue;
        const auto guid = read_guid(source, row[0]);
        if (!guid) continue;
        GuidEntry entry{*guid, read_columns(source, row, columns), line.number};
        const auto [first, is_new] = first_lines.try_emplace({*guid, by_port ? entry.numbers[0] : 0}, line.number);
        if (!is_new) {
            source.report("W5020", row[0], fmt::format("{} is on line {} already.", *guid, first->second),
                          "The first line counts. Remove one of them.");
            continue;
        }
        // A name may follow, but a second GUID would be lost.
        if (const std::size_t used = entry.numbers.size() + 1; row.size() > used && row[used].starts_with("0x"))
            source.report("W5021", row[used], "the rest of this line is not read.", "Write one entry to a line.");
        entries.push_back(std::move(entry));
    }
    return entries;
}

std::vector<PrefixRoute> read_prefix_routes(Source& source) {
    std::vector<PrefixRoute> routes;
    const auto read = [](std::string_view word) { return word == "*" ? 0 : parse_number(word, 16); };
    for (const Line& line : source.statements()) {
        const auto row = words(line.text, column_separators);
        if (row.size() == 2 && read(row[0]) && read(row[1]))
            routes.push_back({*read(row[0]), Guid{*read(row[1])}});
        else
            source.report("E5022", row.size() > 1 && read(row[0]) ? row.back() : line.text,
                          "this is not a subnet prefix and a router's port GUID.",
                          "Write two hexadecimal numbers. Either may be * for any.");
    }
    return routes;
}

std::map<Guid, std::string> read_node_names(Source& source) {
    std::map<Guid, std::string> names;
    for (const Line& line : source.statements()) {
        const Halves halves = divide(line.text, column_separators);
        const auto guid = read_guid(source, halves.before);
        const std::string_view name = unquoted(halves.after);
        if (guid && (name.empty() || name.size() > 256))
            source.report("E5023", halves.after, "a name of 1 to 256 bytes must follow the GUID.",
                          "Write it as in: 0x0002c90300001234 \"leaf07\"");
        else if (guid)
            names.try_emplace(*guid, name);
    }
    return names;
}

}  // namespace weft
