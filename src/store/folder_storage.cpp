#include "store/folder_storage.hpp"

#include <utility>

#include "base/files.hpp"
#include "store/guid2lid.hpp"

namespace weft {

FolderStorage::FolderStorage(const std::filesystem::path& folder, EventLoop& writer, const Log& log)
    : guid2lid_(folder / "guid2lid"), log_(log), writer_(writer, [this] { write(); }) {
    std::error_code shown_by_the_first_write;
    std::filesystem::create_directories(folder, shown_by_the_first_write);
    if (!std::filesystem::exists(guid2lid_, shown_by_the_first_write)) return;

    const auto text = read_text_file(guid2lid_, guid2lid_size_limit);
    if (!text) {
        log.report(text.error());
        return;
    }
    Guid2Lid parsed = parse_guid2lid(*text, guid2lid_);
    for (const Diagnostic& warning : parsed.warnings) log.report(warning);
    Storage::save_lids(std::move(parsed.entries));
}

void FolderStorage::save_lids(std::vector<LidEntry> lids) {
    {
        const std::scoped_lock lock(mutex_);
        unwritten_ = lids;
    }
    Storage::save_lids(std::move(lids));
    writer_.signal();
}

void FolderStorage::write() {
    std::unique_lock lock(mutex_);
    const auto lids = std::exchange(unwritten_, std::nullopt);
    lock.unlock();
    if (!lids) return;
    const auto written = replace_file(guid2lid_, format_guid2lid(*lids));
    if (!written && !failing_) log_.report(written.error());
    failing_ = !written;
}

}  // namespace weft
