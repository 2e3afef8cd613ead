#include "store/database/state_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace weft::store {
namespace {

FileDescriptor open_privately(const std::string& path) {
    FileDescriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!file || ::fchmod(file.get(), 0600) != 0) throw FileFault{std::generic_category().message(errno)};
    return file;
}

// None if the file is absent or empty.
std::optional<std::pair<dev_t, ino_t>> identity_of(const std::filesystem::path& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || status.st_size == 0) return std::nullopt;
    return std::pair(status.st_dev, status.st_ino);
}

void check_and_migrate(Database& database) {
    if (database.number("SELECT count(*) FROM pragma_quick_check(1) WHERE quick_check != 'ok'") != 0)
        throw FileFault{"it is damaged", true};
    database.migrate(state_format);
}

}  // namespace

StateFile::StateFile(std::filesystem::path path, FileDescriptor lock)
    : path_(std::move(path)), lock_(std::move(lock)), database_(path_, Database::Access::write) {
    // SQLite commits by removing its rollback file, and only at this setting does it sync the folder after that.
    database_.execute("PRAGMA synchronous = EXTRA");
    check_and_migrate(database_);
    identity_ = identity_of(path_);
}

Result<StateFile, FileFault> StateFile::open(const std::filesystem::path& path) {
    return attempt([&] {
        // The lock is on a file of its own, so that it does not disturb SQLite's locks or those who only read.
        FileDescriptor lock = open_privately(path.string() + ".lock");
        if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
            throw FileFault{"another manager is using it"};
        open_privately(path);
        return StateFile(path, std::move(lock));
    });
}

Result<State, FileFault> StateFile::peek(const std::filesystem::path& path) {
    return attempt([&] {
        // An older file must be migrated to be read, and that is done to a copy.
        Database copy = Database(path, Database::Access::read).copy_into_memory();
        check_and_migrate(copy);
        return read_state(copy);
    });
}

Result<State, FileFault> StateFile::read() {
    return attempt([this] { return load(); });
}

Result<Done, FileFault> StateFile::write(const std::shared_ptr<const std::vector<LidEntry>>& lids,
                                         const Changes& changes, std::span<const Update> updates) {
    return attempt([&] {
        if (!lids_) load();
        const bool has_new_lids = lids && lids != lids_;
        if (has_new_lids || !changes.empty() || !updates.empty())
            database_.transaction([&] {
                if (has_new_lids) write_lids(database_, *lids_, *lids);
                write_changes(database_, changes);
                for (const Update& update : updates) write_update(database_, update);
            });
        if (has_new_lids) lids_ = lids;
        return Done{};
    });
}

bool StateFile::is_in_place() const { return identity_of(path_) == identity_; }

State StateFile::load() {
    State state = read_state(database_);
    lids_ = state.values.lids;
    return state;
}

}  // namespace weft::store
