#include "store/state_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "store/sql.hpp"

namespace weft::store {
namespace {

constexpr int application_id = 0x57454654;  // "WEFT"
constexpr int busy_timeout_ms = 1000;

// While the disk refuses them, changes pile up. Past this many, the file's registrations are given up instead.
constexpr std::size_t most_unwritten = 1 << 20;

// By the version that each starts from. A step that has been released never changes.
constexpr std::array<const char*, 2> migrations{
    R"(
    CREATE TABLE lids (port INTEGER PRIMARY KEY, first INTEGER, last INTEGER, departure INTEGER);
    CREATE TABLE drains (node INTEGER, port INTEGER);
    CREATE TABLE registrations (key BLOB PRIMARY KEY, record BLOB) WITHOUT ROWID;
    CREATE TABLE events (id INTEGER PRIMARY KEY, time_ms INTEGER, severity INTEGER, text BLOB);
)",
    "CREATE TABLE drained_cables (node INTEGER, port INTEGER, far_node INTEGER, far_port INTEGER);"};

// The number of its kind, then its layout.
std::string record_of(const Registration& registration) {
    return std::visit(
        [&]<class Kind>(const Kind& one) {
            std::array<std::uint8_t, 1 + Kind::Layout::bytes> bytes{static_cast<std::uint8_t>(registration.index())};
            wire::encode(one, std::span(bytes).subspan(1));
            return std::string(bytes.begin(), bytes.end());
        },
        registration);
}

std::string key_of(const Registration& registration, const std::string& record) {
    return record.substr(0, 1 + std::visit([](const auto& one) { return one.key_bytes; }, registration));
}

template <std::size_t Index = 0>
Registration registration_of(const std::string& record) {
    if constexpr (Index == std::variant_size_v<Registration>) {
        throw FileFault{"a registration in it is damaged", true};
    } else {
        using Kind = std::variant_alternative_t<Index, Registration>;
        if (record.size() != 1 + Kind::Layout::bytes || record[0] != Index) return registration_of<Index + 1>(record);
        return wire::decode<Kind>(std::vector<std::uint8_t>(record.begin() + 1, record.end()));
    }
}

FileDescriptor open_privately(const std::string& path) {
    FileDescriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!file || ::fchmod(file.get(), 0600) != 0) throw FileFault{std::generic_category().message(errno)};
    return file;
}

Drains read_drains(sqlite3* database, bool has_cables) {
    const auto end_at = [](Statement& row, int column) {
        return Drain{Guid{row.number(column)}, PortNum{row.number(column + 1)}};
    };
    Drains drains;
    for (Statement row(database, "SELECT node, port FROM drains ORDER BY rowid"); row.next_row();)
        drains.list.push_back(end_at(row, 0));
    if (!has_cables) return drains;
    for (Statement row(database, "SELECT node, port, far_node, far_port FROM drained_cables ORDER BY rowid");
         row.next_row();)
        drains.cables.push_back({end_at(row, 0), end_at(row, 2)});
    return drains;
}

// None if there is no such file.
std::optional<std::pair<dev_t, ino_t>> identity_of(const std::filesystem::path& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || status.st_size == 0) return std::nullopt;
    return std::pair(status.st_dev, status.st_ino);
}

void apply(sqlite3* database, const Changes& changes) {
    if (changes.lids) {
        execute(database, "DELETE FROM lids");
        Statement insert(database, "REPLACE INTO lids VALUES (?, ?, ?, ?)");
        for (const LidEntry& entry : *changes.lids)
            insert.run(entry.port.value(), entry.first.value(), entry.last.value(), entry.departure);
    }
    if (changes.drains) {
        execute(database, "DELETE FROM drains; DELETE FROM drained_cables");
        Statement insert(database, "INSERT INTO drains VALUES (?, ?)");
        for (const Drain& drain : changes.drains->list) insert.run(drain.node.value(), drain.port.value());
        Statement insert_cable(database, "INSERT INTO drained_cables VALUES (?, ?, ?, ?)");
        for (const auto& [near, far] : changes.drains->cables)
            insert_cable.run(near.node.value(), near.port.value(), far.node.value(), far.port.value());
    }

    if (changes.forget_registrations) execute(database, "DELETE FROM registrations");
    Statement keep(database, "REPLACE INTO registrations VALUES (?, ?)");
    Statement drop(database, "DELETE FROM registrations WHERE key = ?");
    for (const auto& [key, record] : changes.registrations) record.empty() ? drop.run(key) : keep.run(key, record);

    Statement add(database, "INSERT INTO events (time_ms, severity, text) VALUES (?, ?, ?)");
    for (const Event& event : changes.events)
        add.run(event.time.time_since_epoch().count(), static_cast<unsigned>(event.severity), event.text);
    Statement(database, "DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?").run(most_events);
}

}  // namespace

void Changes::keep(const Registration& registration) {
    const std::string record = record_of(registration);
    registrations[key_of(registration, record)] = record;
}

void Changes::drop(const Registration& registration) {
    registrations[key_of(registration, record_of(registration))].clear();
}

Changes Changes::to_rebuild(const State& state) {
    Changes changes{.forget_registrations = true};
    for (const Registration& registration : state.registrations) changes.keep(registration);
    return changes;
}

void Changes::add(Event event) {
    if (events.size() >= 2 * most_events) events.erase(events.begin(), events.end() - most_events);
    events.push_back(std::move(event));
}

void Changes::add(Changes later) {
    if (later.lids) lids = std::move(later.lids);
    if (later.drains) drains = std::move(later.drains);
    if (later.forget_registrations || registrations.size() > most_unwritten) {
        forget_registrations = true;
        registrations.clear();
    }
    for (auto& [key, record] : later.registrations) registrations[key] = std::move(record);
    for (Event& event : later.events) add(std::move(event));
}

bool Changes::empty() const {
    return !lids && !drains && !forget_registrations && registrations.empty() && events.empty();
}

void StateFile::Close::operator()(sqlite3* database) const { sqlite3_close(database); }

Result<StateFile, FileFault> StateFile::open(const std::filesystem::path& path) {
    return attempt([&] {
        StateFile file;
        // A file of its own, so that SQLite's locks stay SQLite's and others can still read the state.
        file.lock_ = open_privately(path.string() + ".lock");
        if (::flock(file.lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
            throw FileFault{"another manager is using it"};
        open_privately(path);
        file.connect(path, SQLITE_OPEN_READWRITE);
        // A commit is the removal of the journal, and only this level syncs the folder after that.
        execute(file.database_.get(), "PRAGMA synchronous = EXTRA");
        migrate(file.database_.get(), application_id, migrations);
        file.path_ = path;
        file.identity_ = identity_of(path);
        return file;
    });
}

Result<State, FileFault> StateFile::peek(const std::filesystem::path& path) {
    auto opened = attempt([&] {
        StateFile file;
        file.connect(path, SQLITE_OPEN_READONLY);
        return file;
    });
    return opened ? opened->read() : opened.error();
}

void StateFile::connect(const std::filesystem::path& path, int flags) {
    sqlite3* database = nullptr;
    const int status = sqlite3_open_v2(path.c_str(), &database, flags, nullptr);
    database_.reset(database);
    check(database, status);
    sqlite3_busy_timeout(database, busy_timeout_ms);
    if (version_of(database, application_id, migrations.size()) == 0) return;
    Statement verdict(database, "PRAGMA quick_check(1)");
    if (!verdict.next_row() || verdict.bytes(0) != "ok") throw FileFault{"it is damaged", true};
}

bool StateFile::is_in_place() const { return identity_of(path_) == identity_; }

Result<State, FileFault> StateFile::read() {
    return attempt([database = database_.get()] {
        State state;
        // A file that is only peeked at has not been migrated.
        const std::size_t version = version_of(database, application_id, migrations.size());
        if (version == 0) return state;
        for (Statement row(database, "SELECT port, first, last, departure FROM lids ORDER BY first"); row.next_row();) {
            const LidEntry entry{Guid{row.number(0)}, Lid{row.number(1)}, Lid{row.number(2)},
                                 static_cast<std::uint64_t>(row.number(3))};
            if (!entry.first.is_unicast() || !entry.last.is_unicast() || entry.last < entry.first)
                throw FileFault{"a LID in it is damaged", true};
            state.lids.push_back(entry);
        }
        state.drains = read_drains(database, version >= 2);
        for (Statement row(database, "SELECT record FROM registrations ORDER BY key"); row.next_row();)
            state.registrations.push_back(registration_of(row.bytes(0)));
        for (Statement row(database, "SELECT time_ms, severity, text FROM events ORDER BY id"); row.next_row();)
            state.events.push_back({decltype(Event::time)(std::chrono::milliseconds(row.number(0))),
                                    static_cast<Severity>(row.number(1) & 3), row.bytes(2)});
        return state;
    });
}

Result<Done, FileFault> StateFile::write(const Changes& changes) {
    auto written = attempt([&] {
        execute(database_.get(), "BEGIN IMMEDIATE");
        apply(database_.get(), changes);
        execute(database_.get(), "COMMIT");
        return Done{};
    });
    if (!written) sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    return written;
}

}  // namespace weft::store
