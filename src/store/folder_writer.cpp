#include "store/folder_writer.hpp"

#include <utility>

#include "store/guid2lid.hpp"
#include "store/key_files.hpp"
#include "store/sa_dump.hpp"

namespace weft::store {

FolderWriter::FolderWriter(std::filesystem::path folder, const Log& log)
    : folder_(std::move(folder)), state_path_(folder_ / "weft.db"), log_(log) {
    remove_drafts(folder_);
}

State FolderWriter::open_state() {
    auto state = take_state_file();
    has_read_file_ = static_cast<bool>(state);
    if (state) return *std::move(state);
    fail(state_path_, state.error().cause);
    report();
    state = StateFile::peek(state_path_);
    State found = state ? *std::move(state) : State{};
    unwritten_ = Changes::to_rebuild(found);
    return found;
}

Result<State, FileFault> FolderWriter::take_state_file() {
    const auto try_once = [this]() -> Result<State, FileFault> {
        auto opened = StateFile::open(state_path_);
        if (!opened) return opened.error();
        auto state = opened->read();
        if (state) file_ = std::move(*opened);
        return state;
    };
    std::error_code shown_by_the_open;
    std::filesystem::create_directories(folder_, shown_by_the_open);
    auto state = try_once();
    return !state && set_aside(state.error()) ? try_once() : state;
}

bool FolderWriter::set_aside(const FileFault& fault) {
    if (!fault.unusable) return false;
    let_go_of_state_file();
    std::string aside;
    for (unsigned number = 1; aside.empty() || is_there(aside); ++number)
        aside = fmt::format("{}.aside.{}", state_path_.string(), number);
    std::error_code failed, no_journal;
    std::filesystem::rename(state_path_, aside, failed);
    if (failed) return false;
    std::filesystem::rename(state_path_.string() + "-journal", aside + "-journal", no_journal);
    log_.report({"W2301",
                 fmt::format("cannot be used: {}. It is now {}, and a new one takes its place.", fault.cause, aside),
                 "Ports keep their LIDs and hosts register again by themselves. Check the drains in `weft status`.",
                 {.file = state_path_}});
    return true;
}

// Whatever the old file still yields goes into the next one.
void FolderWriter::let_go_of_state_file() {
    if (!file_) return;
    if (auto state = file_->read()) {
        Changes all = Changes::to_rebuild(*state);
        all.events = std::move(state->events);
        all.add(std::move(unwritten_));
        unwritten_ = std::move(all);
    }
    file_.reset();
    stored_.lids = nullptr;
    stored_.drains = nullptr;
}

std::optional<KeyRecords> FolderWriter::read_keys() {
    auto records = read_key_files(folder_, log_);
    keys_are_unread_ = !records;
    if (!records) {
        fail(records.error().place.file, "it cannot be read, so it is not written over");
        return std::nullopt;
    }
    stored_.keys = std::make_shared<const KeyRecords>(*records);
    return *std::move(records);
}

void FolderWriter::assume_stored(const Storage::Values& values) {
    stored_ = values;
    // The LIDs came from either of two files, and both must hold them.
    stored_.lids = nullptr;
    if (values.lids->empty() || is_there(folder_ / "guid2lid")) in_guid2lid_ = values.lids;
    report();
}

void FolderWriter::notice_removals() {
    std::vector<std::string_view> gone;
    const auto check = [&](std::string_view name, bool in_place, auto forget) {
        if (in_place) return;
        gone.push_back(name);
        forget();
    };
    check("weft.db", !file_ || file_->is_in_place(), [this] { let_go_of_state_file(); });
    check("guid2lid", !in_guid2lid_ || in_guid2lid_->empty() || is_there(folder_ / "guid2lid"),
          [this] { in_guid2lid_ = nullptr; });
    check("partitions.applied", !stored_.partitions || is_there(folder_ / "partitions.applied"),
          [this] { stored_.partitions = nullptr; });
    check("options.applied", !stored_.options || is_there(folder_ / "options.applied"),
          [this] { stored_.options = nullptr; });
    check("the M_Key files", keys_are_unread_ || key_files_are_in_place(folder_, *stored_.keys),
          [this] { stored_.keys = std::make_shared<const KeyRecords>(); });
    if (gone.empty()) return;
    log_.report({"W2306",
                 fmt::format("has lost {}. The running manager stores them again.", fmt::join(gone, ", ")),
                 "Find what removed or replaced them. To forget stored state, stop weftd first.",
                 {.file = folder_}});
    std::error_code shown_by_the_write;
    std::filesystem::create_directories(folder_, shown_by_the_write);
}

FolderWriter::LateFinds FolderWriter::write(Storage::Values wanted, Changes changes, const DumpWish& dump) {
    trouble_.reset();
    if (!changes.registrations.empty() || wanted.lids != in_guid2lid_) dumped_to_.clear();
    unwritten_.add(std::move(changes));
    notice_removals();

    LateFinds finds;
    write_keys(wanted.keys, finds);
    if (wanted.partitions != stored_.partitions &&
        succeeded(replace_file(folder_ / "partitions.applied", *wanted.partitions)))
        stored_.partitions = wanted.partitions;
    if (wanted.options != stored_.options &&
        succeeded(replace_file(folder_ / "options.applied", *wanted.options, Readers::owner)))
        stored_.options = wanted.options;
    if (wanted.lids != in_guid2lid_ && succeeded(replace_file(folder_ / "guid2lid", format_guid2lid(*wanted.lids))))
        in_guid2lid_ = wanted.lids;
    write_state(wanted, finds);
    write_dump(dump);
    report();
    return finds;
}

void FolderWriter::write_keys(const std::shared_ptr<const KeyRecords>& keys, LateFinds& finds) {
    if (keys_are_unread_)
        finds.keys = read_keys();
    else if (keys && keys != stored_.keys && succeeded(write_key_files(folder_, *stored_.keys, *keys)))
        stored_.keys = keys;
}

void FolderWriter::write_state(const Storage::Values& wanted, LateFinds& finds) {
    if (!file_) {
        auto state = take_state_file();
        if (!state) return fail(state_path_, state.error().cause);
        unwritten_.forget_registrations = true;
        if (!std::exchange(has_read_file_, true)) {
            stored_.drains = std::make_shared<const Drains>(state->drains);
            finds.drains = std::move(state->drains);
        }
    }
    // A manager that has seen no port yet must not erase the LIDs of a file that it could not read at its start.
    unwritten_.lids = wanted.lids != stored_.lids && !wanted.lids->empty() ? wanted.lids : nullptr;
    unwritten_.drains = wanted.drains != stored_.drains && !finds.drains ? wanted.drains : nullptr;
    if (const auto written = unwritten_.empty() ? Done{} : file_->write(unwritten_); !written) {
        fail(state_path_, written.error().cause);
        set_aside(written.error());
        return;
    }
    stored_.lids = wanted.lids;
    if (unwritten_.drains) stored_.drains = unwritten_.drains;
    unwritten_ = {};
}

void FolderWriter::write_dump(const DumpWish& dump) {
    if (dump.path.empty() || dump.path == dumped_to_ || !file_ || !unwritten_.empty()) return;
    const auto state = file_->read();
    if (state && succeeded(replace_file(
                     dump.path, format_sa_dump(state->registrations, state->lids, dump.subnet_prefix), Readers::owner)))
        dumped_to_ = dump.path;
}

bool FolderWriter::succeeded(const Result<Done>& outcome) {
    if (outcome) return true;
    const std::string& cause = outcome.error().cause;
    fail(outcome.error().place.file, "it " + cause.substr(0, cause.size() - 1));
    return false;
}

void FolderWriter::fail(const std::string& file, std::string_view cause) {
    if (trouble_) return;
    trouble_ = {"E2302",
                fmt::format("cannot be kept: {}. The fabric runs on, but a restart would forget what changes.", cause),
                "Check the folder's permissions and free space, and that no other manager uses it. Writing resumes by "
                "itself.",
                {.file = file}};
}

void FolderWriter::report() {
    if (std::exchange(has_complained_, trouble_.has_value()) == trouble_.has_value()) return;
    if (trouble_)
        log_.report(*trouble_);
    else
        log_.info("{} is being written again.", folder_.string());
}

}  // namespace weft::store
