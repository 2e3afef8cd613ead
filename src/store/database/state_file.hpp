// weft.db as a file: who may write it, and whole transactions on it.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>

#include "base/file_descriptor.hpp"
#include "store/database/journal.hpp"

namespace weft::store {

// Only one process has it open at a time. For one thread at a time.
class StateFile {
public:
    // Creates it if there is none, readable by its owner alone, and migrates an older one.
    static Result<StateFile, FileFault> open(const std::filesystem::path& path);

    // These three make and change no file, and work while another thread or process has it open.
    static Result<State, FileFault> peek(const std::filesystem::path& path);
    static Result<JournalPosition, FileFault> last_position(const std::filesystem::path& path);
    static Result<JournalUpdate, FileFault> update_after(const std::filesystem::path& path, JournalPosition position);

    Result<State, FileFault> read();
    // One transaction. A null item of `values` is left as it is.
    Result<Done, FileFault> write(Storage::Values values, const Changes& changes);
    // One transaction. Returns the values that the file then holds; those that did not change are the same objects.
    Result<Storage::Values, FileFault> follow(const JournalUpdate& update);

    // False once the file has been removed, emptied or replaced. A removed one can still be read.
    [[nodiscard]] bool is_in_place() const;

private:
    StateFile(std::filesystem::path path, FileDescriptor lock);
    State load();
    void edit(const std::function<void(Journal&)>& work);

    std::filesystem::path path_;
    FileDescriptor lock_;
    Database database_;
    std::optional<std::pair<dev_t, ino_t>> identity_;
    std::optional<Storage::Values> held_;  // what the tables hold, if known, so that only differences are written
};

}  // namespace weft::store
