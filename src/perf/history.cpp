#include "perf/history.hpp"

#include <mutex>

#include "base/mailbox.hpp"
#include "perf/chunks.hpp"
#include "store/sql.hpp"

namespace weft::perf {
namespace {

using store::execute;
using store::single_number;
using store::Statement;

constexpr int history_application = 0x57464354;  // "WFCT"
constexpr std::uint64_t most_sweeps = 10'000;
constexpr std::size_t most_unwritten_sweeps = 2;

// A chunk's id is its sweep's times 65,536, plus its number.
constexpr const char* history_schema = R"(
    CREATE TABLE sweeps (id INTEGER PRIMARY KEY, time_ms INTEGER, chunks INTEGER);
    CREATE TABLE chunks (id INTEGER PRIMARY KEY, nodes BLOB);
)";

void drop_sweeps_to(sqlite3* database, std::uint64_t last) {
    Statement(database, "DELETE FROM sweeps WHERE id <= ?").run(last);
    Statement(database, "DELETE FROM chunks WHERE id < (? + 1) * 65536").run(last);
}

// The newest sweep always stays.
void prune(sqlite3* database, std::uint64_t newest, const PerformanceOptions& options, WallTime now) {
    const std::int64_t most_pages =
        (std::int64_t{options.history_megabytes} << 20) / single_number(database, "PRAGMA page_size");
    while (true) {
        Statement row(database, "SELECT id, time_ms FROM sweeps ORDER BY id LIMIT 1");
        if (!row.next_row()) return;
        const auto oldest = static_cast<std::uint64_t>(row.number(0));
        const bool is_stale =
            row.number(1) < (now - options.history_age).time_since_epoch().count() || newest - oldest >= most_sweeps;
        const std::int64_t pages =
            single_number(database, "PRAGMA page_count") - single_number(database, "PRAGMA freelist_count");
        if (oldest == newest || (!is_stale && pages <= most_pages)) return;
        drop_sweeps_to(database, oldest);
    }
}

}  // namespace

class History::Parts {
public:
    struct Sweep {
        std::shared_ptr<const Report> report;
        PerformanceOptions options;
        WallTime time;
    };

    Parts(EventLoop& disk, const Log& log)
        : sweeps(disk, [this](const Sweep& sweep) { record(sweep); }, most_unwritten_sweeps), log_(log) {}

    std::vector<Sample> samples(Guid node, PortNum port, WallTime since) {
        // So that the disk's thread waits behind one reader at most.
        const std::scoped_lock turn(readers_);
        std::vector<Sample> found;
        use(false, [&](sqlite3* database) {
            Statement row(
                database,
                "SELECT time_ms, nodes FROM sweeps JOIN chunks ON chunks.id = sweeps.id * 65536 + ? % sweeps.chunks "
                "WHERE time_ms >= ? ORDER BY sweeps.id");
            for (row.bind_all(stable_hash(node), since.time_since_epoch().count()); row.next_row();)
                if (const auto sample =
                        sample_in(row.bytes(1), node, port, WallTime(std::chrono::milliseconds(row.number(0)))))
                    found.push_back(*sample);
        });
        return found;
    }

    std::string path;  // empty for memory
    Mailbox<Sweep> sweeps;

private:
    void record(const Sweep& sweep) {
        const std::vector<std::string> chunks = chunks_of(*sweep.report);
        use(true, [&](sqlite3* database) {
            execute(database, "BEGIN IMMEDIATE");
            Statement(database, "INSERT INTO sweeps (time_ms, chunks) VALUES (?, ?)")
                .run(sweep.time.time_since_epoch().count(), chunks.size());
            const auto id = static_cast<std::uint64_t>(sqlite3_last_insert_rowid(database));
            Statement insert(database, "REPLACE INTO chunks VALUES (? * 65536 + ?, ?)");
            for (std::size_t index = 0; index < chunks.size(); ++index) insert.run(id, index, chunks[index]);
            prune(database, id, sweep.options, sweep.time);
            execute(database, "COMMIT");
            failing_ = false;
        });
    }

    // A file that cannot be used makes way for a new one, but only when there is something to write.
    void use(bool writes, const std::function<void(sqlite3*)>& work) {
        const std::scoped_lock lock(mutex_);
        for (const bool may_replace : {writes, false}) {
            const auto worked = store::attempt([&] {
                if (database_ || open(writes)) work(database_.get());
                return Done{};
            });
            if (worked) return;
            if (database_) sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
            if (!path.empty()) database_.reset();
            if (!may_replace || !worked.error().unusable || !set_aside(worked.error())) return complain(worked.error());
        }
    }

    // False if there is nothing to read yet.
    bool open(bool creates) {
        if (std::error_code unknown; !creates && !std::filesystem::exists(path, unknown)) return false;
        sqlite3* database = nullptr;
        const int status = sqlite3_open(path.empty() ? ":memory:" : path.c_str(), &database);
        database_.reset(database);
        store::check(database, status);
        sqlite3_busy_timeout(database, 1000);
        if (single_number(database, "PRAGMA page_count") == 0) execute(database, "PRAGMA auto_vacuum = FULL");
        store::migrate(database, history_application, std::array{history_schema});
        return true;
    }

    bool set_aside(const store::FileFault& fault) {
        std::error_code failed, no_journal;
        std::filesystem::rename(path, path + ".aside", failed);
        if (failed) return false;
        std::filesystem::rename(path + "-journal", path + ".aside-journal", no_journal);
        log_.report({"W7020",
                     fmt::format("holds no history that can be used: {}. It is now {}.aside.", fault.cause, path),
                     "A new history begins. Totals and rates are not affected.",
                     {.file = path}});
        return true;
    }

    void complain(const store::FileFault& fault) {
        if (std::exchange(failing_, true)) return;
        log_.report({"E7021",
                     fmt::format("The history of the counters is not available: {}.", fault.cause),
                     "Check the cache folder's permissions and free space. It is tried again after each sweep.",
                     {.file = path}});
    }

    const Log& log_;
    std::mutex readers_, mutex_;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
    bool failing_ = false;
};

History::History(EventLoop& disk, const Log& log) : parts_(std::make_unique<Parts>(disk, log)) {}

History::~History() = default;

void History::keep_in(const std::filesystem::path& folder) { parts_->path = folder / "counters.db"; }

void History::record(std::shared_ptr<const Report> report, const PerformanceOptions& options, WallTime time) {
    if (options.history_age > 0h) parts_->sweeps.post({std::move(report), options, time});
}

std::vector<Sample> History::samples(Guid node, PortNum port, WallTime since) const {
    return parts_->samples(node, port, since);
}

}  // namespace weft::perf
