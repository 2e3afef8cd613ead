// Makes the cache folder hold what it is given, and keeps it so: what the disk refuses is tried again, and a file that
// is removed is written anew. Every call may block on the disk, so it runs on a thread that nothing waits for.
#pragma once

#include <filesystem>
#include <optional>

#include "base/files.hpp"
#include "base/log.hpp"
#include "store/state_file.hpp"

namespace weft::store {

class FolderWriter {
public:
    struct DumpWish {
        std::filesystem::path path;  // empty for no opensm-sa.dump
        std::uint64_t subnet_prefix = 0;
    };
    // What was on disk all along, but could be read only after the start.
    struct LateFinds {
        std::optional<Drains> drains;
        std::optional<KeyRecords> keys;
    };

    FolderWriter(std::filesystem::path folder, const Log& log);

    // What the last run left. A state file that cannot be locked or written is read all the same.
    State open_state();
    // None if they cannot be read. The key files are then not written, since they may hold the only copy of a key.
    std::optional<KeyRecords> read_keys();
    // These values came from the folder, and need not be written.
    void assume_stored(const Storage::Values& values);

    // A null item is left as it is on disk. So is one that this call finds late.
    LateFinds write(Storage::Values wanted, Changes changes, const DumpWish& dump);

    // An item is null while the folder holds no known value of it.
    [[nodiscard]] const Storage::Values& stored() const { return stored_; }
    [[nodiscard]] const std::optional<Diagnostic>& trouble() const { return trouble_; }
    [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

private:
    Result<State, FileFault> take_state_file();
    bool set_aside(const FileFault& fault);
    void let_go_of_state_file();
    void notice_removals();
    void write_keys(const std::shared_ptr<const KeyRecords>& keys, LateFinds& finds);
    void write_state(const Storage::Values& wanted, LateFinds& finds);
    void write_dump(const DumpWish& dump);
    bool succeeded(const Result<Done>& outcome);
    void fail(const std::string& file, std::string_view cause);
    void report();

    std::filesystem::path folder_, state_path_;
    const Log& log_;

    std::optional<StateFile> file_;
    bool has_read_file_ = false;  // as its owner, and so with all that the last owner wrote
    Changes unwritten_;
    Storage::Values stored_;
    std::shared_ptr<const std::vector<LidEntry>> in_guid2lid_;
    bool keys_are_unread_ = false;
    std::filesystem::path dumped_to_;  // empty while a dump is due

    std::optional<Diagnostic> trouble_;
    bool has_complained_ = false;
};

}  // namespace weft::store
