#include "store/folder_copy.hpp"

#include "base/files.hpp"
#include "store/guid2lid.hpp"
#include "store/key_files.hpp"
#include "store/sa_dump.hpp"

namespace weft {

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

FolderCopy::FolderCopy(const std::filesystem::path& folder, const Log& log) : log_(log) {
    const std::filesystem::path path = folder / "weft.db";
    auto state = is_there(path) ? store::StateFile::peek(path) : store::State{};
    if (!state)
        log.report({"W2305",
                    fmt::format("cannot be read: {}. Its drains and groups are left out.", state.error().cause),
                    "Run as the user that weftd runs as.",
                    {.file = path}});
    start_from(state ? *std::move(state) : store::State{}, read_guid2lid(folder, log));
    if (auto records = read_key_files(folder, log))
        save_keys(*std::move(records));
    else
        log.report(records.error());
}

void FolderCopy::start_from(store::State state, const std::vector<LidEntry>& guid2lid) {
    save_lids(std::move(state.lids));
    overrule_lids(guid2lid);
    save_drains(std::move(state.drains));
    registrations_ = std::move(state.registrations);
    events_ = std::move(state.events);
}

void FolderCopy::overrule_lids(std::vector<LidEntry> guid2lid) {
    if (guid2lid.empty()) return;
    absl::flat_hash_map<Guid, std::uint64_t> departures;
    for (const LidEntry& entry : lids()) departures[entry.port] = entry.departure;
    for (LidEntry& entry : guid2lid) entry.departure = departures[entry.port];
    save_lids(std::move(guid2lid));
}

void FolderCopy::import_dump(std::string_view text, const std::string& file) {
    const auto imported = store::parse_sa_dump(text, file);
    if (!imported) return log_.report(imported.error());
    registrations_.insert(registrations_.end(), imported->begin(), imported->end());
}

}  // namespace weft
