// weft.db as a file: who may write it, and whole transactions on it.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>

#include "base/file_descriptor.hpp"
#include "store/database/tables.hpp"

namespace weft::store {

// Only one process has it open at a time. For one thread at a time.
class StateFile {
public:
    // Creates it if there is none, readable by its owner alone, and migrates an older one.
    static Result<StateFile, FileFault> open(const std::filesystem::path& path);

    // It makes and changes no file, and works while another thread or process has it open.
    static Result<State, FileFault> peek(const std::filesystem::path& path);

    Result<State, FileFault> read();
    // One transaction. Null LIDs leave those in the file as they are.
    Result<Done, FileFault> write(const std::shared_ptr<const std::vector<LidEntry>>& lids, const Changes& changes,
                                  std::span<const Update> updates);

    // False once the file has been removed, emptied or replaced. A removed one can still be read.
    [[nodiscard]] bool is_in_place() const;

private:
    StateFile(std::filesystem::path path, FileDescriptor lock);
    State load();

    std::filesystem::path path_;
    FileDescriptor lock_;
    Database database_;
    std::optional<std::pair<dev_t, ino_t>> identity_;
    std::shared_ptr<const std::vector<LidEntry>> lids_;  // in the file, if known, so that only differences are written
};

}  // namespace weft::store
