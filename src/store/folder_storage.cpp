#include "store/folder_storage.hpp"

#include <utility>

#include "store/guid2lid.hpp"
#include "store/key_files.hpp"
#include "store/sa_dump.hpp"

namespace weft {
namespace {

constexpr Duration usual_rest = 250ms;
constexpr Duration rest_after_failure = 5s;

bool is_there(const std::filesystem::path& path) {
    std::error_code not_there;
    return std::filesystem::exists(path, not_there);
}

// OpenSM or an operator may have changed that file since the state file was written.
std::vector<LidEntry> overruled_by_guid2lid(const std::vector<LidEntry>& stored, const std::filesystem::path& path,
                                            const Log& log) {
    if (!is_there(path)) return stored;
    const auto text = read_text_file(path, guid2lid_size_limit);
    if (!text) {
        log.report(text.error());
        return stored;
    }
    Guid2Lid parsed = parse_guid2lid(*text, path);
    for (const Diagnostic& warning : parsed.warnings) log.report(warning);
    if (parsed.entries.empty()) return stored;

    absl::flat_hash_map<Guid, std::uint64_t> departures;
    for (const LidEntry& entry : stored) departures[entry.port] = entry.departure;
    for (LidEntry& entry : parsed.entries) entry.departure = departures[entry.port];
    return std::move(parsed.entries);
}

void add_dump(store::Registrations& registrations, std::string_view text, const std::string& file, const Log& log) {
    const auto imported = store::parse_sa_dump(text, file);
    if (!imported) return log.report(imported.error());
    registrations.insert(registrations.end(), imported->begin(), imported->end());
}

}  // namespace

FolderStorage::FolderStorage(const std::filesystem::path& folder, EventLoop& writer, const Log& log)
    : guid2lid_(folder / "guid2lid"),
      state_path_(folder / "weft.db"),
      log_(log),
      throttled_(log),
      loop_(writer),
      rest_(writer, [this] { writer_.signal(); }),
      writer_(writer, [this] {
          if (rest_.running()) return;
          if (const Duration rest = write(); rest > 0s) rest_.start_after(rest);
      }) {
    std::error_code shown_by_the_first_write;
    std::filesystem::create_directories(folder, shown_by_the_first_write);
    if (auto state = open_state()) {
        Storage::save_lids(std::move(state->lids));
        Storage::save_drains(std::move(state->drains));
        registrations_ = std::move(state->registrations);
        events_ = std::move(state->events);
        latest_drains_ = drains();
    }
    Storage::save_lids(overruled_by_guid2lid(lids(), guid2lid_, log));
    if (auto records = read_key_files(folder, log))
        std::ignore = Storage::save_keys(*std::move(records));
    else
        log.report(unreadable_keys_.emplace(records.error()));
}

Result<Done> FolderStorage::save_keys(KeyRecords records) {
    if (unreadable_keys_) return *unreadable_keys_;
    const auto written = write_key_files(guid2lid_.parent_path(), keys(), records);
    return written ? Storage::save_keys(std::move(records)) : written;
}

std::optional<store::State> FolderStorage::open_state() {
    const auto try_once = [this]() -> Result<store::State, store::FileFault> {
        auto opened = store::StateFile::open(state_path_);
        if (!opened) return opened.error();
        auto state = opened->read();
        if (state) file_ = std::move(*opened);
        return state;
    };
    auto state = try_once();
    if (!state && set_aside(state.error())) state = try_once();
    if (state) return *std::move(state);
    complain(state.error());
    return std::nullopt;
}

bool FolderStorage::set_aside(const store::FileFault& fault) {
    if (!fault.unusable) return false;
    file_.reset();
    std::string aside;
    for (unsigned number = 1; aside.empty() || is_there(aside); ++number)
        aside = fmt::format("{}.aside.{}", state_path_.string(), number);
    std::error_code failed, no_journal;
    std::filesystem::rename(state_path_, aside, failed);
    if (failed) return false;
    std::filesystem::rename(state_path_.string() + "-journal", aside + "-journal", no_journal);
    log_.report({"W2301",
                 fmt::format("cannot be used: {}. It is now {}, and a new one takes its place.", fault.cause, aside),
                 "Ports keep their LIDs and hosts register again by themselves, but drains must be made again.",
                 {.file = state_path_}});
    return true;
}

void FolderStorage::complain(const store::FileFault& fault) {
    if (std::exchange(failing_, true)) return;
    log_.report(
        {"E2302",
         fmt::format("cannot be kept: {}. The fabric runs on, but a restart would forget its drains and groups.",
                     fault.cause),
         "Check the folder's permissions and free space, and that each manager has its own OSM_CACHE_DIR. "
         "Writing resumes by itself.",
         {.file = state_path_}});
}

void FolderStorage::note(const std::function<void(store::Changes&)>& change) {
    const std::scoped_lock lock(mutex_);
    if (noted_.empty()) writer_.signal();
    change(noted_);
}

void FolderStorage::save_lids(std::vector<LidEntry> lids) {
    note([&](store::Changes& changes) { changes.lids = lids; });
    Storage::save_lids(std::move(lids));
}

void FolderStorage::save_drains(std::vector<Drain> drains) {
    note([&](store::Changes& changes) { changes.drains = drains; });
    Storage::save_drains(std::move(drains));
}

void FolderStorage::keep(const store::Registration& registration) {
    note([&](store::Changes& changes) { changes.keep(registration); });
}

void FolderStorage::drop(const store::Registration& registration) {
    note([&](store::Changes& changes) { changes.drop(registration); });
}

void FolderStorage::save_event(store::Event event) {
    note([&](store::Changes& changes) { changes.add(std::move(event)); });
}

void FolderStorage::import_dump(std::string_view text, const std::string& file) {
    add_dump(registrations_, text, file, log_);
}

void FolderStorage::keep_dump(std::filesystem::path path, std::uint64_t subnet_prefix) {
    note([&](store::Changes&) { dump_wish_ = {std::move(path), subnet_prefix}; });
}

Duration FolderStorage::write() {
    std::unique_lock lock(mutex_);
    store::Changes fresh = std::exchange(noted_, {});
    const DumpWish wish = dump_wish_;
    lock.unlock();

    if (fresh.lids) latest_lids_ = fresh.lids;
    if (fresh.drains) latest_drains_ = fresh.drains;
    guid2lid_due_ |= fresh.lids.has_value();
    dump_due_ |= fresh.lids || !fresh.registrations.empty();
    dump_due_ = !wish.path.empty() && (std::exchange(dumped_to_, wish.path) != wish.path || dump_due_);
    unwritten_.add(std::move(fresh));
    if (!guid2lid_due_ && !dump_due_ && unwritten_.empty()) return 0s;

    if (guid2lid_due_) write_text(guid2lid_, format_guid2lid(*latest_lids_), Readers::everyone, guid2lid_due_);
    if (write_state() && dump_due_) write_dump(wish);
    return guid2lid_due_ || dump_due_ || failing_ ? rest_after_failure : usual_rest;
}

bool FolderStorage::write_state() {
    if (!file_) {
        if (!open_state()) return false;
        // What it holds was not there for this run to start from, and is out of date.
        unwritten_.forget_registrations = true;
        unwritten_.lids = latest_lids_;
        unwritten_.drains = latest_drains_;
    }
    if (const auto written = file_->write(unwritten_); !written) {
        complain(written.error());
        set_aside(written.error());
        return false;
    }
    unwritten_ = {};
    if (std::exchange(failing_, false)) log_.info("{} is being written again.", state_path_.string());
    return true;
}

void FolderStorage::write_dump(const DumpWish& wish) {
    if (const auto state = file_->read())
        write_text(wish.path, store::format_sa_dump(state->registrations, state->lids, wish.subnet_prefix),
                   Readers::owner, dump_due_);
}

void FolderStorage::write_text(const std::filesystem::path& path, std::string_view text, Readers readers, bool& due) {
    const auto written = replace_file(path, text, readers);
    due = !written;
    if (due) throttled_.report(loop_.now(), std::filesystem::hash_value(path), written.error());
}

FolderCopy::FolderCopy(const std::filesystem::path& folder, const Log& log) : log_(log) {
    const std::filesystem::path path = folder / "weft.db";
    if (auto state = is_there(path) ? store::StateFile::peek(path) : store::State{}) {
        save_lids(std::move(state->lids));
        save_drains(std::move(state->drains));
        registrations_ = std::move(state->registrations);
    } else {
        log.report({"W2305",
                    fmt::format("cannot be read: {}. Its drains and groups are left out.", state.error().cause),
                    "Run as the user that weftd runs as.",
                    {.file = path}});
    }
    save_lids(overruled_by_guid2lid(lids(), folder / "guid2lid", log));
    if (auto records = read_key_files(folder, log))
        std::ignore = save_keys(*std::move(records));
    else
        log.report(records.error());
}

void FolderCopy::import_dump(std::string_view text, const std::string& file) {
    add_dump(registrations_, text, file, log_);
}

}  // namespace weft
