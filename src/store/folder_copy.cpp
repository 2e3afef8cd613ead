#include "store/folder_copy.hpp"

#include "base/files.hpp"
#include "store/database/state_file.hpp"
#include "store/text/sa_dump.hpp"
#include "store/text/text_files.hpp"

namespace weft {

FolderCopy::FolderCopy(const std::filesystem::path& folder, const Log& log) : log_(log) {
    const std::filesystem::path path = folder / store::state_format.file_name;
    auto found = is_there(path) ? store::StateFile::peek(path) : store::State{};
    if (!found)
        log.report(
            {"W2305",
             fmt::format("cannot be read: {}. Its drains and groups are left out.", found.error().cause),
             "Run as the user that weftd runs as. If weftd was killed in a write, its next start mends the file.",
             {.file = path}});
    store::State state = found ? *std::move(found) : store::State{};
    if (const auto read = store::overrule_with_text_files(state.values, folder, log); !read) log.report(read.error());
    start_from(std::move(state));
}

void FolderCopy::start_from(store::State state) {
    start_with(std::move(state.values));
    journal().start_from(std::move(state.journal));
    registrations_ = std::move(state.registrations);
    events_ = std::move(state.events);
}

void FolderCopy::import_dump(std::string_view text, const std::string& file) {
    const auto imported = store::parse_sa_dump(text, file);
    if (!imported) return log_.report(imported.error());
    registrations_.insert(registrations_.end(), imported->begin(), imported->end());
}

}  // namespace weft
