#include "store/text/text_files.hpp"

#include <absl/container/flat_hash_map.h>

#include "base/files.hpp"
#include "store/text/guid2lid.hpp"
#include "store/text/key_files.hpp"

namespace weft::store {

std::vector<LidEntry> read_guid2lid(const std::filesystem::path& folder, const Log& log) {
    const std::filesystem::path path = folder / "guid2lid";
    if (!is_there(path)) return {};
    const auto text = read_text_file(path, guid2lid_size_limit);
    if (!text) {
        log.report(text.error());
        return {};
    }
    Guid2Lid parsed = parse_guid2lid(*text, path);
    for (const Diagnostic& warning : parsed.warnings) log.report(warning);
    return std::move(parsed.entries);
}

std::vector<LidEntry> overrule_lids(const std::vector<LidEntry>& known, std::vector<LidEntry> guid2lid) {
    if (guid2lid.empty()) return known;
    absl::flat_hash_map<Guid, std::uint64_t> departures;
    for (const LidEntry& entry : known) departures[entry.port] = entry.departure;
    for (LidEntry& entry : guid2lid) entry.departure = departures[entry.port];
    return guid2lid;
}

Result<Done> overrule_with_text_files(Storage::Values& values, const std::filesystem::path& folder, const Log& log) {
    replace_if_different(values.lids, overrule_lids(*values.lids, read_guid2lid(folder, log)));
    auto keys = read_key_files(folder, log);
    if (!keys) return keys.error();
    replace_if_different(values.keys, *std::move(keys));
    return Done{};
}

}  // namespace weft::store
