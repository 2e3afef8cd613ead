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

auto read_journal(const std::filesystem::path& path, auto ask) {
    return attempt([&] {
        Database database(path, Database::Access::read);
        // Closing the database ends this transaction, in which all that is read is of one moment.
        database.execute("BEGIN");
        return ask(Journal(database));
    });
}

void for_each_item(Storage::Values& ours, const Storage::Values& theirs, auto visit) {
    visit(ours.lids, theirs.lids);
    visit(ours.drains, theirs.drains);
    visit(ours.keys, theirs.keys);
    visit(ours.partitions, theirs.partitions);
    visit(ours.options, theirs.options);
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

Result<JournalPosition, FileFault> StateFile::last_position(const std::filesystem::path& path) {
    return read_journal(path, [](const Journal& journal) { return journal.last(); });
}

Result<JournalUpdate, FileFault> StateFile::update_after(const std::filesystem::path& path, JournalPosition position) {
    return read_journal(path, [&](const Journal& journal) { return journal.update_after(position); });
}

Result<State, FileFault> StateFile::read() {
    return attempt([this] { return load(); });
}

Result<Done, FileFault> StateFile::write(Storage::Values values, const Changes& changes) {
    return attempt([&] {
        if (!held_) load();
        for_each_item(values, *held_, [](auto& item, const auto& held) { item = item ? item : held; });
        if (values != *held_ || !changes.empty())
            edit([&](Journal& journal) {
                for_each_edit(database_, *held_, values, changes, [&](const Edit& one) { journal.append(one); });
            });
        held_ = std::move(values);
        return Done{};
    });
}

Result<Storage::Values, FileFault> StateFile::follow(const JournalUpdate& update) {
    return attempt([&] {
        edit([&](Journal& journal) { journal.follow(update); });
        const Storage::Values before = std::exchange(held_, std::nullopt).value_or(Storage::Values{});
        load();
        for_each_item(*held_, before, [](auto& item, const auto& old) { item = is_equal(item, old) ? old : item; });
        return *held_;
    });
}

bool StateFile::is_in_place() const { return identity_of(path_) == identity_; }

State StateFile::load() {
    State state = read_state(database_);
    held_ = state.values;
    return state;
}

void StateFile::edit(const std::function<void(Journal&)>& work) {
    database_.transaction([&] {
        Journal journal(database_);
        work(journal);
        journal.trim();
    });
}

}  // namespace weft::store
