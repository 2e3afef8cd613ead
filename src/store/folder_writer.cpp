#include "store/folder_writer.hpp"

#include <utility>

#include "store/text/guid2lid.hpp"
#include "store/text/key_files.hpp"
#include "store/text/sa_dump.hpp"
#include "store/text/text_files.hpp"

namespace weft::store {

FolderWriter::FolderWriter(std::filesystem::path folder, const Log& log)
    : folder_(std::move(folder)), state_path_(folder_ / state_format.file_name), log_(log) {
    remove_drafts(folder_);
    if (const auto text = read_text_file(folder_ / port_mark_file, 1 << 16)) port_mark_ = *text;
}

State FolderWriter::open() {
    auto found = open_state_file();
    has_owned_file_ = static_cast<bool>(found);
    if (!has_owned_file_) {
        fail(state_path_, found.error().cause);
        found = StateFile::peek(state_path_);
    }
    State state = found ? *std::move(found) : State{};
    if (!has_owned_file_) unwritten_ = Changes::to_hold_only(state.registrations);
    if (const auto read = overrule_with_text_files(state.values, folder_, log_); !read) fail_to_read_keys(read.error());

    stored_ = state.values;
    // The LIDs came from weft.db or from guid2lid, and the first write brings the other into line.
    stored_.lids = nullptr;
    if (state.values.lids->empty() || is_there(folder_ / "guid2lid")) in_guid2lid_ = state.values.lids;
    report_change_of_trouble();
    return state;
}

Result<State, FileFault> FolderWriter::open_state_file() {
    const auto try_once = [this]() -> Result<State, FileFault> {
        auto opened = StateFile::open(state_path_);
        if (!opened) return opened.error();
        auto state = opened->read();
        if (state) file_ = std::move(*opened);
        return state;
    };
    std::error_code ignored;  // a failure shows when a file is opened
    std::filesystem::create_directories(folder_, ignored);
    auto state = try_once();
    return !state && set_aside(state.error()) ? try_once() : state;
}

bool FolderWriter::set_aside(const FileFault& fault) {
    if (!fault.unusable) return false;
    close_state_file();
    std::string aside;
    for (unsigned number = 1; aside.empty() || is_there(aside); ++number)
        aside = fmt::format("{}.aside.{}", state_path_.string(), number);
    if (!move_database(state_path_, aside)) return false;
    log_.report({"W2301",
                 fmt::format("cannot be used: {}. It is now {}, and a new one takes its place.", fault.cause, aside),
                 "Ports keep their LIDs and hosts register again by themselves. Check the drains and the tenants.",
                 {.file = state_path_}});
    return true;
}

// The registrations and events that can still be read from it go into the next file.
void FolderWriter::close_state_file() {
    if (!file_) return;
    if (auto state = file_->read()) {
        Changes all = Changes::to_hold_only(state->registrations);
        for (auto& [id, event] : state->events) all.put_event(id, std::move(event));
        all.add(std::move(unwritten_));
        unwritten_ = std::move(all);
    }
    file_.reset();
    stored_.lids = nullptr;
    stored_number_ = 0;
}

std::optional<KeyRecords> FolderWriter::read_keys() {
    auto records = read_key_files(folder_, log_);
    if (!records) {
        fail_to_read_keys(records.error());
        return std::nullopt;
    }
    keys_are_unread_ = false;
    stored_.keys = std::make_shared<const KeyRecords>(*records);
    return *std::move(records);
}

void FolderWriter::fail_to_read_keys(const Diagnostic& error) {
    keys_are_unread_ = true;
    fail(error.place.file, "it cannot be read, so it is not written over");
}

// A file that is gone is marked as not stored, so the write that follows makes it again.
void FolderWriter::notice_removals() {
    std::vector<std::string_view> gone;
    const auto is_lost = [&](std::string_view name, bool is_missing) {
        if (is_missing) gone.push_back(name);
        return is_missing;
    };
    const auto has_lost_file = [&](std::string_view name) { return is_lost(name, !is_there(folder_ / name)); };
    if (file_ && is_lost(state_format.file_name, !file_->is_in_place())) close_state_file();
    if (in_guid2lid_ && !in_guid2lid_->empty() && has_lost_file("guid2lid")) in_guid2lid_ = nullptr;
    if (stored_.partitions && has_lost_file("partitions.applied")) stored_.partitions = nullptr;
    if (stored_.options && has_lost_file("options.applied")) stored_.options = nullptr;
    if (!keys_are_unread_ && is_lost("the M_Key files", !key_files_are_in_place(folder_, *stored_.keys)))
        stored_.keys = std::make_shared<const KeyRecords>();
    const bool has_lost_mark = port_mark_ && has_lost_file(port_mark_file);
    if (gone.empty()) return;
    log_.report({"W2306",
                 fmt::format("has lost {}. The running manager stores them again.", fmt::join(gone, ", ")),
                 "Find what removed or replaced them. To forget stored state, stop weftd first.",
                 {.file = folder_}});
    std::error_code ignored;  // a failure shows when a file is opened
    std::filesystem::create_directories(folder_, ignored);
    // Without it, the manager of another port would take this folder for its own.
    if (has_lost_mark) succeeded(replace_file(folder_ / port_mark_file, *port_mark_));
}

FolderWriter::ReadLate FolderWriter::write(const Storage::Values& wanted, const Journal* journal, Changes changes,
                                           const SaDumpTarget& dump) {
    trouble_.reset();
    if (!changes.registrations.empty() || wanted.lids != in_guid2lid_) dumped_to_.clear();
    unwritten_.add(std::move(changes));
    notice_removals();

    ReadLate late;
    write_text_files(wanted, late);
    write_state_file(wanted, journal, late);
    write_sa_dump(dump);
    report_change_of_trouble();
    return late;
}

void FolderWriter::write_text_files(const Storage::Values& wanted, ReadLate& late) {
    if (keys_are_unread_)
        late.keys = read_keys();
    else if (wanted.keys && wanted.keys != stored_.keys &&
             succeeded(write_key_files(folder_, *stored_.keys, *wanted.keys)))
        stored_.keys = wanted.keys;
    const auto write_policy = [this](const char* name, Readers readers, const auto& text, auto& stored) {
        if (text && text != stored && succeeded(replace_file(folder_ / name, *text, readers))) stored = text;
    };
    write_policy("partitions.applied", Readers::everyone, wanted.partitions, stored_.partitions);
    write_policy("options.applied", Readers::owner, wanted.options, stored_.options);
    if (wanted.lids != in_guid2lid_ && succeeded(replace_file(folder_ / "guid2lid", format_guid2lid(*wanted.lids))))
        in_guid2lid_ = wanted.lids;
}

void FolderWriter::write_state_file(const Storage::Values& wanted, const Journal* journal, ReadLate& late) {
    if (!file_) {
        auto state = open_state_file();
        if (!state) return fail(state_path_, state.error().cause);
        unwritten_.forget_registrations = true;
        if (!std::exchange(has_owned_file_, true)) {
            late.journal = std::move(state->journal);
            journal = nullptr;
        }
    }
    std::vector<std::pair<Topic, std::uint64_t>> numbers;
    for (const Topic topic : all_topics)
        if (is_stored(topic)) numbers.emplace_back(topic, stored_number_);
    const std::uint64_t last = journal != nullptr ? journal->last() : stored_number_;
    const std::vector<Update> updates = journal != nullptr ? journal->updates_after(numbers) : std::vector<Update>{};
    // A manager that has seen no port yet must not erase the LIDs of a file that it could not read at its start.
    if (const auto written = file_->write(wanted.lids->empty() ? nullptr : wanted.lids, unwritten_, updates);
        !written) {
        fail(state_path_, written.error().cause);
        set_aside(written.error());
        return;
    }
    stored_.lids = wanted.lids;
    stored_number_ = last;
    unwritten_ = {};
}

void FolderWriter::write_sa_dump(const SaDumpTarget& dump) {
    if (dump.path.empty() || dump.path == dumped_to_ || !file_ || !unwritten_.empty()) return;
    const auto state = file_->read();
    if (!state) return;
    const std::string text = format_sa_dump(state->registrations, *state->values.lids, dump.subnet_prefix);
    if (succeeded(replace_file(dump.path, text, Readers::owner))) dumped_to_ = dump.path;
}

bool FolderWriter::succeeded(const Result<Done>& outcome) {
    if (outcome) return true;
    const std::string& cause = outcome.error().cause;
    fail(outcome.error().place.file, "it " + cause.substr(0, cause.size() - 1));
    return false;
}

// Only the first failure of each write is kept.
void FolderWriter::fail(const std::string& file, std::string_view cause) {
    if (trouble_) return;
    trouble_ = {"E2302",
                fmt::format("cannot be kept: {}. The fabric runs on, but a restart would forget what changes.", cause),
                "Check the folder's permissions and free space, and that no other manager uses it. Writing resumes by "
                "itself.",
                {.file = file}};
}

void FolderWriter::report_change_of_trouble() {
    if (std::exchange(has_reported_trouble_, trouble_.has_value()) == trouble_.has_value()) return;
    if (trouble_)
        log_.report(*trouble_);
    else
        log_.info("{} is being written again.", folder_.string());
}

}  // namespace weft::store
