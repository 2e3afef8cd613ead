#include "config/files/lists.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

namespace weft {
namespace {

constexpr std::string_view column_separators = " \t,;:=";

void pass_over_line(Source& source, const Diagnostic& mistake) {
    source.report({"W5024", mistake.cause, "The line is passed over. " + mistake.remedy, mistake.place});
}

// A GUID without 0x is still read as hexadecimal if it has sixteen digits or a letter.
Result<Guid> read_guid(const Source& source, std::string_view word) {
    word = unquoted(word);
    const auto hex = word.size() == 16 || !parse_c_number(word) ? parse_number(word, 16) : std::nullopt;
    if (hex.value_or(0) != 0) return Guid{*hex};
    const auto number = source.try_number(word, "a GUID", 1, UINT64_MAX);
    if (number) return Guid{*number};
    Diagnostic mistake = number.error();
    mistake.remedy = "Begin it with a GUID, as in 0x0002c90300001234.";
    return mistake;
}

// Splits a line into columns. A GUID written with colons stays in one piece, so that it is reported as a mistake
// instead of being read as several numbers.
std::vector<std::string_view> row_of(std::string_view line) {
    const std::string_view first = divide(line, " \t,;").before;
    return std::ranges::count(first, ':') > 2 ? std::vector{first} : words(line, column_separators);
}

Result<GuidEntry> read_entry(const Source& source, std::span<const std::string_view> row, GuidColumns columns) {
    struct Column {
        std::string_view what;
        std::uint64_t least, most;
    };
    std::vector<Column> wanted;
    if (columns == GuidColumns::id) wanted = {{"an ID", 0, UINT64_MAX}};
    if (columns == GuidColumns::port) wanted = {{"a port number", 0, 254}};
    if (columns == GuidColumns::port_and_weight) wanted = {{"a port number", 0, 254}, {"a weight", 1, 255}};
    if (columns == GuidColumns::ports)
        wanted.assign(std::max<std::size_t>(row.size() - 1, 1), {"a port number", 1, 254});

    const auto guid = read_guid(source, row[0]);
    if (!guid) return guid.error();
    GuidEntry entry{.guid = *guid, .line = source.line_of(row[0])};
    for (const auto& [what, least, most] : wanted) {
        const std::size_t at = entry.numbers.size() + 1;
        const auto number =
            source.try_number(at < row.size() ? row[at] : row.back().substr(row.back().size()), what, least, most);
        if (!number) return number.error();
        entry.numbers.push_back(*number);
    }
    return entry;
}

// The node name in the text after the GUID: what is between quotes, or else all of it.
std::string_view name_in(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(column_separators), text.size()));
    if (text.starts_with('"') || text.starts_with('\''))
        if (const std::size_t close = text.rfind(text[0]); close > 0) return text.substr(1, close - 1);
    text = unpunctuated(text);
    if (text.starts_with('"')) text.remove_prefix(1);
    if (text.ends_with('"') && std::ranges::count(text, '"') == 1) text.remove_suffix(1);
    return text;
}

}  // namespace

std::vector<GuidEntry> read_guid_list(Source& source, GuidColumns columns) {
    std::vector<GuidEntry> entries;
    absl::flat_hash_map<std::pair<Guid, std::uint64_t>, std::size_t> first_lines;
    const bool by_port = columns == GuidColumns::port || columns == GuidColumns::port_and_weight;
    for (const Line& line : source.statements()) {
        const auto row = row_of(line.text);
        if (row.empty()) continue;
        auto entry = read_entry(source, row, columns);
        if (!entry) {
            Diagnostic mistake = entry.error();
            if (columns == GuidColumns::none && row.size() == 1 && absl::ascii_isalpha(row[0][0]))
                mistake.remedy = "List GUIDs, one to a line: only NVIDIA's manager takes the name of a port group.";
            pass_over_line(source, mistake);
            continue;
        }
        const auto [first, is_new] =
            first_lines.try_emplace({entry->guid, by_port ? entry->numbers[0] : 0}, line.number);
        if (!is_new) {
            source.report("W5020", row[0], fmt::format("{} is on line {} already.", entry->guid, first->second),
                          "The first line counts. Remove one of them.");
            continue;
        }
        // Ignore a trailing remark, such as a host name, but warn of what looks like a second GUID.
        if (const std::size_t used = entry->numbers.size() + 1; row.size() > used && row[used].starts_with("0x"))
            source.report("W5021", row[used], "the rest of this line is not read.", "Write one entry to a line.");
        entries.push_back(*std::move(entry));
    }
    return entries;
}

std::vector<PrefixRoute> read_prefix_routes(Source& source) {
    std::vector<PrefixRoute> routes;
    const auto read = [](std::string_view word) { return word == "*" ? 0 : parse_number(unquoted(word), 16); };
    for (const Line& line : source.statements()) {
        const auto row = words(line.text, " \t,;");
        if (row.size() == 2 && read(row[0]) && read(row[1]))
            routes.push_back({*read(row[0]), Guid{*read(row[1])}});
        else if (!row.empty())
            source.report("W5022", row.size() > 1 && read(row[0]) ? row.back() : line.text,
                          "this is not a subnet prefix and a router's port GUID.",
                          "The line is passed over. Write two hexadecimal numbers; either may be * for any.");
    }
    return routes;
}

std::map<Guid, std::string> read_node_names(Source& source) {
    std::map<Guid, std::string> names;
    for (const Line& line : source.statements()) {
        const auto row = row_of(line.text);
        if (row.empty()) continue;
        const std::string_view rest(row[0].end(), line.text.end());
        const std::string_view name = name_in(rest);
        if (const auto guid = read_guid(source, row[0]); !guid)
            pass_over_line(source, guid.error());
        else if (name.empty() || name.size() > 256)
            source.report("W5023", rest, "a name of 1 to 256 bytes must follow the GUID.",
                          "The line is passed over. Write it as in: 0x0002c90300001234 \"leaf07\"");
        else if (const auto [first, is_new] = names.try_emplace(*guid, name); first->second != name)
            source.report("W5025", name, fmt::format("{} is named {} already.", *guid, cited(first->second)),
                          "The first name counts. Remove one of the lines.");
    }
    return names;
}

}  // namespace weft
