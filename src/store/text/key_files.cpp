#include "store/text/key_files.hpp"

#include <iterator>

#include "base/files.hpp"
#include "base/text.hpp"

namespace weft {
namespace {

constexpr std::size_t size_limit = 64 << 20;
constexpr std::size_t most_bad_lines = 20;

// Each line holds `count` numbers: GUIDs and keys in hexadecimal, and after a colon a port in decimal.
Diagnostics parse_rows(std::string_view text, const std::string& file, std::size_t count,
                       const std::function<void(std::span<const std::uint64_t>)>& take) {
    Diagnostics warnings;
    for (const Line& line : lines(text)) {
        const auto fields = words(line.text.substr(0, line.text.find('#')), " \t:");
        std::vector<std::uint64_t> row;
        for (const std::string_view field : fields) {
            const bool is_port = count == 4 && row.size() % 2 == 1;
            const auto number = parse_number(field, is_port ? 10 : 16);
            if (number && (!is_port || *number < no_port.value())) row.push_back(*number);
        }
        if (fields.size() == count && row.size() == count)
            take(row);
        else if (!fields.empty() && warnings.size() < most_bad_lines)
            warnings.push_back({"W5301",
                                fmt::format("this line is not {} numbers, so it is passed over.", count),
                                "A port whose key is lost can be managed again when its lease ends or it restarts.",
                                {file, line.number}});
    }
    return warnings;
}

// OpenSM needs the empty line: it ends an entry.
std::string format_keys(const KeyRecords::Keys& keys) {
    std::string text;
    for (const auto& [port, key] : keys) fmt::format_to(std::back_inserter(text), "{} {:#018x}\n\n", port, key);
    return text;
}

std::string format_neighbours(const KeyRecords::Neighbours& neighbours) {
    std::string text;
    for (const auto& [near, far] : neighbours)
        fmt::format_to(std::back_inserter(text), "{}:{} {}:{}\n\n", near.first, near.second, far.first, far.second);
    return text;
}

}  // namespace

Diagnostics parse_keys(std::string_view text, const std::string& file, KeyRecords::Keys& keys) {
    return parse_rows(text, file, 2, [&](auto row) {
        if (row[0] != 0 && row[1] != 0) keys.emplace(Guid{row[0]}, row[1]);
    });
}

Diagnostics parse_neighbours(std::string_view text, const std::string& file, KeyRecords::Neighbours& neighbours) {
    return parse_rows(text, file, 4,
                      [&](auto row) { neighbours[{Guid{row[0]}, PortNum{row[1]}}] = {Guid{row[2]}, PortNum{row[3]}}; });
}

Result<KeyRecords> read_key_files(const std::filesystem::path& folder, const Log& log) {
    KeyRecords records;
    for (const std::string_view name : {"guid2mkey", "guid2mkey.pending", "neighbors"}) {
        const std::filesystem::path path = folder / name;
        if (std::error_code unknown; !std::filesystem::exists(path, unknown) && !unknown) continue;
        const auto text = read_text_file(path, size_limit);
        if (!text) return text.error();
        for (const Diagnostic& warning :
             name == "neighbors" ? parse_neighbours(*text, path, records.neighbours)
                                 : parse_keys(*text, path, name == "guid2mkey" ? records.held : records.pending))
            log.report(warning);
    }
    return records;
}

Result<Done> write_key_files(const std::filesystem::path& folder, const KeyRecords& before, const KeyRecords& after) {
    // guid2mkey comes before guid2mkey.pending, so a key that moves between them is always in one.
    Result<Done> written = Done{};
    if (before.neighbours != after.neighbours)
        written = replace_file(folder / "neighbors", format_neighbours(after.neighbours), Readers::owner);
    if (written && before.held != after.held)
        written = replace_file(folder / "guid2mkey", format_keys(after.held), Readers::owner);
    if (written && before.pending != after.pending)
        written = replace_file(folder / "guid2mkey.pending", format_keys(after.pending), Readers::owner);
    return written;
}

bool key_files_are_in_place(const std::filesystem::path& folder, const KeyRecords& written) {
    return (written.neighbours.empty() || is_there(folder / "neighbors")) &&
           (written.held.empty() || is_there(folder / "guid2mkey")) &&
           (written.pending.empty() || is_there(folder / "guid2mkey.pending"));
}

}  // namespace weft
