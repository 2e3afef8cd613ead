// Makes the cache folder hold what it is given, and keeps it so: what the disk refuses is tried again, and a file that
// is removed is written anew. Every call may block on the disk, so it runs on a thread that nothing waits for.
#pragma once

#include <filesystem>
#include <optional>

#include "base/files.hpp"
#include "base/log.hpp"
#include "store/database/state_file.hpp"

namespace weft::store {

class FolderWriter {
public:
    struct SaDumpTarget {
        std::filesystem::path path;  // empty for no opensm-sa.dump
        std::uint64_t subnet_prefix = 0;
    };
    // What was read from the folder after the start, and must be merged with what the manager has saved since.
    struct ReadLate {
        std::optional<std::vector<Update>> journal;
        std::optional<KeyRecords> keys;
    };

    FolderWriter(std::filesystem::path folder, const Log& log);

    // Call it first. Returns what the last run left, even if weft.db cannot be locked or written.
    State open();
    // None if they cannot be read. The key files are then not written, since they may hold the only copy of a key.
    std::optional<KeyRecords> read_keys();

    // A null item is left as it is on disk. So is an item that this call returns.
    ReadLate write(const Storage::Values& wanted, const Journal* journal, Changes changes, const SaDumpTarget& dump);
    // Says that the journal has started from what open() returned, so that only its later changes need be written.
    void has_started(const Journal& journal) { stored_number_ = file_ ? journal.last() : 0; }

    // What is safe on disk. An item is null while that is not known.
    [[nodiscard]] const Storage::Values& stored() const { return stored_; }
    [[nodiscard]] std::uint64_t stored_number() const { return stored_number_; }
    [[nodiscard]] const std::optional<Diagnostic>& trouble() const { return trouble_; }
    [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

private:
    Result<State, FileFault> open_state_file();
    bool set_aside(const FileFault& fault);
    void close_state_file();
    void notice_removals();
    void write_text_files(const Storage::Values& wanted, ReadLate& late);
    void write_state_file(const Storage::Values& wanted, const Journal* journal, ReadLate& late);
    void write_sa_dump(const SaDumpTarget& dump);
    void fail_to_read_keys(const Diagnostic& error);
    bool succeeded(const Result<Done>& outcome);
    void fail(const std::string& file, std::string_view cause);
    void report_change_of_trouble();

    std::filesystem::path folder_, state_path_;
    const Log& log_;
    std::optional<std::string> port_mark_;  // as it was at the start

    std::optional<StateFile> file_;
    // False until weft.db has been read under its lock. Before that, another manager may still have been writing it.
    bool has_owned_file_ = false;
    Changes unwritten_;
    Storage::Values stored_;
    std::uint64_t stored_number_ = 0;  // of the journal
    std::shared_ptr<const std::vector<LidEntry>> in_guid2lid_;
    bool keys_are_unread_ = false;
    std::filesystem::path dumped_to_;  // empty while opensm-sa.dump is out of date

    std::optional<Diagnostic> trouble_;
    bool has_reported_trouble_ = false;
};

}  // namespace weft::store
